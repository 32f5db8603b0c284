"""A graded class, with what reports and the review page need to explain each grade."""

from dataclasses import dataclass, field

from grader.config.exam import ExamConfig
from grader.config.roster import Student
from grader.portable.records import question_of
from grader.records.asked import About
from grader.records.grades import Grades, StudentGrade
from grader.records.run import Failure, Output
from grader.records.submission import Cell, Claim
from grader.scoring.holds import is_keras_2
from grader.scoring.scheme import Keyed


@dataclass(frozen=True)
class GradedWork:
    """One student's work, as it was graded."""

    student: Student
    grade: StudentGrade
    claim: Claim
    run_id: str | None
    about: dict[str, About]  # by part
    keyed: Keyed
    versions: str  # the student's libraries beside ours, in words


@dataclass(frozen=True)
class RanCell:
    cell: Cell
    output: Output
    failure: Failure | None
    heading: str = ""  # the question or part whose heading it is

    @property
    def is_keras_2(self) -> bool:
        return bool(self.failure and is_keras_2(self.failure))


@dataclass(frozen=True)
class Change:
    """A total that differs from the one that a command gave last time. None is no total."""

    student: str
    before: float | None
    after: float | None
    causes: list[str]


@dataclass(frozen=True)
class GradedClass:
    exam: ExamConfig
    grades: Grades
    works: dict[str, GradedWork]
    links: dict[tuple[str, str], str]  # (LMS, its id for a person): student
    ran: int = 0
    removed: list[str] = field(default_factory=list)  # files that were there at the last grading
    changes: list[Change] = field(default_factory=list)  # since `grade` last ran; only that command fills it
    notes: list[str] = field(default_factory=list)  # for the instructor, about keys

    @property
    def parts(self) -> list[str]:
        """Every part on anyone's paper, in the exam's order."""
        names = dict.fromkeys(name for question in self.exam.questions for name in question.named_parts())
        asked = dict.fromkeys(name for student in self.grades.students for name in student.questions)
        order = [question.id for question in self.exam.questions]
        return sorted(
            (name for name in names | asked if name in asked), key=lambda name: order.index(question_of(name))
        )

    @property
    def errors(self) -> list[str]:
        """Our own failures, each with its student and file."""
        students = self.grades.students
        return [f"{student.id}: {student.file}: {student.cause}" for student in students if student.status == "error"]
