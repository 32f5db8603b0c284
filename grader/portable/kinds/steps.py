"""The parameters after a few steps of gradient descent on the mean negative log-likelihood."""

from __future__ import annotations

import numpy as np

from ..capture import BOUNDS
from ..compare import compare
from ..keys import Judgement, Key, Settings, Task
from ..records import Field, Point
from . import RELATIVE_TOLERANCE, Batch, Unusable, estimate

KEYS = {"steps": ..., "rate": ...}
MISTAKES = ("start_values", "off_by_one", "sum_for_mean", "ascent")
USES = "data"

# A relative tolerance alone would ask more than float32 has of a value that lands near zero.
_FLOOR = 1e-6


def complaint(task: Task) -> str | None:
    return None


def same_question(issued: Task, now: Task) -> bool:
    return (issued.asked, issued.start) == (now.asked, now.start)


def fields(task: Task) -> list[Field]:
    return estimate.fields(task)


def tolerances(task: Task, of_estimates: Point) -> tuple[Point, Point]:
    return dict.fromkeys(task.domains, _FLOOR), dict.fromkeys(task.domains, RELATIVE_TOLERANCE)


def keys(task: Task, batch: Batch) -> list[Key | Unusable]:
    rate, steps = task.asked["rate"], task.asked["steps"]
    exact = batch.descend(task.start, rate, steps, "float64")
    single = batch.descend(task.start, rate, steps, "float32")
    slips = {
        "off_by_one/fewer": batch.descend(task.start, rate, steps - 1, "float64"),
        "off_by_one/more": batch.descend(task.start, rate, steps + 1, "float64"),
        "sum_for_mean": batch.descend(task.start, rate * task.n, steps, "float64"),
        "ascent": batch.descend(task.start, -rate, steps, "float64"),
    }
    low, high = np.array([BOUNDS[domain] for domain in task.domains.values()]).T

    def key(row: int) -> Key | Unusable:
        if not np.all((low < exact[row]) & (exact[row] < high)):
            return Unusable("the steps leave the parameters' range. Lower 'rate' or change 'start'")
        if not np.allclose(single[row], exact[row], rtol=RELATIVE_TOLERANCE / 4, atol=_FLOOR / 4):
            return Unusable("the steps end elsewhere in float32. Lower 'rate' or 'steps'")
        points = {name: dict(zip(task.domains, ends[row].tolist())) for name, ends in slips.items()}
        mistakes = {"start_values": task.start} | {
            name: point for name, point in points.items() if np.isfinite(slips[name][row]).all()
        }
        expected = dict(zip(task.domains, exact[row].tolist()))
        stretch = {
            name: {field: max(1.0, abs(point[field]) / (abs(expected[field]) + _FLOOR)) for field in point}
            for name, point in mistakes.items()
        }
        return Key(expected, mistakes=mistakes, stretch=stretch)

    return [key(row) for row in range(len(batch))]


def judge(values: Point, key: Key, settings: Settings) -> Judgement:
    return compare(values, key, settings)
