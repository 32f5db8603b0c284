"""Judges a practice sheet, which holds its own keys."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .follow import FOLLOW_THROUGH, better, midpoints, own_estimate
from .judge import judge
from .keys import Judgement, Key, Settings
from .records import Answer, Field, Point


def judge_part(spec: dict[str, Any], answer: Answer, key: Key | None = None) -> Judgement:
    return judge(_fields(spec), answer, key or Key(**spec["key"]), Settings(**spec["settings"]))


def judge_sheet(parts: dict[str, Any], answers: dict[str, Answer]) -> dict[str, Judgement]:
    judgements: dict[str, Judgement] = {}
    for name, spec in parts.items():
        answer = answers.get(name, Answer())
        judgements[name] = judgement = (
            Judgement(0.0, "manual") if spec["key"].get("failure") else judge_part(spec, answer)
        )
        follows = spec.get("follows")
        if not follows or judgement.verdict not in ("wrong", "partial"):
            continue
        if source := follows["part"]:
            earlier, given = parts[source], answers.get(source, Answer())
            estimate = own_estimate(
                _fields(earlier), given, judgements[source], Key(**earlier["key"]), follows["nulls"]
            )
            if judgements[source].share < 1 and not follows["from_wrong"]:
                continue
        else:
            estimate = midpoints(answer.values, Key(**spec["key"]), Settings(**spec["settings"]))
        if estimate and (key := _followed_key(follows["keys"], estimate)):
            judgements[name] = better(judgement, judge_part(spec, answer, key), FOLLOW_THROUGH if source else None)
        elif estimate and source:
            judgements[name] = replace(judgement, reason="estimate_first")
    return {name: _with_hint(judgement, parts[name]) for name, judgement in judgements.items()}


def _with_hint(judgement: Judgement, spec: dict[str, Any]) -> Judgement:
    """Where no mistake is known, the hint claims none, and lists what to check."""
    if judgement.reason or judgement.verdict not in ("wrong", "partial"):
        return judgement
    if all(field.type not in ("number", "function") for field in _fields(spec)):
        return replace(judgement, reason="check_options")
    return replace(judgement, reason="check_fit" if spec["settings"].get("rule") == "estimate" else "check_formula")


def _followed_key(centres: list[dict[str, Any]], estimate: Point) -> Key | None:
    """A sheet cannot make a key, but it holds those for the estimate and for each named mistake in it.

    Each comes with the keys for one small step in every parameter. Near to it, they are interpolated.
    """

    def steps_from(centre: dict[str, Any]) -> Any:
        return np.array([(estimate[name] - value) / centre["step"][name] for name, value in centre["at"].items()])

    nearest = min(centres, key=lambda centre: np.abs(steps_from(centre)).max(), default=None)
    if not nearest or np.abs(steps := steps_from(nearest)).max() > nearest["reach"]:
        return None
    keys = [Key(**key) for key in nearest["keys"]]
    variants = zip(*([key.expected, *key.alternatives] for key in keys))
    expected, *alternatives = (_interpolated(points, steps) for points in variants)
    return replace(keys[0], expected=expected, alternatives=alternatives)


def _interpolated(points: tuple[dict[str, Any], ...], steps: Any) -> dict[str, Any]:
    here, *stepped = points
    return {
        name: value + float(steps @ [point[name] - value for point in stepped]) if isinstance(value, float) else value
        for name, value in here.items()
    }


def _fields(spec: dict[str, Any]) -> list[Field]:
    return [Field(**field) for field in spec["fields"]]
