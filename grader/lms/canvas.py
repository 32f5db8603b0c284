"""Canvas."""

import re
from pathlib import PurePosixPath

from grader.config.roster import Student
from grader.config.tables import Table
from grader.lms.interface import Column, Format, Frame, Notes, Parts, read_points
from grader.records.submission import Upload

NAME = "Canvas"
ADVICE = "Import the grade file under Grades, and the zip with the assignment's Re-Upload Submissions."

_NAMED = re.compile(r"(?P<name>[^A-Z]*?)(?P<late>_LATE|_late)?_(?P<user>\d+)_(\d+_.+|(text|link)\.html)")
# What follows an assignment's two numbers is the student's own choice, and may imitate a quiz's pattern.
_QUIZ = re.compile(r"(?P<name>(?:(?!_\d+_\d+_)[^A-Z])*?)(?<!\d)(?P<user>\d+)_question_\d+_\d+_.+")
_DATED = re.compile(r"_(20\d\d_[01]?\d_[0-3]?\d|[0-3]?\d_[0-3]?\d_20\d\d)(?!\d)|_0|_\d+_0")
_ANONYMOUS = re.compile(r"(?P<name>)(?P<late>LATE_)?anon_(?P<user>\w{5})_\d+_.+")
_ASSIGNMENT = re.compile(r"(.+) \(\d+\)")
_FORMATS: dict[str, Format] = {".zip": "zip", **dict.fromkeys([".ipynb", ".json", ".txt", ""], "ipynb")}


def is_note(parts: Parts) -> bool:
    return False


def upload(parts: Parts, depth: int, notes: Notes) -> Upload | None:
    name = parts[depth]
    is_file = depth == len(parts) - 1 or name.lower().endswith(".zip")
    if not is_file:
        return None
    if found := _QUIZ.fullmatch(name):
        # No label, because a quiz takes no files back.
        return Upload(NAME, found["user"], found["name"].replace("_", " ").strip())
    found = _ANONYMOUS.fullmatch(name) or _NAMED.fullmatch(name)
    # People put dates in names too, and none of Canvas's numbers starts with a zero.
    if not found or (found.re is _NAMED and not found["late"] and _DATED.match(name, found.end("name"))):
        return None
    return Upload(NAME, found["user"], found["name"], late=bool(found["late"]), label=name)


def recognises(table: Table) -> bool:
    return table.header[0] in ("Student", "LastName") and {"ID", "Section"} <= set(table.header)


def enrolments(table: Table, people: dict[int, Student]) -> dict[int, Upload]:
    rows, at = dict(table.body()), table.header.index("ID")
    return {row: Upload(NAME, rows[row][at], person.name, person.aliases) for row, person in people.items()}


def columns(table: Table) -> list[Column]:
    maxima, found = next(iter(_points_row(table).values()), None), []
    for index, header in enumerate(table.header):
        if column := _ASSIGNMENT.fullmatch(header):
            maximum = maxima[index] if maxima else None
            found.append(Column(index, column[1], maximum, read_points(maximum or "")))
    return found


def frame(table: Table) -> Frame:
    """Canvas checks the columns up to the section by their places."""
    return Frame(list(range(table.header.index("Section") + 1)), list(_points_row(table)))


def feedback_name(enrolled: Upload, uploaded: Upload | None) -> tuple[str, Format] | None:
    """Canvas needs the downloaded name, and shows the file under the student's own, so it must be of that type."""
    if not uploaded or not uploaded.label:
        return None
    kind = _FORMATS.get(PurePosixPath(uploaded.label).suffix.lower())
    return (uploaded.label, kind) if kind else None


def _points_row(table: Table) -> dict[int, list[str]]:
    """By its number, if there is one. It alone has a name and no id."""
    at = table.header.index("ID")
    return dict([(number, cells) for number, cells in table.body() if cells[0] and not cells[at]][:1])
