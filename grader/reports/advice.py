"""What to tell a student about one part: the mistake, the line at fault, the edit, or the checks to make."""

from dataclasses import dataclass, field
from typing import get_args

from grader.portable.follow import FOLLOW_THROUGH
from grader.records.grades import QuestionGrade
from grader.records.repair import Repair, RepairReason
from grader.scoring.disclosure import LineAtFault, ShownPart
from grader.wording import Wording

_WITHOUT_CODE = ("choice", "written")


@dataclass(frozen=True)
class Advice:
    """All of it is plain text."""

    mistake: str = ""  # or why the part is held or void
    line: LineAtFault | None = None
    repair: Repair | None = None
    checks: list[str] = field(default_factory=list)  # where no cause was found


def early_advice(wording: Wording, shown: ShownPart) -> Advice:
    """Before the release: no more than the named mistake and the line at fault, where `disclose` allows those."""
    return Advice(in_words(wording, shown.mistake), shown.line)


def advise(wording: Wording, grade: QuestionGrade, ask: str) -> Advice:
    if grade.waits or grade.reason == "void":
        return Advice(in_words(wording, grade.reason))
    if grade.overridden and not lost_points(grade):
        return Advice()
    reason, repair = named_mistake(grade), grade.repair if lost_points(grade) else None
    mistake = grade.cure or in_words(wording, reason)
    if repair:
        # The repair's own words say the same, and more exactly.
        is_repeated = repair.why and not grade.cure and reason in get_args(RepairReason)
        return Advice("" if is_repeated else mistake, LineAtFault(repair.cell, repair.line_number, repair.line), repair)
    if mistake or not lost_points(grade) or not grade.answer or grade.overridden or ask in _WITHOUT_CODE:
        return Advice(mistake)
    checks = wording.messages["feedback"]["checks"]
    return Advice(checks=checks.get(ask, checks["value"]))


def in_words(wording: Wording, reason: str | None) -> str:
    """An instructor's own mistake may have no hint. A fault of form has none either, since its cure explains it."""
    if not reason or reason in wording.messages["notebook"]["cure"]:
        return wording.messages["hints"].get(reason, "")
    return wording.messages["hints"].get(reason) or reason.replace("_", " ")


def lost_points(grade: QuestionGrade) -> bool:
    return grade.points is not None and grade.verdict != "correct" and grade.reason != "void"


def named_mistake(grade: QuestionGrade) -> str | None:
    """Some, such as `n_minus_1`, cost no points."""
    is_excused = grade.overridden and grade.verdict == "correct"
    return None if grade.waits or is_excused or grade.reason in ("void", FOLLOW_THROUGH) else grade.reason
