"""Compares numbers with a key: the share that is right, and the named mistake that explains the rest."""

from __future__ import annotations

import math

from .keys import Judgement, Key, Settings, Verdict
from .records import Point

DEFAULT_CREDIT = {"stopped_early": 0.7, "not_settled": 0.7, "slip": 0.5, "rounded": 0.9, "n_minus_1": 1.0}
GIVEN_AWAY = ("start_values", "true_values")
# These two are copied, not computed, so only a near-exact match is evidence of them.
_COPY_TOLERANCE = 0.03
_LUCK = 0.02  # the chance that an answer as far from the key would lie as near to a mistake
_LUCKY_ROUNDING = 0.05  # the chance that a guess would pass for the rounded estimate
# In tolerances.
_COARSEST_ROUNDING, _GUESSES = 100, 200
_TINY = 1e-300


def compare(values: Point, key: Key, settings: Settings) -> Judgement:
    reference = _nearest(values, key, settings)
    reference = reference | {
        name: min(max(values[name], low), high) for name, (low, high) in key.optima.items() if name in values
    }
    tolerance = settings.tolerance(reference)
    share = count_right(values, reference, settings) / len(reference)
    reason = None
    if share < 1 and len(values) == len(reference):
        reason = named_mistake(values, key, tolerance)
        if not reason and settings.rule == "estimate":
            reason = _slip_of_form(values, key, settings)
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
    """The nearest mistake, if it is so much nearer than the right answer that luck is unlikely to have made it."""
    for gap, name in _matches(values, key, tolerance)[:1]:
        way = max(abs(values[field] - key.expected[field]) / max(tolerance[field], _TINY) for field in values)
        return name if gap <= _LUCK * way else None
    return None


def fitting_mistakes(values: Point, key: Key, settings: Settings) -> list[str]:
    """Every mistake that could have given these values, the nearest first. One sample proves none of them."""
    reference = _nearest(values, key, settings)
    names = [name for _, name in _matches(values, key, settings.tolerance(reference))]
    if settings.rule == "estimate":
        names += ["rounded"] if _rounding_widths(values, reference, settings) else []
        names += ["no_intercept"] if _lacks_intercept(values) else []
    return list(dict.fromkeys(names))


def rounds_to(exact: float, value: float, places: int) -> bool:
    """Allows for `value` having passed through float32."""
    return math.isclose(value, round(exact, places), rel_tol=1e-7)


def _nearest(values: Point, key: Key, settings: Settings) -> Point:
    return max([key.expected, *key.alternatives], key=lambda point: count_right(values, point, settings))


def _matches(values: Point, key: Key, tolerance: Point) -> list[tuple[float, str]]:
    """Each mistake whose value is near enough, with its distance in tolerances."""
    matches = []
    for name, point in key.mistakes.items():
        stretch = key.stretch.get(name, {})
        gap = max(
            abs(values[field] - value) / max(tolerance[field] * stretch.get(field, 1.0), _TINY)
            for field, value in point.items()
        )
        if gap <= (_COPY_TOLERANCE if name in GIVEN_AWAY else 1):
            # One mistake can have several forms, kept as `name/form`.
            matches.append((gap, name.partition("/")[0]))
    return sorted(matches, key=lambda match: match[0])


def _slip_of_form(values: Point, key: Key, settings: Settings) -> str | None:
    """What an estimate's own digits show."""
    start = key.mistakes.get("start_values", key.expected)
    for reference in [key.expected, *key.alternatives]:
        if widths := _rounding_widths(values, reference, settings):
            # A guess could lie anywhere between the start and the estimate, or some way around the estimate.
            spans = {
                name: max(abs(start[name] - reference[name]), _GUESSES * settings.allowed(name, reference[name]))
                for name in widths
            }
            if (
                math.prod(min(1.0, width / max(spans[name], _TINY)) for name, width in widths.items())
                <= _LUCKY_ROUNDING
            ):
                return "rounded"
    return "no_intercept" if _lacks_intercept(values) else None


def _rounding_widths(values: Point, reference: Point, settings: Settings) -> Point | None:
    """If the values are the reference, rounded: for each, the width of the range that would have passed for it."""
    widths = {}
    for name, allowed in settings.tolerance(reference).items():
        value, error = values[name], abs(values[name] - reference[name])
        units = [10.0**-places for places in range(1, 6) if rounds_to(value, value, places)]
        fitting = [
            unit for unit in [0.0, *units] if unit <= _COARSEST_ROUNDING * allowed and error <= unit / 2 + allowed
        ]
        if not fitting:
            return None
        widths[name] = min(fitting) + 2 * allowed
    return widths


def _lacks_intercept(values: Point) -> bool:
    """No fit gives an intercept of exactly 0 beside slopes that were computed."""
    intercept = next((name for name in values if name.endswith("0") and f"{name[:-1]}1" in values), None)
    if not intercept or values[intercept] != 0:
        return False
    slope = values[f"{intercept[:-1]}1"]
    return not rounds_to(slope, slope, 3)
