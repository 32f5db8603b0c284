"""What an LMS's module provides."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

from grader.config.roster import Student
from grader.config.tables import Table
from grader.config.text import tidy
from grader.config.times import read_time
from grader.records.submission import Upload

Parts = tuple[str, ...]
Format = Literal["html", "ipynb", "zip"]  # of feedback; a zip holds the other two


@dataclass
class Notes:
    """The files that an LMS writes beside the submissions, by path."""

    texts: dict[Parts, str] = field(default_factory=dict)
    parsed: dict[Any, Any] = field(default_factory=dict)  # for a module to keep what it has made of them


@dataclass(frozen=True)
class Column:
    index: int
    title: str
    maximum: str | None  # as it is written; None if the LMS does not give one
    points: float | None  # None if the maximum is no number


@dataclass(frozen=True)
class Frame:
    """What an LMS needs around our column in order to take it."""

    columns: list[int]
    rows: list[int] = field(default_factory=list)  # by number, besides the header and the students'
    cells: dict[int, str] = field(default_factory=dict)  # by column, to put in each student's row


class Downloads(Protocol):
    NAME: str

    def is_note(self, parts: Parts) -> bool:
        """Is this file the LMS's own, and no student's work?"""

    def upload(self, parts: Parts, depth: int, notes: Notes) -> Upload | None:
        """The sender, if `parts[depth]` names one."""


class GradeFiles(Protocol):
    NAME: str
    ADVICE: str  # on uploading what was exported

    def recognises(self, table: Table) -> bool: ...

    def enrolments(self, table: Table, people: dict[int, Student]) -> dict[int, Upload]:
        """Both are by row number."""

    def columns(self, table: Table) -> list[Column]:
        """Those that can take a grade."""

    def frame(self, table: Table) -> Frame: ...

    def feedback_name(self, enrolled: Upload, uploaded: Upload | None) -> tuple[str, Format] | None:
        """The path in the feedback zip, and the format to put there. None if this student cannot be reached."""


def timed(upload: Upload, text: str) -> Upload:
    """With the time that `text` gives or, if it cannot be read, with the text."""
    time = read_time(text) if text else None
    return replace(upload, time=time, unread_time="" if time else text[:200])


def read_points(text: str) -> float | None:
    """The last mark is the decimal one. 1,000 could be one point or a thousand, so it is not read."""
    found = re.fullmatch(r"(?P<whole>\d+|\d{1,3}(?:[., ']\d{3})+)(?:[.,](?P<part>\d+))?", tidy(text))
    if not found or re.fullmatch(r"\d{1,3}[.,]\d{3}", found[0]):
        return None
    return float(re.sub(r"\D", "", found["whole"]) + "." + (found["part"] or "0"))


def plain_name(name: str) -> str:
    """Safe as part of a path in a zip, and free of the underscores that LMSs split on."""
    return re.sub(r'[_/\\:*?"<>|.~]+', " ", name).strip() or "student"
