"""One student's status, points and flags, before any decision of a TA's. `totals` takes them from there."""

from dataclasses import dataclass

from grader.config.roster import Student
from grader.records.grades import WAITING, Flag, QuestionGrade, Status, StudentGrade
from grader.records.run import Run
from grader.records.submission import Claim
from grader.scoring.follow_through import Followed
from grader.scoring.holds import Evidence
from grader.scoring.isolation import isolated
from grader.scoring.part import score_part
from grader.scoring.scheme import Keyed


@dataclass(frozen=True)
class Rules:
    """What is the same for the whole class."""

    maximum: float
    is_exam: bool


def score_student(
    student: Student, claim: Claim, evidence: Evidence | None, keyed: Keyed, followed: dict[str, Followed], rules: Rules
) -> StudentGrade:
    status, cause = _status(claim, evidence.run if evidence else None)
    grade = StudentGrade(student.id, student.name, status, None, rules.maximum, cause=cause)
    if (own := round(sum(scheme.points for scheme, _ in keyed), 6)) != rules.maximum:
        grade.scaled_from = own
    grade.file = claim.chosen.file if claim.chosen else None
    grade.questions = {scheme.name: QuestionGrade(None, scheme.points, "missing") for scheme, _ in keyed}
    with isolated(grade, "scoring"):
        if evidence and status == "graded":
            _score_answers(grade, evidence, keyed, followed)
            if rules.is_exam and (claim.is_practice or evidence.summary.is_practice):
                grade.flags.append(_practice_flag(evidence))
        elif status == "graded":
            grade.questions = {
                id_: QuestionGrade(None, question.max, WAITING, "several_files")
                for id_, question in grade.questions.items()
            }
        elif cause:
            grade.flags.append(Flag("error" if status == "error" else "unreadable", f"{grade.file}: {cause}."))
    grade.flags[:0] = claim.flags
    return grade


def work_of(claim: Claim) -> str:
    """Names what an override was made on."""
    return (claim.chosen.summary.work_digest or claim.chosen.digest) if claim.chosen else ""


def _status(claim: Claim, run: Run | None) -> tuple[Status, str | None]:
    if not claim.attempts:
        return "missing", None
    if claim.chosen and claim.chosen.summary.unreadable:
        return "unreadable", claim.chosen.summary.unreadable
    return ("error", f"the grader failed: {run.error}") if run and run.error else ("graded", None)


def _score_answers(grade: StudentGrade, evidence: Evidence, keyed: Keyed, followed: dict[str, Followed]) -> None:
    for scheme, key in keyed:
        scored, flags = score_part(scheme, key, followed.get(scheme.name), evidence)
        grade.questions[scheme.name] = scored
        grade.flags += flags
    # Where these cost an answer, the flag on that question has said so already.
    raised = {flag.kind for flag in grade.flags}
    grade.flags[:0] = [flag for flag in _run_flags(evidence.run) if flag.kind not in raised]


def _practice_flag(evidence: Evidence) -> Flag:
    attempt = evidence.summary.work_digest[:8]
    return Flag("practice_sheet", f"A practice sheet gave away the keys to its data. (Attempt {attempt}.)")


def _run_flags(run: Run) -> list[Flag]:
    flags = [
        Flag("missing_package", f"The notebook imports {package}, which is not installed here.")
        for package in run.missing_packages
    ]
    if not run.finished:
        flags.append(Flag("unfinished", "The notebook passed its overall limits, so the rest of it was not run."))
    return flags
