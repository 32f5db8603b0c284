"""Rules for answers that end in a decision: a test, and a choice among models.

Nearly everyone reaches the same decision, so it counts only beside the right numbers, and is judged from the student's
own.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .chi_squared import upper_tail
from .compare import judgement, named_mistake, within
from .keys import Judgement, Key, Settings
from .shapes import nest

_TELLING = 0.01  # a p-value this near to a slip's, relatively, is evidence of that slip


def judge_test(values: dict[str, Any], key: Key, settings: Settings) -> Judgement:
    stat, df, size = values.get("stat"), key.working["df"], 1 - key.working["level"]
    candidates = [key.expected, *key.alternatives]
    reference = key.expected if stat is None else min(candidates, key=lambda point: abs(point["stat"] - stat))
    tolerance = settings.tolerance({"stat": reference["stat"], "p": reference["p"]})
    if stat is None:
        return judgement(0.0, None, settings, reference, tolerance)
    if not within(stat, reference["stat"], tolerance["stat"]):
        return judgement(0.0, named_mistake({"stat": stat}, key, tolerance), settings, reference, tolerance)
    own_p, p = upper_tail(stat, df), values.get("p")
    right_p = p is not None and any(within(p, good, settings.allowed("p", good)) for good in (own_p, reference["p"]))
    reason = None
    decisions = {own_p < size}
    if p is not None and not right_p:
        reason = _slip_in_p(p, stat, df, key.working["parameters"])
        if reason:
            decisions.add(p < size)  # one slip costs once
    right_decision = values.get("reject") in decisions
    if "reject" in values and not right_decision:
        reason = reason or "wrong_decision"
    return judgement((1 + right_p + right_decision) / 3, reason, settings, reference, tolerance)


def _slip_in_p(p: float, stat: float, df: int, parameters: int) -> str | None:
    own = upper_tail(stat, df)
    slips = [("wrong_tail", 1 - own), ("halved_p", own / 2)]
    slips += [
        ("wrong_df", upper_tail(stat, other)) for other in {df - 1, df + 1, parameters, parameters - df} - {0, df}
    ]
    return next((name for name, value in slips if within(p, value, _TELLING * value)), None)


def judge_selection(values: dict[str, Any], key: Key, settings: Settings) -> Judgement:
    reference = key.expected
    expected = np.array(nest(reference)["scores"])
    names = [name for name in reference if name != "choice"]
    best = int(expected.argmin())
    # Scores may share a constant, so only their distances from the best model's are compared.
    tolerance = settings.tolerance(dict(zip(names, (expected - expected[best]).tolist())))
    if "scores" not in values:
        return judgement(0.0, None, settings, reference, tolerance)
    given = np.array(values["scores"], dtype=float)

    def matches(scores: Any) -> bool:
        with np.errstate(over="ignore", invalid="ignore"):
            pairs = zip(names, given - given[best], scores - scores[best])
            return all(within(own, right, settings.allowed(name, right)) for name, own, right in pairs)

    if not matches(expected):
        named = (name for name, wrong in key.mistakes.items() if matches(np.array(list(wrong.values()))))
        return judgement(0.0, next(named, "").partition("/")[0] or None, settings, reference, tolerance)
    if "choice" not in values:
        return judgement(0.5, None, settings, reference, tolerance)
    chosen = given[int(values["choice"]) - 1]
    if chosen == given.min():
        return judgement(1.0, None, settings, reference, tolerance)
    return judgement(0.5, "chose_highest" if chosen == given.max() else None, settings, reference, tolerance)
