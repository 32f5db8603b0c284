"""The maximum-likelihood estimate."""

from __future__ import annotations

from typing import Any

from ..compare import compare
from ..keys import Judgement, Key, Settings, Task
from ..near_misses import near_miss
from ..records import Field, Point
from . import Batch, Unusable

KEYS: dict[str, Any] = {}
MISTAKES = ("start_values", "true_values", "swapped", "unconstrained", "stopped_early", "not_settled", "rounded")
USES = "fit"


def complaint(task: Task) -> str | None:
    return None


def same_question(issued: Task, now: Task) -> bool:
    return True


def fields(task: Task) -> list[Field]:
    return [Field(name, domain=domain) for name, domain in task.domains.items()]


def tolerances(task: Task, of_estimates: Point) -> tuple[Point, Point]:
    return of_estimates, {}


def keys(task: Task, batch: Batch) -> list[Key | Unusable]:
    return batch.estimates(with_mistakes=True)


def judge(values: Point, key: Key, settings: Settings) -> Judgement:
    return compare(values, key, settings, near_miss)
