"""The few ways to compare an answer with its key. Every kind of question uses one of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .compare import compare, judgement
from .decisions import judge_selection, judge_test
from .keys import Judgement, Key, Rule, Settings
from .shapes import flatten

Values = dict[str, Any]

CURVE_TOLERANCE = 1e-3


def _numbers(values: Values, key: Key, settings: Settings) -> Judgement:
    return compare(flatten(values), key, settings)


def _choices(values: Values, key: Key, settings: Settings) -> Judgement:
    """The share of the right options that are ticked, less the share of the wrong ones."""
    ticked, right = set(values.get("choice", [])), set(key.expected["choice"])
    wrong_options = max(key.working["options"] - len(right), 1)
    share = max(0.0, len(ticked & right) / len(right) - len(ticked - right) / wrong_options)
    reason = None
    if ticked - right:
        reason = "wrong_option"
    elif ticked and right - ticked:
        reason = "missed_option"
    return judgement(share, reason, settings, key.expected, {})


def _curve(values: Values, key: Key, settings: Settings) -> Judgement:
    """A function's values at the probes, up to a positive factor and a constant."""
    if "loss" not in values:
        return Judgement(0.0, "missing")
    given, expected = _outline(values["loss"]), _outline(key.expected["loss"])
    right = np.linalg.norm(given - expected) <= CURVE_TOLERANCE
    flipped = np.linalg.norm(given + expected) <= CURVE_TOLERANCE
    return judgement(float(right), "sign_flipped" if flipped else None, settings, {}, {})


def _outline(values: list[float]) -> Any:
    """What remains of a function's values once a constant and a positive factor are taken out."""
    scaled = np.array(values, dtype=float) / (max(map(abs, values)) or 1.0)
    centred = scaled - scaled.mean()
    return centred / (np.linalg.norm(centred) or 1.0)


def _function(values: Values, key: Key, settings: Settings) -> Judgement:
    """A function is right only if it is right at every probe."""
    if "f" not in values:
        return Judgement(0.0, "missing")
    given = np.hstack(values["f"]).astype(float)

    def matches(expected: Any) -> bool:
        # float32 cannot give a result near zero to a relative tolerance, so each may be off by a little of the largest.
        floor = 1e-6 * np.abs(expected).max()
        allowed = settings.atol.get("f", 0.0) + settings.rtol.get("f", 0.0) * np.abs(expected) + floor
        with np.errstate(over="ignore"):
            return bool(np.all(np.abs(given - expected) <= allowed))

    if matches(np.hstack(key.expected["f"])):
        return judgement(1.0, None, settings, {}, {})
    named = (name for name, wrong in key.mistakes.items() if matches(np.hstack(wrong["f"])))
    return judgement(0.0, next(named, "").partition("/")[0] or None, settings, {}, {})


def _by_hand(values: Values, key: Key, settings: Settings) -> Judgement:
    return Judgement(0.0, "manual")


RULES: dict[Rule, Callable[[Values, Key, Settings], Judgement]] = {
    "numbers": _numbers,
    "estimate": _numbers,
    "choices": _choices,
    "curve": _curve,
    "function": _function,
    "test": judge_test,
    "select": judge_selection,
    "by_hand": _by_hand,
}
