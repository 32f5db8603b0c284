"""A written answer, marked by the TA."""

from __future__ import annotations

from typing import Any

from ..keys import Judgement, Key, Settings, Task
from ..records import Field, Point
from . import Batch, Unusable

KEYS = {"prompt": ...}
MISTAKES = ()
USES = "nothing"


def complaint(task: Task) -> str | None:
    return None


def same_question(issued: Task, now: Task) -> bool:
    return True


def fields(task: Task) -> list[Field]:
    return [Field("text", "text")]


def tolerances(task: Task, of_estimates: Point) -> tuple[Point, Point]:
    return {}, {}


def keys(task: Task, batch: Batch) -> list[Key | Unusable]:
    return [Key({})] * len(batch)


def judge(values: dict[str, Any], key: Key, settings: Settings) -> Judgement:
    return Judgement(0.0, "manual")
