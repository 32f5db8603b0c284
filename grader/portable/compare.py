"""Compares numbers with a key: the share that is right, and the named mistake that explains the rest."""

from __future__ import annotations

from collections.abc import Callable
from typing import Optional

from .keys import Judgement, Key, Settings, Verdict
from .records import Point

DEFAULT_CREDIT = {"stopped_early": 0.7, "not_settled": 0.7, "rounded": 0.9, "n_minus_1": 1.0}
GIVEN_AWAY = ("start_values", "true_values")
# These two are copied, not computed, so only a near-exact match is evidence of them.
_COPY_TOLERANCE = 0.03

NearMiss = Callable[[Point, Key, Settings], Optional[str]]


def compare(values: Point, key: Key, settings: Settings, near_miss: NearMiss | None = None) -> Judgement:
    reference = max([key.expected, *key.alternatives], key=lambda point: count_right(values, point, settings))
    reference = reference | {
        name: min(max(values[name], low), high) for name, (low, high) in key.optima.items() if name in values
    }
    tolerance = settings.tolerance(reference)
    share = count_right(values, reference, settings) / len(reference)
    reason = None
    if share < 1 and len(values) == len(reference):
        reason = named_mistake(values, key, tolerance) or (near_miss(values, key, settings) if near_miss else None)
    return judgement(share, reason, settings, reference, tolerance)


def judgement(share: float, reason: str | None, settings: Settings, reference: Point, tolerance: Point) -> Judgement:
    share = max(share, (DEFAULT_CREDIT | settings.credit).get(reason or "", 0.0))
    return Judgement(share, verdict_for(share), reason, reference, tolerance)


def verdict_for(share: float) -> Verdict:
    if share == 1:
        return "correct"
    return "partial" if share else "wrong"


def within(value: float, reference: float, allowed: float) -> bool:
    # The last factor keeps an answer that is exactly one tolerance away from losing to binary rounding.
    return abs(value - reference) <= allowed * (1 + 1e-9)


def count_right(values: Point, reference: Point, settings: Settings) -> int:
    return sum(
        name in values and within(values[name], reference[name], allowed)
        for name, allowed in settings.tolerance(reference).items()
    )


def named_mistake(values: Point, key: Key, tolerance: Point) -> str | None:
    def gap(mistake: str) -> float:
        stretch = key.stretch.get(mistake, {})
        share = _COPY_TOLERANCE if mistake in GIVEN_AWAY else 1.0
        return max(
            abs(values[name] - value) / max(tolerance[name] * stretch.get(name, 1.0) * share, 1e-300)
            for name, value in key.mistakes[mistake].items()
        )

    nearest = min(key.mistakes, key=gap, default=None)
    # One mistake can have several forms, kept as `name/form`.
    return nearest.partition("/")[0] if nearest and gap(nearest) <= 1 else None
