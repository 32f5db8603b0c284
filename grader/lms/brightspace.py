"""D2L Brightspace."""

import re
from contextlib import suppress
from datetime import datetime

from grader.config.roster import Student
from grader.config.tables import Table
from grader.lms.interface import Column, Notes, Parts
from grader.records.submission import Upload

NAME = "Brightspace"
ADVICE = "Import the grade file under Grades, and the zip with the assignment's Add Feedback Files."

_SUBMISSION = re.compile(
    r"(?P<label>(?P<user>\d+)-\d+ - (?P<name>.+?) - (?P<time>(?:(?! - ).)*\d{4}(?:(?! - ).)*))( - .+)?"
)
_COLUMN = re.compile(r"(?P<title>.+) Points Grade(?: <.*?MaxPoints:(?P<maximum>[\d.,]+).*>)?")


def is_note(parts: Parts) -> bool:
    return parts[-1] == "index.html"


def upload(parts: Parts, depth: int, notes: Notes) -> Upload | None:
    found = _SUBMISSION.fullmatch(parts[depth])
    if not found:
        return None
    time = None
    with suppress(ValueError):
        # The time has no colon. Unpadded, strptime would read 115 PM as 11:05.
        padded = re.sub(r"\b(\d{3}) ([AP]M)$", r"0\1 \2", found["time"])
        time = datetime.strptime(padded, "%b %d, %Y %I%M %p")
    # Some sites put the username before the name.
    first = found["name"].split(" ")[0]
    return Upload(
        NAME,
        found["user"],
        found["name"],
        [first] if first == first.lower() and first.isascii() else [],
        time,
        label=found["label"],
    )


def recognises(table: Table) -> bool:
    header = set(table.header)
    return "OrgDefinedId" in header or {"Username", "End-of-Line Indicator"} <= header


def enrolment(row: dict[str, str], person: Student) -> Upload:
    """The grade file lacks the number that downloads carry, so its rows are joined to the roster on their own."""
    return Upload(f"{NAME} grades", person.id, person.name, person.aliases)


def columns(table: Table) -> list[Column]:
    titles = map(_COLUMN.fullmatch, table.header)
    return [Column(index, found["title"], found["maximum"] or "") for index, found in enumerate(titles) if found]


def feedback_name(enrolled: Upload, uploaded: Upload | None) -> tuple[str, str] | None:
    return (f"{uploaded.label}/feedback.html", "html") if uploaded else None
