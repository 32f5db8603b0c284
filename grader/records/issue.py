"""What was handed out, and how a notebook shows which sheet it was made from."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from grader.model.penalty import Term
from grader.model.problem import Outline
from grader.portable.keys import Settings
from grader.portable.records import Data, Field, Point, question_of

SHEET_FORMAT = 2
SETUP_NAME = "_mle_grader"  # every statement of a setup cell mentions it
PREVIEW_MARK = "<!-- mle-grader preview -->"
_WATERMARK = re.compile(r"mle-grader/(\d{1,4}):(\w{6,32}):(\w{8})\b")


@dataclass(frozen=True)
class Watermark:
    """Stands in both the title cell and the setup cell."""

    token: str
    edition: str
    format: int = SHEET_FORMAT

    def __str__(self) -> str:
        return f"mle-grader/{self.format}:{self.token}:{self.edition}"


def find_watermarks(text: str) -> list[Watermark]:
    return [Watermark(token, edition, int(format_)) for format_, token, edition in _WATERMARK.findall(text)]


@dataclass(frozen=True)
class Dataset:
    """How each student's sample for a question is made, with every default filled in."""

    id: str
    problem: str | None = None
    columns: list[str] = field(default_factory=list)
    domains: dict[str, str] = field(default_factory=dict)  # by parameter: real, positive or unit
    n: int = 0
    truth: dict[str, list[float]] = field(default_factory=dict)  # [low, high]; empty with real data
    known: Point = field(default_factory=dict)  # the same for everyone
    known_ranges: dict[str, list[float]] = field(default_factory=dict)  # drawn for each student
    table_digest: str | None = None  # of the real data
    subsample: bool = False  # each student gets n of the real data's rows
    constraints: dict[str, str] = field(default_factory=dict)  # by array: simplex or covariance
    bounds: dict[str, list[float | None]] = field(default_factory=dict)  # of intervals; None is an open end
    smooth: bool = True  # the optimum is no corner or edge
    penalty: list[Term] = field(default_factory=list)

    @property
    def suits_descent(self) -> bool:
        """Can plain gradient descent, which moves each element on its own, find the estimate?"""
        return self.smooth and not self.constraints

    @property
    def varies(self) -> bool:
        """Does drawing again give other numbers?"""
        return bool(self.truth or self.known_ranges) or self.subsample


@dataclass(frozen=True)
class Calibration:
    """What the trial draws showed about a part."""

    se: Point = field(default_factory=dict)  # the median standard error of what is asked


@dataclass(frozen=True)
class Marking:
    """What the instructor may change after the sheets are out, and every revision follows."""

    points: float
    se: float | None = None  # the tolerance: in standard errors, or else absolute and relative
    atol: float | None = None
    rtol: float | None = None
    credit: dict[str, float] = field(default_factory=dict)
    method: Literal["any", "gradient", "computed"] = "any"
    follow_through: bool = True
    void: bool = False

    @property
    def worth(self) -> float:
        return 0.0 if self.void else self.points


@dataclass(frozen=True)
class Part:
    """One thing that is asked of a sample."""

    name: str  # `q1.b`, or `q1` for a question without parts
    ask: str
    spec: dict[str, Any]  # the keys of exam.toml that belong to its kind
    start: Point = field(default_factory=dict)
    prompt: str = ""
    marking: Marking = Marking(0)  # as last seen in exam.toml
    fields: list[Field] = field(default_factory=list)
    withdrawn: bool = False  # taken out of exam.toml after it was issued
    sources: str = ""  # a digest of the instructor's own files that its keys are made with
    declined: str = ""  # a later digest of them, found to describe another question than this revision's
    stamp: str = ""  # of everything that its keys and calibration were made from
    calibration: Calibration = Calibration()
    follows: bool = False  # its key depends on the estimate
    drawn_with: Settings | None = None  # as first issued, so that a late student's sample is chosen as the others' were
    story: str = ""  # the prompt of a question with parts, which is as much a part of what this one asks

    def estimate_among(self, parts: list["Part"]) -> "Part | None":
        """The last part before this one that asks for the estimate of the same sample."""
        own = self._siblings(parts)
        earlier = own[: [part.name for part in own].index(self.name)]
        return next((part for part in reversed(earlier) if part.ask == "estimate"), None)

    def nulls_among(self, parts: list["Part"]) -> list[Point]:
        return [part.spec["null"] for part in self._siblings(parts) if "null" in part.spec]

    def _siblings(self, parts: list["Part"]) -> list["Part"]:
        return [part for part in parts if question_of(part.name) == question_of(self.name)]


@dataclass(frozen=True)
class Revision:
    """One issued form of a question. Reissuing makes the next."""

    number: int
    dataset: Dataset
    parts: list[Part]
    outline: Outline | None
    problem_digest: str = ""
    key_given: bool = False  # practice sheets were written from it, and they hold its keys

    @property
    def asked(self) -> list[Part]:
        return [part for part in self.parts if not part.withdrawn]

    def part(self, name: str) -> Part | None:
        return next((part for part in self.parts if part.name == name), None)


@dataclass(frozen=True)
class Sample:
    """What one student was given for one question."""

    attempt: int
    truth: Point
    data: Data
    known: Point = field(default_factory=dict)  # those that were drawn for this student
    variants: dict[str, dict[str, Any]] = field(default_factory=dict)  # by part: their own `at`, or order of options


@dataclass(frozen=True)
class Paper:
    """What one student's sheet asks."""

    student: str
    parts: dict[str, int]  # in order, each with the revision of its question


@dataclass(frozen=True)
class Recipe:
    rate: float
    steps: int
