"""What an LMS's module provides."""

import re
from dataclasses import dataclass, field
from typing import Any, Protocol

from grader.config.roster import Student
from grader.config.tables import Table
from grader.records.submission import Upload

Parts = tuple[str, ...]


@dataclass
class Notes:
    """The files that an LMS writes beside the submissions, by path."""

    texts: dict[Parts, str] = field(default_factory=dict)
    parsed: dict[Any, Any] = field(default_factory=dict)  # for a module to keep what it has made of them


@dataclass(frozen=True)
class Column:
    index: int
    title: str
    maximum: str  # as it is written; empty if the file does not say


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

    def enrolment(self, row: dict[str, str], person: Student) -> Upload:
        """`row` is by header."""

    def columns(self, table: Table) -> list[Column]:
        """Those that can take a grade."""

    def feedback_name(self, enrolled: Upload, uploaded: Upload | None) -> tuple[str, str] | None:
        """The path in the feedback zip, and the format to put there. None if this student cannot be reached."""


def plain_name(name: str) -> str:
    """Safe as part of a path in a zip, and free of the underscores that LMSs split on."""
    return re.sub(r'[_/\\:*?"<>|.~]+', " ", name).strip() or "student"
