"""The records that lead from an answer to its verdict. Exam sheets leave this module out."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from .records import Point

Rule = Literal["numbers", "estimate", "choices", "curve", "function", "test", "select", "by_hand"]
Verdict = Literal["correct", "partial", "wrong", "invalid", "missing", "manual"]


@dataclass(frozen=True)
class Key:
    """What is right, and what is wrong in a known way, on one student's data. Arrays are flat, as in `shapes`."""

    expected: dict[str, Any]
    alternatives: list[dict[str, Any]] = field(default_factory=list)  # as right, such as one fit under other labels
    mistakes: dict[str, dict[str, Any]] = field(default_factory=dict)
    stretch: dict[str, Point] = field(default_factory=dict)  # by mistake: how much it magnifies a small error
    se: Point = field(default_factory=dict)
    alternative_se: list[Point] = field(default_factory=list)
    hessian: list[list[float]] = field(default_factory=list)  # of the negative log-likelihood, at its minimum
    optima: dict[str, list[float]] = field(default_factory=dict)  # where any value from low to high is as likely
    working: dict[str, Any] = field(default_factory=dict)  # numbers on the way, for the rule and the worked solution
    failure: str = ""  # why there is no key, though the sheet was issued


@dataclass(frozen=True)
class Settings:
    """How a part's key is applied. The same for the whole class."""

    atol: Point = field(default_factory=dict)
    rtol: Point = field(default_factory=dict)
    credit: dict[str, float] = field(default_factory=dict)
    domains: dict[str, str] = field(default_factory=dict)
    rule: Rule = "numbers"

    def allowed(self, name: str, value: float) -> float:
        return self.atol.get(name, 0.0) + self.rtol.get(name, 0.0) * abs(value)

    def tolerance(self, reference: Point) -> Point:
        return {name: self.allowed(name, value) for name, value in reference.items()}


@dataclass(frozen=True)
class Judgement:
    share: float
    verdict: Verdict
    reason: str | None = None
    reference: dict[str, Any] = field(default_factory=dict)
    tolerance: dict[str, Any] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
