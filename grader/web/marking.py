"""Turns what a marking form sends into decisions, unless the page was out of date."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass

from grader.errors import GraderError
from grader.records.decisions import TICK, Decision, Mark, Value
from grader.scoring.graded import GradedWork
from grader.scoring.rubric import Rubric
from grader.scoring.student import work_of
from grader.web.view import View
from grader.web.words import Words, author, count, number

MAX_COMMENT = 5000

_NUMBER = re.compile(r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")


@dataclass(frozen=True)
class Shown:
    """What the page showed of one student's part. A form sends it back as one line."""

    student: str
    work: str = ""
    version: str = ""  # of the mark
    automatic: str = ""  # the grader's own points

    @classmethod
    def now(cls, view: View, student: str, part: str) -> "Shown":
        work = view.scored.automatic.works[student]
        grade = work.grade.questions[part]
        return cls(
            student, work_of(work.claim), view.history.version(("mark", student, part)), f"{grade.points}/{grade.max}"
        )

    @classmethod
    def read(cls, line: str) -> "Shown":
        return cls(*line.split(" ", 3))

    def __str__(self) -> str:
        return f"{self.student} {self.work} {self.version} {self.automatic}"


@dataclass(frozen=True)
class Edit:
    """What the TA changed. None is a field that they left alone."""

    points: str | None  # as typed. Empty takes back the points that were given by hand
    comment: str | None
    ticks: dict[str, bool]


@dataclass(frozen=True)
class Filled:
    """What a form shows of a mark."""

    points: str = ""
    comment: str = ""
    ticks: tuple[str, ...] = ()


class OutOfDate(Exception):
    def __init__(self, changes: list[str], unchanged: list[Shown], current: list[Shown]) -> None:
        """`current` lets the TA save over the changes. It is empty where they must first see a new answer."""
        self.changes, self.unchanged, self.current = changes, unchanged, current


def read_points(text: str, least: float, most: float) -> float:
    """A comma is a decimal point, as much of the world writes it."""
    typed = unicodedata.normalize("NFKC", text).strip().replace("−", "-")
    if most >= 1000 and _THOUSANDS.fullmatch(typed):
        raise GraderError(f"'{text}' could mean two numbers. Write it without the comma.")
    if _NUMBER.fullmatch(typed) and least <= (points := float(typed.replace(",", "."))) <= most:
        return round(points, 4)
    raise GraderError(f"'{text}' will not do as points. Give a number from {number(least)} to {number(most)}.")


def filled(view: View, work: GradedWork, part: str) -> Filled:
    mark = _shown_mark(view, work, part)
    points = view.rubric(part).points(mark)
    return Filled("" if points is None else number(points), mark.comment, mark.ticks)


def decide_marks(words: Words, marker: str, part: str, shown: list[Shown], edit: Edit) -> list[Decision]:
    """None for a student whose mark is already as asked, so saving twice counts once."""
    view = words.view
    rubric = view.rubric(part)
    if len(edit.comment or "") > MAX_COMMENT:
        raise GraderError(f"A comment can have up to {MAX_COMMENT:,} characters.")
    offered = {item.id for item in rubric.offered}
    if any(ticked and item not in offered for item, ticked in edit.ticks.items()):
        raise GraderError("That item has been taken out of the rubric. Discard the change to see the rubric as it is.")
    decisions, unchanged, changed, has_new_work = [], [], defaultdict(list), False
    for seen in shown:
        work = view.work(seen.student)
        if part not in work.grade.questions or seen.work != work_of(work.claim):
            changed["another attempt counts now"].append(seen.student)
            has_new_work = True
            continue
        value = _changes(view, work, part, rubric, edit)
        if what := _what_changed(words, marker, part, seen, is_repeat=not value):
            changed[what].append(seen.student)
        else:
            unchanged.append(seen)
            decisions += [Decision("mark", seen.student, part, value)] if value else []
    if changed:
        lines = [f"{_some(words, students)}: {what}." for what, students in changed.items()]
        raise OutOfDate(lines, unchanged, [] if has_new_work else [Shown.now(view, s.student, part) for s in shown])
    return decisions


def _what_changed(words: Words, marker: str, part: str, seen: Shown, is_repeat: bool) -> str | None:
    now, last = Shown.now(words.view, seen.student, part), words.view.history.latest.get(("mark", seen.student, part))
    if last and seen.version != now.version and not (is_repeat and last.author == marker):
        return f"{author(last.author)} changed it at {last.time[11:16]}. It has {words.mark(seen.student, part)}"
    if seen.automatic and seen.automatic != now.automatic:
        return f"it has been graded again, and has {words.mark(seen.student, part)}"
    return None


def _some(words: Words, students: list[str]) -> str:
    named = ", ".join(map(words.name, students[:3]))
    return f"{named} and {count(len(students) - 3, 'other')}" if len(students) > 3 else named


def _shown_mark(view: View, work: GradedWork, part: str) -> Mark:
    """A mark on another attempt is shown only where it waits to be confirmed."""
    mark = view.mark(work.student.id, part)
    is_shown = mark.work == work_of(work.claim) or work.grade.questions[part].reason == "stale_override"
    return mark if is_shown else Mark(work_of(work.claim))


def _changes(view: View, work: GradedWork, part: str, rubric: Rubric, edit: Edit) -> Value:
    """The keys to store. To save a mark from another attempt is to confirm it, so then all of it is stored."""
    mark, this_work = _shown_mark(view, work, part), work_of(work.claim)
    ticks = dict.fromkeys(mark.ticks, True) | dict.fromkeys(rubric.lost(mark), False) | edit.ticks
    ticked = tuple(item for item, is_ticked in ticks.items() if is_ticked)
    by_hand = rubric.by_hand(mark)
    if edit.points is not None and not edit.points.strip():
        by_hand = None
    elif edit.points is not None:
        # The number that is typed is the total. What it adds to the items is stored, so that it follows their values.
        total = read_points(edit.points, 0, rubric.max)
        by_hand = round(total - sum(item.points for item in rubric.ticked(ticked)), 4)
    stored = mark if mark.work == this_work else Mark(this_work)
    value: Value = {TICK + item: is_ticked for item, is_ticked in ticks.items() if is_ticked != (item in stored.ticks)}
    if any(value.values()):
        value["from_full"] = mark.from_full if mark.ticks else rubric.only_deducts
    if by_hand != rubric.by_hand(stored):
        value |= {"points": by_hand, "max": rubric.max}
    comment = mark.comment if edit.comment is None else edit.comment.replace("\r\n", "\n").strip()
    if comment != stored.comment:
        value["comment"] = comment
    if not value and stored is not mark:
        value = {"points": None, "max": rubric.max}
    return value | {"work": this_work} if value else {}
