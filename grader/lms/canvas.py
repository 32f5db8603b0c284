"""Canvas."""

import re

from grader.config.roster import Student
from grader.config.tables import Table
from grader.lms.interface import Column, Notes, Parts
from grader.records.submission import Upload

NAME = "Canvas"
ADVICE = "Import the grade file under Grades, and the zip with the assignment's Re-Upload Submissions."

_NAMED = re.compile(r"(?P<name>[^A-Z]*?)(?P<late>_LATE|_late)?_(?P<user>\d+)_(\d+_.+|(text|link)\.html)")
_ANONYMOUS = re.compile(r"(?P<name>)(?P<late>LATE_)?anon_(?P<user>\w{5})_\d+_.+")
_ASSIGNMENT = re.compile(r"(.+) \(\d+\)")


def is_note(parts: Parts) -> bool:
    return False


def upload(parts: Parts, depth: int, notes: Notes) -> Upload | None:
    name = parts[depth]
    is_file = depth == len(parts) - 1 or name.lower().endswith(".zip")
    found = is_file and (_ANONYMOUS.fullmatch(name) or _NAMED.fullmatch(name))
    return Upload(NAME, found["user"], found["name"], late=bool(found["late"]), label=name) if found else None


def recognises(table: Table) -> bool:
    return table.header[0] in ("Student", "LastName") and {"ID", "Section"} <= set(table.header)


def enrolment(row: dict[str, str], person: Student) -> Upload:
    return Upload(NAME, row["ID"], person.name, person.aliases)


def columns(table: Table) -> list[Column]:
    maxima = next((row for _, row in table.body() if row[0] == "Points Possible"), [""] * len(table.header))
    titles = map(_ASSIGNMENT.fullmatch, table.header)
    return [Column(index, found[1], maxima[index]) for index, found in enumerate(titles) if found]


def feedback_name(enrolled: Upload, uploaded: Upload | None) -> tuple[str, str] | None:
    """Canvas needs the downloaded name, and shows the file under the student's own, so it must be a notebook."""
    return (uploaded.label, "ipynb") if uploaded else None
