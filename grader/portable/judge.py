"""Judges an answer of any kind. The grader and practice sheets both come through here."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from . import kinds
from .capture import vet
from .keys import Judgement, Key, Settings
from .records import Answer, Field


def judge(ask: str, fields: list[Field], answer: Answer, key: Key, settings: Settings) -> Judgement:
    answer = vet(answer, fields)
    judgement = kinds.named(ask).judge(answer.values, key, settings)
    # A value outside its range, such as a logit for a probability, is better explained by its named mistake.
    if answer.faults and judgement.reason is None:
        return replace(judgement, verdict="invalid", reason=next(iter(answer.faults.values())), faults=answer.faults)
    if not answer.values:
        return replace(judgement, verdict="missing")
    if len(answer.values) < len(fields):
        return replace(judgement, reason="incomplete")
    return judgement


def judge_practice(spec: dict[str, Any], answer: Answer) -> Judgement:
    fields = [Field(**field) for field in spec["fields"]]
    return judge(spec["ask"], fields, answer, Key(**spec["key"]), Settings(**spec["settings"]))
