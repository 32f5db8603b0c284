"""Standard errors from the observed information, and Wald intervals."""

from __future__ import annotations

import math
from statistics import NormalDist

from ..compare import compare
from ..keys import Judgement, Key, Settings, Task
from ..records import Field, Point
from . import RELATIVE_TOLERANCE, Batch, Unusable

KEYS = {"level": 0.95}
MISTAKES = ("variance_for_se", "mean_information", "one_sided")
USES = "fit"


def complaint(task: Task) -> str | None:
    return None


def same_question(issued: Task, now: Task) -> bool:
    return issued.asked == now.asked


def fields(task: Task) -> list[Field]:
    return [
        Field(f"{name}_{part}", domain="positive" if part == "se" else "real")
        for name in task.domains
        for part in ("se", "low", "high")
    ]


def tolerances(task: Task, of_estimates: Point) -> tuple[Point, Point]:
    """An interval's ends can be no more exact than the estimate at its centre."""
    ends = {f"{name}_{end}": allowed for name, allowed in of_estimates.items() for end in ("low", "high")}
    return ends, {f"{name}_se": RELATIVE_TOLERANCE for name in task.domains}


def keys(task: Task, batch: Batch) -> list[Key | Unusable]:
    return [fit if isinstance(fit, Unusable) else _key(fit, task) for fit in batch.estimates(with_mistakes=False)]


def judge(values: Point, key: Key, settings: Settings) -> Judgement:
    return compare(values, key, settings)


def quantile(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def _key(fit: Key, task: Task) -> Key:
    z = quantile(task.asked["level"])
    root_n = math.sqrt(task.n)
    mistakes = {
        "variance_for_se": _intervals(fit.expected, {name: se**2 for name, se in fit.se.items()}, z),
        "mean_information": _intervals(fit.expected, {name: se * root_n for name, se in fit.se.items()}, z),
        "one_sided": _intervals(fit.expected, fit.se, NormalDist().inv_cdf(task.asked["level"])),
    }
    relabelled = [_intervals(point, se, z) for point, se in zip(fit.alternatives, fit.alternative_se)]
    stretch = {"mean_information": dict.fromkeys(mistakes["mean_information"], root_n)}
    return Key(_intervals(fit.expected, fit.se, z), relabelled, mistakes, stretch)


def _intervals(estimate: Point, se: Point, z: float) -> Point:
    return {
        f"{name}_{part}": value
        for name, centre in estimate.items()
        for part, value in (("se", se[name]), ("low", centre - z * se[name]), ("high", centre + z * se[name]))
    }
