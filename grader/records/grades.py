"""Grades, in the shape of results/grades.json."""

from dataclasses import dataclass, field
from typing import Any, Final, Literal

from grader.portable.keys import Verdict
from grader.records.asked import About, Option
from grader.records.repair import Repair

GRADES_FORMAT = 1

Status = Literal["graded", "missing", "unreadable", "error"]
WAITING: Final = "manual"  # the word in grades.json for a question without points yet: held, or written and unmarked
HoldReason = Literal[
    "not_reproduced",
    "several_files",
    "stale_override",
    "missing_package",
    "library_version",
    "sandbox",
    "unfinished",
    "limit",
    "not_run",
    "lost_heading",
    "no_key",
    "practice_sheet",
]
FlagKind = Literal[
    HoldReason,
    "unreadable",
    "error",
    "wrong_sheet",
    "unconfirmed_uploader",
    "earlier_attempt",
    "unknown_edition",
    "old_sheet",
    "late",
    "unread_time",
    "no_gradient",
    "typed_in",
    "copied",
    "similar_code",
    "nothing_left",
    "regrade_request",
]
# After these, the TA may let the grader's own points stand.
SETTLED_BY_SEEN: tuple[HoldReason, ...] = ("limit", "not_run", "lost_heading", "no_key", "practice_sheet")


@dataclass(frozen=True)
class Flag:
    kind: FlagKind
    detail: str
    question: str | None = None
    seen: bool = False  # the TA has looked at it
    other: str | None = None  # the id of a classmate whose work it points to

    @property
    def label(self) -> str:
        """What a Seen is stored under, so rewording a flag shows it again."""
        return f"{self.kind}: {self.detail}"


@dataclass(frozen=True)
class TickedItem:
    text: str  # Markdown
    points: float  # negative for a deduction


@dataclass(frozen=True)
class QuestionGrade:
    points: float | None
    max: float
    verdict: Verdict
    reason: str | None = None  # a named mistake, "void", or a HoldReason
    answer: dict[str, Any] = field(default_factory=dict)
    reference: dict[str, Any] = field(default_factory=dict)
    tolerance: dict[str, Any] = field(default_factory=dict)
    cure: str = ""
    comment: str = ""
    overridden: bool = False
    repair: Repair | None = None  # an edit of the student's code that makes the answer right
    rubric: list[TickedItem] = field(default_factory=list)  # in the rubric's order. A TA may add points beside them

    @property
    def waits(self) -> bool:
        return self.verdict == WAITING


@dataclass
class StudentGrade:
    id: str
    name: str
    status: Status
    total: float | None
    max: float
    flags: list[Flag] = field(default_factory=list)
    questions: dict[str, QuestionGrade] = field(default_factory=dict)
    file: str | None = None
    cause: str | None = None  # why the status is unreadable or error
    late_penalty: float = 0.0  # points, already taken from the total
    scaled_from: float | None = None  # what their own paper is worth, where that is not `max`
    options: dict[str, list[Option]] = field(default_factory=dict)  # by part, in the order of their own sheet

    @property
    def withheld_because(self) -> str | None:
        if self.status != "graded":
            return f"{self.file}: {self.cause}" if self.cause else "no submission"
        if any(grade.reason == "several_files" for grade in self.questions.values()):
            return "one of several files must be picked in `grader review`"
        if self.scaled_from == 0:
            return "every question on their sheet was withdrawn"
        waiting = [question for question, grade in self.questions.items() if grade.waits]
        if waiting:
            return f"{', '.join(waiting)} must be marked in `grader review`"
        unread = [flag.detail for flag in self.flags if flag.kind == "unread_time"]
        return unread[0] if unread and self.total is None else None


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
    parts: dict[str, About] = field(default_factory=dict)
    format: int = GRADES_FORMAT
