"""Applies the TAs' decisions to the grader's own scores, and adds up the totals.

This step needs no notebook, run or gradebook, so the review page repeats it for only the students whom a mark touches.
"""

from collections.abc import Iterable
from dataclasses import replace

from grader.config.schema import Late
from grader.portable.keys import Verdict
from grader.records.decisions import Mark, Standing
from grader.records.grades import SETTLED_BY_SEEN, WAITING, Flag, QuestionGrade, StudentGrade, TickedItem
from grader.scoring.graded import GradedClass, GradedWork
from grader.scoring.isolation import isolated
from grader.scoring.lateness import lateness
from grader.scoring.rubric import Rubric, rubric_of
from grader.scoring.student import work_of


def with_totals(automatic: GradedClass, decisions: Standing) -> GradedClass:
    return rescored(automatic, automatic, decisions, automatic.works)


def rescored(graded: GradedClass, automatic: GradedClass, decisions: Standing, students: Iterable[str]) -> GradedClass:
    """A copy of `graded`, in which these students are worked out again from `automatic`."""
    late = automatic.exam.settings.late
    works = graded.works | {id_: _decided(automatic.works[id_], decisions, late) for id_ in students}
    return replace(graded, works=works, grades=replace(graded.grades, students=[work.grade for work in works.values()]))


def _decided(work: GradedWork, decisions: Standing, late: Late | None) -> GradedWork:
    grade = replace(work.grade, flags=list(work.grade.flags), questions=dict(work.grade.questions))
    with isolated(grade, "scoring"):
        _hold_until_seen(grade, decisions)
        _apply_marks(grade, work, decisions)
        _add_up(grade, work, late, decisions)
    grade.flags = [replace(flag, seen=True) if decisions.has_seen(grade.id, flag) else flag for flag in grade.flags]
    return replace(work, grade=grade)


def _hold_until_seen(grade: StudentGrade, decisions: Standing) -> None:
    """A flag that names no part, as on a practice sheet, holds them all."""
    for flag in grade.flags:
        if flag.kind not in SETTLED_BY_SEEN or decisions.has_seen(grade.id, flag):
            continue
        for name in [flag.question] if flag.question else list(grade.questions):
            part = grade.questions[name]
            if part.reason != "void" and not (flag.question and part.waits):
                grade.questions[name] = _held(part, flag.kind)


def _apply_marks(grade: StudentGrade, work: GradedWork, decisions: Standing) -> None:
    for scheme, _ in work.keyed:
        name, mark = scheme.name, decisions.mark(grade.id, scheme.name)
        if not mark:
            continue
        part, rubric = grade.questions[name], rubric_of(scheme, decisions)
        is_this_work, points = mark.work == work_of(work.claim), rubric.points(mark)
        if scheme.void:
            grade.questions[name] = replace(part, comment=mark.comment)
        elif doubt := _doubt(mark, rubric, is_this_work):
            grade.questions[name] = replace(_held(part, "stale_override"), comment=mark.comment)
            grade.flags.append(Flag("stale_override", f"{name}: {doubt}", name))
        elif points is None:
            grade.questions[name] = replace(part, comment=mark.comment if is_this_work else "")
        else:
            grade.questions[name] = _marked(part, mark, rubric, points)
            grade.flags = [replace(flag, seen=True) if flag.question == name else flag for flag in grade.flags]


def _doubt(mark: Mark, rubric: Rubric, is_this_work: bool) -> str | None:
    """Why a mark must be confirmed before it counts."""
    if lost := list(rubric.lost(mark).values()):
        return f"the ticked item '{lost[0]}' is no longer in exam.toml. Put it back there, or mark the answer again."
    if not is_this_work and (points := rubric.points(mark)) is not None:
        return f"{points:g} points were given on another attempt. Confirm or change them."
    return None


def _marked(part: QuestionGrade, mark: Mark, rubric: Rubric, points: float) -> QuestionGrade:
    verdict: Verdict = "correct" if points == part.max else "partial" if points else "wrong"
    return replace(
        part,
        points=points,
        verdict=verdict,
        reason=None if part.waits else part.reason,
        comment=mark.comment,
        overridden=True,
        rubric=[TickedItem(item.text, item.points) for item in rubric.ticked(mark.ticks)],
    )


def _held(part: QuestionGrade, reason: str) -> QuestionGrade:
    return replace(part, points=None, verdict=WAITING, reason=reason)


def _add_up(grade: StudentGrade, work: GradedWork, late: Late | None, decisions: Standing) -> None:
    counted = [grade.questions[scheme.name] for scheme, _ in work.keyed if not scheme.void]
    # The TA may mark every question by hand, from paper say.
    if counted and all(question.overridden for question in counted):
        settled = (grade.status, "several_files")
        grade.flags = [replace(flag, seen=True) if flag.kind in settled else flag for flag in grade.flags]
        grade.status = "graded"
    share_lost, late_flags = lateness(grade.id, work.claim, late)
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
