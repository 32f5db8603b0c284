"""Moodle."""

import re
from contextlib import suppress
from datetime import datetime

from grader.config.roster import Student
from grader.config.tables import Table
from grader.config.text import fold
from grader.lms.interface import Column, Notes, Parts, plain_name
from grader.records.submission import Upload

NAME = "Moodle"
ADVICE = "Upload the grading worksheet first and the feedback zip second. Then check that zeros were taken."

_SUBMISSION = re.compile(r"(?P<name>[^_]*)_(?P<participant>\d+)_assignsubmission_(file|onlinetext)(_.*)?")
# Headers and the identifier's prefix are translated.
_PARTICIPANT = re.compile(r"(Participant\w*|Teilnehmer\S*?|Deelnemer|참여자|참가자) ?(\d+)")
_GRADE = {"grade", "bewertung", "calificación", "note", "cijfer", "성적", "점수"}
_TIME_FORMATS = ("%A, %d %B %Y, %I:%M %p", "%A, %B %d, %Y, %I:%M %p", "%A, %d %B %Y, %H:%M")


def is_note(parts: Parts) -> bool:
    return False


def upload(parts: Parts, depth: int, notes: Notes) -> Upload | None:
    found = _SUBMISSION.fullmatch(parts[depth])
    return Upload(NAME, found["participant"], found["name"], label=parts[depth]) if found else None


def recognises(table: Table) -> bool:
    first_cells = [row[0] for _, row in table.body()]
    return len(table.header) > 3 and bool(first_cells) and all(map(_PARTICIPANT.fullmatch, first_cells))


def enrolment(row: dict[str, str], person: Student) -> Upload:
    time = None
    for pattern in _TIME_FORMATS:
        with suppress(ValueError):
            time = datetime.strptime(row.get("Last modified (submission)", ""), pattern)
    return Upload(NAME, re.sub(r"\D", "", next(iter(row.values()))), person.name, person.aliases, time)


def columns(table: Table) -> list[Column]:
    first = table.body()[0][1]
    # The maximum stands to the right of the grade, in every language.
    maxima = [cell if re.fullmatch(r"\d+[.,]\d+", cell) else "" for cell in [*first[1:], ""]]
    named = [index for index, title in enumerate(table.header) if fold(title) in _GRADE]
    indices = named or [index for index, maximum in enumerate(maxima) if maximum][-1:]
    return [Column(index, table.header[index], maxima[index]) for index in indices]


def feedback_name(enrolled: Upload, uploaded: Upload | None) -> tuple[str, str]:
    return f"{folder(enrolled)}/feedback.html", "html"


def folder(enrolled: Upload) -> str:
    return f"{plain_name(enrolled.name)}_{enrolled.key}_assignsubmission_file_"
