"""Grades, in the shape of results/grades.json, and the TA's decisions about them."""

from dataclasses import dataclass, field
from typing import Any

GRADES_FORMAT = 1


@dataclass(frozen=True)
class Flag:
    kind: str
    detail: str
    question: str | None = None
    seen: bool = False  # the TA has looked at it


@dataclass(frozen=True)
class QuestionGrade:
    points: float | None
    max: float
    verdict: str
    reason: str | None = None
    answer: dict[str, Any] = field(default_factory=dict)
    reference: dict[str, Any] = field(default_factory=dict)
    tolerance: dict[str, float] = field(default_factory=dict)
    cure: str = ""
    comment: str = ""
    overridden: bool = False


@dataclass
class StudentGrade:
    id: str
    name: str
    status: str
    total: float | None
    max: float
    flags: list[Flag] = field(default_factory=list)
    questions: dict[str, QuestionGrade] = field(default_factory=dict)
    file: str | None = None
    cause: str | None = None  # why the status is unreadable or error
    late_penalty: float = 0.0  # points, already taken from the total

    @property
    def withheld_because(self) -> str | None:
        if self.status != "graded":
            return self.cause or "no submission"
        if any(grade.reason == "several_files" for grade in self.questions.values()):
            return "one of several files must be picked in `grader review`"
        waiting = [question for question, grade in self.questions.items() if grade.verdict == "manual"]
        return f"{', '.join(waiting)} must be marked in `grader review`" if waiting else None


@dataclass(frozen=True)
class Unmatched:
    file: str
    why: str
    likely: list[str] = field(default_factory=list)
    digest: str = ""


@dataclass
class Grades:
    title: str
    students: list[StudentGrade]
    unmatched: list[Unmatched]
    missing_packages: dict[str, int] = field(default_factory=dict)  # how many students each affects
    format: int = GRADES_FORMAT


@dataclass(frozen=True)
class Decision:
    """The latest on each (kind, subject, topic) stands.

    kind      subject   topic        value
    mark      student   question     points (or None), max, comment, and the `work` it was made on
    pick      student                the `digest` that counts, and all that were there to pick from: `among`
    accept    student                the `digest` to grade on the data of the sheet that it was made from
    assign    file      its digest   the `student`, or None to ignore it
    seen      student   kind: detail
    """

    kind: str
    subject: str
    topic: str
    value: dict[str, Any]


Decisions = dict[tuple[str, str, str], dict[str, Any]]
