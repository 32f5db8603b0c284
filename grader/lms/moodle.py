"""Moodle."""

import re
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

from grader.config.layouts import PARTICIPANT, Worksheet, worksheet
from grader.config.roster import Student
from grader.config.tables import Table
from grader.config.text import tidy
from grader.config.times import find_time, holds_time, read_time
from grader.errors import GraderError
from grader.lms.interface import Column, Format, Frame, Notes, Parts, plain_name, timed
from grader.records.submission import Upload

NAME = "Moodle"
ADVICE = (
    "Upload the grading worksheet first and the feedback zip second. Then check that zeros were taken.\n"
    "Moodle skips a student whose grade or feedback files change after this export, unless you tick\n"
    '"Allow updating records that have been modified more recently in Moodle than in the spreadsheet".'
)

_SUBMISSION = re.compile(r"(?P<name>[^_]*)_(?P<participant>\d+)_assignsubmission_(file|onlinetext)(_.*)?")


def is_note(parts: Parts) -> bool:
    return False


def upload(parts: Parts, depth: int, notes: Notes) -> Upload | None:
    found = _SUBMISSION.fullmatch(parts[depth])
    return Upload(NAME, found["participant"], found["name"], label=parts[depth]) if found else None


def recognises(table: Table) -> bool:
    return worksheet(table) is not None


def enrolments(table: Table, people: dict[int, Student]) -> dict[int, Upload]:
    sheet, rows = _layout(table), dict(table.body())
    own_dues, found = _own_dues(sheet, rows), {}
    for row, person in people.items():
        cells = rows[row]
        participant = PARTICIPANT.fullmatch(tidy(cells[0]))
        assert participant
        listed = Upload(NAME, participant["number"], person.name, person.aliases, label=participant["word"])
        if sheet.submitted and cells[sheet.submitted] != "-":
            listed = timed(listed, cells[sheet.submitted])
        # As in Moodle, an extension goes before an override.
        if text := _extension(sheet, cells) or own_dues.get(row):
            until = find_time(text)
            listed = replace(listed, extension=until, unread_extension="" if until else text[:200])
        found[row] = listed
    return found


def columns(table: Table) -> list[Column]:
    at = _layout(table).maximum
    if at is None:
        raise GraderError(
            f"{table.path}: its maximum grade cannot be read, as when the assignment is graded on a scale. "
            "Set the assignment's grade type to points in Moodle, and download the worksheet again."
        )
    maximum = tidy(table.body()[0][1][at])
    return [Column(at - 1, table.header[at - 1], maximum, float(re.sub(r"\D", ".", maximum)))]


def frame(table: Table) -> Frame:
    """Moodle skips a grade whose record is newer than the row's time, and handing out sheets makes every record so.

    It cannot read its own translated times either. So each row gets the time of the export.
    """
    sheet = _layout(table)
    stamp = {sheet.graded: f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S %z}"} if sheet.graded else {}
    return Frame([0, *sheet.people, *stamp], cells=stamp)


def feedback_name(enrolled: Upload, uploaded: Upload | None) -> tuple[str, Format]:
    return f"{folder(enrolled)}/feedback.html", "html"


def folder(enrolled: Upload) -> str:
    return f"{plain_name(enrolled.name)}_{enrolled.key}_assignsubmission_file_"


def _layout(table: Table) -> Worksheet:
    sheet = worksheet(table)
    assert sheet
    return sheet


def _extension(sheet: Worksheet, cells: list[str]) -> str:
    """The status is a list joined by dashes, whose last item is the extension. No other item has a date."""
    dates = range(sheet.due - 1, sheet.due + 2) if sheet.due else ()
    for at in range(1, sheet.before_grade):
        if at not in sheet.people and at not in dates:
            items = cells[at].split(" - ")
            rest = " - ".join(items[1:])
            if holds_time(items[-1]) or items[-1].startswith("Extension granted"):
                return items[-1]
            if holds_time(rest):
                return rest
    return ""


def _own_dues(sheet: Worksheet, rows: dict[int, list[str]]) -> dict[int, str]:
    """The due dates that differ from the class's, which is the commonest and, of those, the earliest."""
    dues = {row: cells[sheet.due] for row, cells in rows.items() if sheet.due and holds_time(cells[sheet.due])}
    counts = Counter(dues.values())
    usual = min(counts, key=lambda due: (-counts[due], str(read_time(due))), default="")
    return {row: due for row, due in dues.items() if due != usual}
