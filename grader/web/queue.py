"""What still needs a person, and how far the marking has come."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import get_args

from grader.records.grades import SETTLED_BY_SEEN, Flag, FlagKind, HoldReason, Unmatched
from grader.scoring.graded import GradedWork
from grader.web.groups import answers
from grader.web.view import View

_SAID_WITHOUT_TOTAL = ("several_files", "unreadable", "error", "nothing_left")


@dataclass(frozen=True)
class Progress:
    part: str
    answers: int
    waiting: int
    marked_by: Counter[str]
    takers: list[str]

    @property
    def is_active(self) -> bool:
        return bool(self.waiting or self.marked_by or self.takers)


@dataclass(frozen=True)
class Queue:
    parts: list[Progress]
    unmatched: list[Unmatched]
    without_total: list[GradedWork]  # for a reason other than an answer that waits
    flags: dict[FlagKind, list[tuple[GradedWork, Flag]]]
    handed_in: int
    with_total: int
    is_pending: bool

    @property
    def is_empty(self) -> bool:
        needs = self.unmatched or self.flags or self.is_pending or any(part.waiting for part in self.parts)
        return self.with_total == self.handed_in and not needs


def progress(view: View, part: str) -> Progress:
    grades = {work.student.id: work.grade.questions[part] for work in answers(view, part)}
    markers = [view.history.authors(("mark", id_, part))[0] for id_, grade in grades.items() if grade.overridden]
    waiting = sum(grade.waits for grade in grades.values())
    return Progress(part, len(grades), waiting, Counter(markers), view.decisions.takers(part))


def queue(view: View) -> Queue:
    deciding = {subject for _, subject, _ in view.pending}
    handed_in = [work for work in view.graded.works.values() if work.claim.attempts]
    flags: dict[FlagKind, list[tuple[GradedWork, Flag]]] = defaultdict(list)
    for work in view.graded.works.values():
        for flag in work.grade.flags:
            if not flag.seen and work.student.id not in deciding and not _is_said_without_total(work, flag):
                flags[flag.kind].append((work, flag))
    return Queue(
        parts=[progress(view, part) for part in view.scored.schemes],
        unmatched=[entry for entry in view.graded.grades.unmatched if entry.file not in deciding],
        without_total=[work for work in handed_in if _is_stuck(work) and work.student.id not in deciding],
        flags=dict(flags),
        handed_in=len(handed_in),
        with_total=sum(work.grade.total is not None for work in handed_in),
        is_pending=bool(view.pending),
    )


def holds(work: GradedWork, flag: Flag) -> bool:
    if flag.kind == "unread_time":
        return not flag.seen
    if flag.kind not in get_args(HoldReason) or flag.seen:
        return False
    parts = work.grade.questions
    return parts[flag.question].waits if flag.question else any(part.reason == flag.kind for part in parts.values())


def may_dismiss(work: GradedWork, flag: Flag) -> bool:
    """Seen would hide a flag that still holds the total, so one that needs a mark or a pick does not offer it."""
    if flag.seen or _is_said_without_total(work, flag):
        return False
    return flag.kind in (*SETTLED_BY_SEEN, "unread_time") or not holds(work, flag)


def _is_said_without_total(work: GradedWork, flag: Flag) -> bool:
    return flag.kind in _SAID_WITHOUT_TOTAL and _is_stuck(work)


def _is_stuck(work: GradedWork) -> bool:
    """Has no total, and no waiting answer or flag leads to one."""
    grade = work.grade
    if grade.total is not None:
        return False
    reasons = {part.reason for part in grade.questions.values() if part.waits}
    if grade.status != "graded" or "several_files" in reasons:
        return True
    return not reasons and not any(holds(work, flag) for flag in grade.flags)
