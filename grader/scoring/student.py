"""One student's status, total and flags."""

from dataclasses import replace

from grader.config.roster import Student
from grader.config.schema import Late
from grader.portable.keys import Key
from grader.records.grades import Decisions, Flag, QuestionGrade, StudentGrade
from grader.records.run import Run
from grader.records.submission import Claim
from grader.scoring.lateness import lateness
from grader.scoring.question import Scheme, apply_mark, score_question

Keyed = list[tuple[Scheme, Key]]


def score_student(
    student: Student, claim: Claim, run: Run | None, keyed: Keyed, late: Late | None, decisions: Decisions
) -> StudentGrade:
    status, cause = _status(claim, run)
    grade = StudentGrade(student.id, student.name, status, None, sum(scheme.points for scheme, _ in keyed), cause=cause)
    grade.file = claim.chosen.file if claim.chosen else None
    grade.flags = [*claim.flags, *(_run_flags(run) if run else [])]
    for scheme, key in keyed:
        id_ = scheme.question.id
        if run and claim.chosen and not run.error:
            marked, flags = score_question(scheme, key, run, claim.chosen.summary)
        elif status == "graded":
            marked, flags = QuestionGrade(None, scheme.points, "manual", "several_files"), []
        else:
            marked, flags = QuestionGrade(None, scheme.points, "missing"), []
        if mark := decisions.get(("mark", student.id, id_)):
            marked, stale = apply_mark(marked, mark, scheme, work_of(claim))
            flags = [replace(flag, seen=marked.overridden) for flag in flags] + stale
        grade.questions[id_] = marked
        grade.flags += flags
    counted = [grade.questions[scheme.question.id] for scheme, _ in keyed if not scheme.question.void]
    # The TA may mark every question by hand, from paper say.
    if counted and all(marked.overridden for marked in counted):
        grade.status = "graded"
    if cause:
        grade.flags.append(Flag(status, f"{grade.file}: {cause}.", seen=grade.status == "graded"))
    share_lost, late_flags = lateness(student.id, claim, late)
    grade.flags += late_flags
    if grade.status == "graded" and all(marked.points is not None for marked in counted):
        earned = sum(marked.points or 0.0 for marked in counted)
        grade.late_penalty = round(earned * share_lost, 4)
        grade.total = round(earned - grade.late_penalty, 4)
    return grade


def work_of(claim: Claim) -> str:
    """Names what an override was made on."""
    return (claim.chosen.summary.work_digest or claim.chosen.digest) if claim.chosen else ""


def mark_seen(grade: StudentGrade, decisions: Decisions) -> None:
    grade.flags = [
        replace(flag, seen=True) if ("seen", grade.id, f"{flag.kind}: {flag.detail}") in decisions else flag
        for flag in grade.flags
    ]


def _status(claim: Claim, run: Run | None) -> tuple[str, str | None]:
    if not claim.attempts:
        return "missing", None
    if claim.chosen and claim.chosen.summary.unreadable:
        return "unreadable", claim.chosen.summary.unreadable
    return ("error", f"the grader failed: {run.error}") if run and run.error else ("graded", None)


def _run_flags(run: Run) -> list[Flag]:
    flags = [
        Flag("missing_package", f"The notebook imports {package}, which is not installed here.")
        for package in run.missing_packages
    ]
    if not run.finished:
        flags.append(Flag("unfinished", "The notebook passed its overall limits, so the rest of it was not run."))
    return flags
