"""Judges an answer of any kind. The grader and practice sheets both come through here."""

from __future__ import annotations

from dataclasses import replace

from .capture import vet
from .keys import Judgement, Key, Settings
from .records import Answer, Field
from .rules import RULES
from .shapes import nest


def judge(fields: list[Field], answer: Answer, key: Key, settings: Settings) -> Judgement:
    answer = vet(answer, fields)
    judgement = RULES[settings.rule](answer.values, key, settings)
    judgement = replace(judgement, reference=nest(judgement.reference), tolerance=nest(judgement.tolerance))
    # A value outside its range, such as a logit for a probability, is better explained by its named mistake.
    if answer.faults and judgement.reason is None:
        return replace(judgement, verdict="invalid", reason=next(iter(answer.faults.values())), faults=answer.faults)
    if not answer.values:
        return replace(judgement, verdict="missing")
    if len(answer.values) < len(fields):
        return replace(judgement, reason="incomplete")
    return judgement
