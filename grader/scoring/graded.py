"""A graded class, with what reports and the review page need to explain each grade."""

from dataclasses import dataclass, field

from grader.config.exam import ExamConfig
from grader.config.roster import Student
from grader.portable.records import Point
from grader.records.grades import Grades, StudentGrade
from grader.records.run import Failure, Output
from grader.records.submission import Cell, Claim


@dataclass(frozen=True)
class GradedWork:
    """One student's work, as it was marked."""

    student: Student
    grade: StudentGrade
    claim: Claim
    run_id: str | None
    se: dict[str, Point]  # by question, where the likelihood has a peak to draw


@dataclass(frozen=True)
class RanCell:
    cell: Cell
    output: Output
    failure: Failure | None


@dataclass(frozen=True)
class GradedClass:
    exam: ExamConfig
    grades: Grades
    works: dict[str, GradedWork]
    links: dict[tuple[str, str], str]  # (LMS, its id for a person): student
    ran: int = 0
    removed: list[str] = field(default_factory=list)  # files that were there at the last grading
