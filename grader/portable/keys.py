"""The records that lead from a question to its verdict. Exam sheets leave this module out."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .records import Point


@dataclass(frozen=True)
class Task:
    """A question with every default filled in."""

    id: str
    ask: str
    asked: dict[str, Any]  # the keys that belong to this kind of question
    problem: str | None = None
    columns: list[str] = field(default_factory=list)
    domains: dict[str, str] = field(default_factory=dict)  # by parameter: real, positive or unit
    n: int = 0
    truth: dict[str, list[float]] = field(default_factory=dict)  # [low, high]; empty with a fixed sample
    known: Point = field(default_factory=dict)
    start: Point = field(default_factory=dict)
    sample_digest: str | None = None


@dataclass(frozen=True)
class Key:
    """What is right, and what is wrong in a known way, on one student's data."""

    expected: dict[str, Any]
    alternatives: list[Point] = field(default_factory=list)  # the same fit under other labels
    mistakes: dict[str, Point] = field(default_factory=dict)
    stretch: dict[str, Point] = field(default_factory=dict)  # by mistake: how much it magnifies a small error
    se: Point = field(default_factory=dict)
    alternative_se: list[Point] = field(default_factory=list)
    hessian: list[list[float]] = field(default_factory=list)  # of the negative log-likelihood, at its minimum


@dataclass(frozen=True)
class Settings:
    """How a key is applied. The same for the whole class."""

    atol: Point = field(default_factory=dict)
    rtol: Point = field(default_factory=dict)
    credit: dict[str, float] = field(default_factory=dict)
    domains: dict[str, str] = field(default_factory=dict)
    reach: float = 0.0  # the share of the way that an optimiser may have left and be `stopped_early`

    def tolerance(self, reference: Point) -> Point:
        return {
            name: self.atol.get(name, 0.0) + self.rtol.get(name, 0.0) * abs(value) for name, value in reference.items()
        }


@dataclass(frozen=True)
class Judgement:
    share: float
    verdict: str
    reason: str | None = None
    reference: dict[str, Any] = field(default_factory=dict)
    tolerance: Point = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
