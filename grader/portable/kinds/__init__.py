"""Kinds of question. Each is one module that has the members of `Kind`."""

from __future__ import annotations

import pkgutil
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol, cast

from ..keys import Judgement, Key, Settings, Task
from ..records import Array, Field, Point

RELATIVE_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Unusable:
    """This sample makes no fair question, and is drawn again."""

    why: str


class Batch(Protocol):
    """Many students' data at once. Arrays have one row per student."""

    def __len__(self) -> int: ...

    def log_likelihood(self, at: Point) -> Array: ...

    def descend(self, start: Point, rate: float, steps: int, dtype: str) -> Array: ...

    def estimates(self, with_mistakes: bool) -> list[Key | Unusable]: ...


class Kind(Protocol):
    KEYS: dict[str, Any]  # its keys in exam.toml, with their defaults; `...` marks a required one
    MISTAKES: tuple[str, ...]
    USES: str  # what its key is made from: "fit", "data" or "nothing"

    def complaint(self, task: Task) -> str | None:
        """What is wrong with the instructor's keys, if anything."""

    def same_question(self, issued: Task, now: Task) -> bool:
        """Does an answer to the issued wording still answer this one?"""

    def fields(self, task: Task) -> list[Field]: ...

    def tolerances(self, task: Task, of_estimates: Point) -> tuple[Point, Point]:
        """The default absolute and relative tolerance of each field."""

    def keys(self, task: Task, batch: Batch) -> list[Key | Unusable]: ...

    def judge(self, values: dict[str, Any], key: Key, settings: Settings) -> Judgement: ...


def names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def named(ask: str) -> Kind:
    return cast(Kind, import_module(f".{ask}", __package__))
