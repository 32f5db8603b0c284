"""A file that came back, and who sent it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from grader.records.grades import Flag
from grader.records.issue import Watermark


@dataclass(frozen=True)
class Cell:
    number: int  # its place in the saved file, from 1
    is_code: bool
    source: str
    is_setup: bool = False  # then `source` holds only what the student added
    pictures: list[str] = field(default_factory=list)  # pasted into a written answer, as data addresses


@dataclass(frozen=True)
class SavedError:
    """An exception that the saved file shows under a cell."""

    cell: int
    name: str
    message: str


@dataclass(frozen=True)
class Summary:
    """What identifying and scoring need from a file."""

    unreadable: str | None = None
    is_notebook: bool = True  # false for a file that never claimed to be one
    marks: list[Watermark] = field(default_factory=list)
    typed_id: str | None = None
    work_digest: str = ""  # of its cells and receipts: equal for two saves of the same work
    code_digest: str = ""
    receipts: dict[str, dict[str, Any]] = field(default_factory=dict)
    out_of_order: bool = False
    uses_exam: bool = False
    errors: list[SavedError] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)  # of Python and the libraries on the student's machine
    written: dict[str, list[int]] = field(default_factory=dict)  # by written part whose heading is there: its cells
    is_practice: bool = False  # made from a sheet that holds its keys


@dataclass(frozen=True)
class Upload:
    """Whom an LMS, or a file's name, gives as the sender."""

    lms: str  # empty when a file or folder is simply named by a roster id
    key: str  # the LMS's own id for them
    name: str = ""
    aliases: list[str] = field(default_factory=list)  # that a roster may know
    time: datetime | None = None
    late: bool = False
    label: str = ""  # the part of the path that says all this, which feedback is sent back under
    unread_time: str = ""  # as the LMS wrote it, if it could not be read
    extension: datetime | None = None  # the student's own deadline in the LMS
    unread_extension: str = ""


@dataclass(frozen=True)
class Attempt:
    file: str
    digest: str
    summary: Summary
    upload: Upload | None = None


@dataclass(frozen=True)
class Enrolment:
    """One row of an LMS's grade file."""

    row: int
    upload: Upload


@dataclass
class Claim:
    """Everything that belongs to one student, and the part of it that counts."""

    attempts: list[Attempt] = field(default_factory=list)
    chosen: Attempt | None = None  # None when there is nothing, or the TA must pick
    data_of: str = ""  # whose data it is graded on
    sheet_of: list[str] = field(default_factory=list)  # classmates whose sheets it was made from
    edition: str | None = None
    is_practice: bool = False  # its edition is one of practice sheets
    time: datetime | None = None
    unread_time: str = ""
    flags: list[Flag] = field(default_factory=list)
