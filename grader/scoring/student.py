"""One student's status, total and flags."""

from dataclasses import dataclass, replace
from functools import partial

from grader.config.roster import Student
from grader.config.schema import Late
from grader.records.decisions import Standing
from grader.records.grades import WAITING, Flag, QuestionGrade, Status, StudentGrade
from grader.records.run import Run
from grader.records.submission import Claim
from grader.scoring.follow_through import Followed
from grader.scoring.holds import Evidence
from grader.scoring.isolation import isolated
from grader.scoring.lateness import lateness
from grader.scoring.part import apply_mark, score_part
from grader.scoring.scheme import Keyed


@dataclass(frozen=True)
class Rules:
    """What is the same for the whole class."""

    maximum: float
    late: Late | None
    is_exam: bool
    decisions: Standing


def score_student(
    student: Student, claim: Claim, evidence: Evidence | None, keyed: Keyed, followed: dict[str, Followed], rules: Rules
) -> StudentGrade:
    decisions = rules.decisions
    status, cause = _status(claim, evidence.run if evidence else None)
    grade = StudentGrade(student.id, student.name, status, None, rules.maximum, cause=cause)
    if (own := round(sum(scheme.points for scheme, _ in keyed), 6)) != rules.maximum:
        grade.scaled_from = own
    grade.file = claim.chosen.file if claim.chosen else None
    grade.questions = {scheme.name: QuestionGrade(None, scheme.points, "missing") for scheme, _ in keyed}
    with isolated(grade, "scoring"):
        if evidence and status == "graded":
            _score_answers(grade, evidence, keyed, followed, decisions)
            if rules.is_exam and (claim.is_practice or evidence.summary.is_practice):
                _hold_practice_sheet(grade, evidence, decisions)
        elif status == "graded":
            grade.questions = {
                id_: QuestionGrade(None, question.max, WAITING, "several_files")
                for id_, question in grade.questions.items()
            }
        elif cause:
            grade.flags.append(Flag("error" if status == "error" else "unreadable", f"{grade.file}: {cause}."))
    grade.flags[:0] = claim.flags
    with isolated(grade, "scoring"):
        _apply_marks(grade, claim, keyed, decisions)
        _add_up(grade, claim, keyed, rules.late, decisions)
    return grade


def work_of(claim: Claim) -> str:
    """Names what an override was made on."""
    return (claim.chosen.summary.work_digest or claim.chosen.digest) if claim.chosen else ""


def note_seen(grade: StudentGrade, decisions: Standing) -> None:
    grade.flags = [replace(flag, seen=True) if decisions.has_seen(grade.id, flag) else flag for flag in grade.flags]


def _status(claim: Claim, run: Run | None) -> tuple[Status, str | None]:
    if not claim.attempts:
        return "missing", None
    if claim.chosen and claim.chosen.summary.unreadable:
        return "unreadable", claim.chosen.summary.unreadable
    return ("error", f"the grader failed: {run.error}") if run and run.error else ("graded", None)


def _score_answers(
    grade: StudentGrade, evidence: Evidence, keyed: Keyed, followed: dict[str, Followed], decisions: Standing
) -> None:
    for scheme, key in keyed:
        scored, flags = score_part(
            scheme, key, followed.get(scheme.name), evidence, partial(decisions.has_seen, grade.id)
        )
        grade.questions[scheme.name] = scored
        grade.flags += flags
    # Where these cost an answer, the flag on that question has said so already.
    raised = {flag.kind for flag in grade.flags}
    grade.flags[:0] = [flag for flag in _run_flags(evidence.run) if flag.kind not in raised]


def _hold_practice_sheet(grade: StudentGrade, evidence: Evidence, decisions: Standing) -> None:
    detail = f"Made from a practice sheet, which holds its own keys. (Attempt {evidence.summary.work_digest[:8]}.)"
    grade.flags.append(flag := Flag("practice_sheet", detail))
    if not decisions.has_seen(grade.id, flag):
        for name, scored in grade.questions.items():
            if scored.reason != "void":
                grade.questions[name] = replace(scored, points=None, verdict=WAITING, reason="practice_sheet")


def _apply_marks(grade: StudentGrade, claim: Claim, keyed: Keyed, decisions: Standing) -> None:
    for scheme, _ in keyed:
        id_ = scheme.name
        if mark := decisions.mark(grade.id, id_):
            marked, stale = apply_mark(grade.questions[id_], mark, scheme, work_of(claim))
            grade.questions[id_] = marked
            grade.flags = [
                replace(flag, seen=marked.overridden) if flag.question == id_ else flag for flag in grade.flags
            ] + stale


def _add_up(grade: StudentGrade, claim: Claim, keyed: Keyed, late: Late | None, decisions: Standing) -> None:
    counted = [grade.questions[scheme.name] for scheme, _ in keyed if not scheme.void]
    # The TA may mark every question by hand, from paper say.
    if counted and all(question.overridden for question in counted):
        grade.flags = [replace(flag, seen=True) if flag.kind == grade.status else flag for flag in grade.flags]
        grade.status = "graded"
    share_lost, late_flags = lateness(grade.id, claim, late)
    grade.flags += late_flags
    if share_lost is None:
        if not all(decisions.has_seen(grade.id, flag) for flag in late_flags):
            return
        share_lost = 0.0
    if grade.status == "graded" and grade.scaled_from == 0:
        grade.flags.append(Flag("nothing_left", "Every question on their sheet was withdrawn, so there is no total."))
    elif grade.status == "graded" and all(question.points is not None for question in counted):
        earned = sum(question.points or 0.0 for question in counted)
        if grade.scaled_from:
            earned *= grade.max / grade.scaled_from
        grade.late_penalty = round(earned * share_lost, 4)
        grade.total = round(earned - grade.late_penalty, 4)


def _run_flags(run: Run) -> list[Flag]:
    flags = [
        Flag("missing_package", f"The notebook imports {package}, which is not installed here.")
        for package in run.missing_packages
    ]
    if not run.finished:
        flags.append(Flag("unfinished", "The notebook passed its overall limits, so the rest of it was not run."))
    return flags
