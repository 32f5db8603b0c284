"""The people that an LMS's grade files list."""

from pathlib import Path

from grader.config.roster import SUFFIXES
from grader.errors import GraderError
from grader.folder import ExamFolder
from grader.lms.grade_file import read_grade_file, recognise
from grader.records.submission import Upload


def enrolled_in(folder: ExamFolder) -> list[Upload]:
    """The people in the LMS grade files that serve as the roster or lie in submissions/."""
    files = sorted(folder.path.glob("submissions/*"))
    return on_roster(folder) + [upload for path in files for upload in in_grade_file(path) or []]


def on_roster(folder: ExamFolder) -> list[Upload]:
    grade_file = recognise(folder.roster_table)
    return [enrolment.upload for enrolment in grade_file.enrolments()] if grade_file else []


def in_grade_file(path: Path) -> list[Upload] | None:
    try:
        return [row.upload for row in read_grade_file(path).enrolments()] if path.suffix.lower() in SUFFIXES else None
    except GraderError:
        return None
