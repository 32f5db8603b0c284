"""D2L Brightspace."""

import re

from grader.config.roster import Student
from grader.config.tables import Table
from grader.lms.interface import Column, Format, Frame, Notes, Parts, read_points, timed
from grader.records.submission import Upload

NAME = "Brightspace"
ADVICE = "Import the grade file under Grades, and the zip with the assignment's Add Feedback Files."

_SUBMISSION = re.compile(
    r"(?P<label>(?P<user>\d+)-\d+ - (?P<name>.+?) - (?P<time>(?:(?! - ).)*\d{4}(?:(?! - ).)*))( - .+)?"
)
_COLUMN = re.compile(r"(?P<title>.+) Points Grade(?: <(?P<about>.*)>)?")
_CLOCK = re.compile(r"(\d{4}.*[^\d_]\d{1,2})_?(\d\d)(\D*)$")  # a name cannot hold its colon
_IDS = ("OrgDefinedId", "Username")


def is_note(parts: Parts) -> bool:
    return parts[-1] == "index.html"


def upload(parts: Parts, depth: int, notes: Notes) -> Upload | None:
    found = _SUBMISSION.fullmatch(parts[depth])
    if not found:
        return None
    # Some sites put the username before the name.
    first = found["name"].split(" ")[0]
    logins = [first] if first == first.lower() and first.isascii() else []
    sender = Upload(NAME, found["user"], found["name"], logins, label=found["label"])
    return timed(sender, re.sub(_CLOCK, r"\1:\2\3", found["time"]))


def recognises(table: Table) -> bool:
    header = set(table.header)
    return "OrgDefinedId" in header or {"Username", "End-of-Line Indicator"} <= header


def enrolments(table: Table, people: dict[int, Student]) -> dict[int, Upload]:
    """The grade file lacks the number that downloads carry, so its rows are joined to the roster on their own."""
    return {row: Upload(f"{NAME} grades", person.id, person.name, person.aliases) for row, person in people.items()}


def columns(table: Table) -> list[Column]:
    found = []
    for index, header in enumerate(table.header):
        if column := _COLUMN.fullmatch(header):
            stated = re.search(r"MaxPoints: ?(\S*)", column["about"] or "")
            maximum = stated[1] if stated else column["about"]
            found.append(Column(index, column["title"], maximum, read_points(maximum or "")))
    return found


def frame(table: Table) -> Frame:
    return Frame([index for index, header in enumerate(table.header) if header in (*_IDS, "End-of-Line Indicator")])


def feedback_name(enrolled: Upload, uploaded: Upload | None) -> tuple[str, Format] | None:
    return (f"{uploaded.label}/feedback.html", "html") if uploaded else None
