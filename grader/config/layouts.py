"""Finds the columns of LMS files whose headers are translated, by their order and by what they hold."""

import re
from dataclasses import dataclass

from grader.config.tables import Table
from grader.config.text import fold, tidy
from grader.config.times import holds_time

PARTICIPANT = re.compile(r"(?P<word>[^\d@]{2,}?) ?(?P<number>[1-9]\d*)")
BLACKBOARD_COLUMN = re.compile(r"(?P<title>.+?)(?: \[(?P<about>[^\[\]]*[:：][^\[\]]*)\])? ?\|\d+")
_NUMBER = re.compile(r"\d+([.,٫]\d+)?")
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+")
_BRACKETED = re.compile(r".+[(（].+[)）]")

Cells = list[str]  # of one column


@dataclass(frozen=True)
class Worksheet:
    """Where the columns of Moodle's grading worksheet are. Its order is the same in every language:

    identifier, [name, identity fields], status, [three dates], [group], [marker], grade, maximum or scale,
    [workflow state], can be changed, time submitted, [online text], time graded, [comments]
    """

    people: dict[int, str]  # the name and the identity fields, with the English header of each
    before_grade: int  # how many columns
    maximum: int | None  # None for a scale, or where it is no number
    due: int | None
    submitted: int | None
    graded: int | None


def worksheet(table: Table) -> Worksheet | None:
    header = table.header
    if len(header) < 4 or (fold(header[0]), fold(header[1])) == ("id", "name"):
        return None
    columns = _columns(table)
    participants = [PARTICIPANT.fullmatch(cell) for cell in columns[0]]
    if not all(participants) or len({found["word"] for found in participants if found}) != 1:
        return None
    maximum = next((at for at in range(len(header) - 1, 2, -1) if _is_maximum(columns[at], columns[at - 1])), None)
    # Both times have a header such as "Last modified (grade)".
    later = range((maximum or 2) + 1, len(header))
    times = [at for at in later if _BRACKETED.fullmatch(header[at])]
    if maximum is None:
        times = times[-2:]
        if len(times) < 2 or not _holds_times(columns[times[1]]):
            return None
    elif len(times) < 2:
        times = [at for at in later if at in times or _holds_times(columns[at])]
        if not times and columns[maximum][0].isdigit():
            return None  # a class list can have a column of equal numbers too
    submitted, graded = [*times, None, None][:2]
    if len(times) == 1 and "(submission)" not in header[times[0]]:
        submitted, graded = None, times[0]
    before_grade = maximum - 1 if maximum else times[0]
    front = columns[:before_grade]
    return Worksheet(_people(front), before_grade, maximum, _due(front), submitted, graded)


def english_headers(table: Table) -> dict[int, str]:
    """Folded, for the columns that say who a student is. Empty if the layout is no LMS's."""
    if sheet := worksheet(table):
        return {0: "identifier", **sheet.people}
    if any(map(BLACKBOARD_COLUMN.fullmatch, table.header[4:])):
        return dict(enumerate(["lastname", "firstname", "username", "studentid"]))
    # Moodle's list of participants and its gradebook start with the two names.
    columns = _columns(table)
    fields = _identity_fields(columns)
    if "email" in fields.values() and not re.search(r"[\d@]", "".join(columns[0] + columns[1])):
        return {0: "firstname", 1: "lastname", **fields}
    return {}


def _columns(table: Table) -> list[Cells]:
    rows = [cells for _, cells in table.body()]
    return [[tidy(cells[at]) for cells in rows] for at in range(len(table.header))]


def _is_maximum(cells: Cells, grades: Cells) -> bool:
    is_one_number = len(set(cells)) == 1 and bool(_NUMBER.fullmatch(cells[0]))
    return is_one_number and all(_NUMBER.fullmatch(grade) for grade in grades if grade not in ("", "-"))


def _holds_times(cells: Cells) -> bool:
    return 2 * sum(cell == "-" or holds_time(cell) for cell in cells) >= len(cells)


def _is_date_column(cells: Cells) -> bool:
    """A status can hold a date too, after a dash."""
    filled = [cell for cell in cells if cell not in ("", "-")]
    return bool(filled) and all(holds_time(cell) and " - " not in cell for cell in filled)


def _due(front: list[Cells]) -> int | None:
    """Overrides add the opening, due and cut-off dates after the status, which alone is never empty."""
    first = next((at for at in range(2, len(front)) if _is_date_column(front[at])), 0)
    status = next((at for at in range(first - 1, 0, -1) if not {"", "-"} & set(front[at])), None)
    return status + 2 if status and status + 3 < len(front) else None


def _people(front: list[Cells]) -> dict[int, str]:
    """Blind marking leaves out the name, so that the status comes second."""
    fields = _identity_fields(front)
    if "email" not in fields.values():
        is_status = len(front) < 3 or 3 * len(set(front[1])) <= 2 * len(front[1]) or _due(front) == 3
        if is_status:
            return {}
        fields = _identity_fields(front[:-1])
    return {1: "fullname", **fields}


def _identity_fields(columns: list[Cells]) -> dict[int, str]:
    """From the third column on. Moodle's order is username, ID number, address, and then such as a phone number."""
    filled = {at: [cell for cell in cells if cell] for at, cells in enumerate(columns) if at > 1 and any(cells)}
    addresses = [at for at, cells in filled.items() if all(map(_EMAIL.fullmatch, cells))]
    email = addresses[-1] if addresses else len(columns)
    ids = [
        at
        for at, cells in filled.items()
        if at != email
        and len(set(cells)) == len(cells)
        and all(re.fullmatch(r"[\w.@-]+", cell, re.ASCII) for cell in cells)
        and (at < email or (at == email + 1 and all(re.fullmatch(r"[A-Za-z]*\d{4,}", cell) for cell in columns[at])))
    ]
    numbers = [at for at in ids if all(re.search(r"\d", cell) for cell in filled[at])]
    numbers = [at for at in numbers if at < email][-1:] or numbers[:1]
    logins = [at for at in ids if at not in numbers and all(cell == cell.lower() for cell in filled[at])][:1]
    named = {"email": addresses[-1:], "idnumber": numbers, "username": logins}
    return {at: header for header, places in named.items() for at in places}
