"""The likelihood at given values, or which of two values is likelier."""

from __future__ import annotations

import math

from ..compare import compare
from ..keys import Judgement, Key, Settings, Task
from ..records import Field, Point
from . import RELATIVE_TOLERANCE, Batch, Unusable

KEYS = {"at": None, "log": True, "compare": None}
MISTAKES = ("sign_flipped", "mean_for_sum", "wrong_scale")
USES = "data"

_FLOAT32_LOG_LIMIT = 80


def complaint(task: Task) -> str | None:
    at, pair = task.asked["at"], task.asked["compare"]
    if (at is None) == (pair is None):
        return "Give either 'at' (one point) or 'compare' (a list of two points)."
    if any(set(point) != set(task.domains) for point in pair or [at]):
        return f"Each point needs a value for every parameter: {', '.join(task.domains)}."
    return None


def same_question(issued: Task, now: Task) -> bool:
    return issued.asked == now.asked


def fields(task: Task) -> list[Field]:
    return [Field("choice", "choice", options=2)] if task.asked["compare"] else [Field("value")]


def tolerances(task: Task, of_estimates: Point) -> tuple[Point, Point]:
    return {}, {} if task.asked["compare"] else {"value": RELATIVE_TOLERANCE}


def keys(task: Task, batch: Batch) -> list[Key | Unusable]:
    if task.asked["compare"]:
        first, second = (batch.log_likelihood(point).tolist() for point in task.asked["compare"])
        return [_likelier(*pair) for pair in zip(first, second)]
    return [_value(log, task) for log in batch.log_likelihood(task.asked["at"]).tolist()]


def judge(values: Point, key: Key, settings: Settings) -> Judgement:
    return compare(values, key, settings)


def _likelier(first: float, second: float) -> Key | Unusable:
    if not abs(first - second) > 1e-5 * max(abs(first), abs(second), 1):
        return Unusable("float32 cannot tell the two points' likelihoods apart. Move the points in 'compare'")
    return Key({"choice": 1 if first > second else 2})


def _value(log: float, task: Task) -> Key | Unusable:
    if not math.isfinite(log):
        return Unusable("the data are impossible at that point. Change 'at'")
    representable = abs(log) < _FLOAT32_LOG_LIMIT
    if task.asked["log"]:
        slips = {"sign_flipped": -log, "mean_for_sum": log / task.n}
        slips |= {"wrong_scale": math.exp(log)} if representable else {}
        expected = log
    elif representable:
        slips, expected = {"wrong_scale": log}, math.exp(log)
    else:
        return Unusable("the likelihood is outside the range of float32. Set log = true, or a small n such as 10")
    stretch = {name: {"value": abs(value / expected) if expected else 1.0} for name, value in slips.items()}
    return Key({"value": expected}, mistakes={name: {"value": value} for name, value in slips.items()}, stretch=stretch)
