"""Follow-through: a later part is judged again from the student's own estimate."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .capture import vet
from .compare import DEFAULT_CREDIT, GIVEN_AWAY, count_right
from .keys import Judgement, Key, Settings
from .records import Answer, Field, Point
from .shapes import base_name, flatten

FOLLOW_THROUGH = "follow_through"


def own_estimate(
    fields: list[Field], answer: Answer, judgement: Judgement, key: Key, nulls: list[Point]
) -> Point | None:
    """The answer to an `estimate` part, if later parts may follow from it.

    Some values take no work to find, and make the later parts trivial. Nothing follows from those.
    """
    vetted = vet(answer, fields)
    if vetted.faults or len(vetted.values) < len(fields):
        return None
    estimate = flatten(vetted.values)
    if judgement.share == 1:
        return estimate
    given_away = [*nulls, *(key.mistakes.get(name, {}) for name in GIVEN_AWAY)]
    copied = judgement.reason in GIVEN_AWAY or any(point and _is_near(estimate, point) for point in given_away)
    return None if copied or all(value == round(value) for value in estimate.values()) else estimate


def midpoints(values: dict[str, Any], key: Key, settings: Settings) -> Point | None:
    """The estimate behind Wald intervals that no earlier part asked for, if it would have earned full points."""
    flat, credit = flatten(values), DEFAULT_CREDIT | settings.credit
    for name, centre in key.working.get("estimates", {}).items():
        ends = {parameter: (suffixed(parameter, "low"), suffixed(parameter, "high")) for parameter in centre}
        if not all(low in flat and high in flat for low, high in ends.values()):
            return None
        own = {parameter: flat[low] / 2 + flat[high] / 2 for parameter, (low, high) in ends.items()}
        of_ends = Settings(atol={p: settings.allowed(low, centre[p]) for p, (low, _) in ends.items()})
        if credit.get(name.partition("/")[0], 1) == 1 and count_right(own, centre, of_ends) == len(centre):
            return own
    return None


def suffixed(parameter: str, suffix: str) -> str:
    """`mu_se`, or `p_se[0]` for an element of a vector."""
    name = base_name(parameter)
    return f"{name}_{suffix}{parameter[len(name) :]}"


def better(against_key: Judgement, followed: Judgement, reason: str | None) -> Judgement:
    """`reason` is given where following earns all the points."""
    if followed.share <= against_key.share:
        return against_key
    return replace(followed, reason=reason if followed.share == 1 else followed.reason or reason)


def _is_near(estimate: Point, point: Point) -> bool:
    return all(abs(estimate[name] - value) <= 1e-5 * max(abs(value), 1e-3) for name, value in point.items())
