"""Reads the sender of a file from its path."""

from pathlib import PurePosixPath

from grader.lms import DOWNLOADS
from grader.lms.interface import Notes, Parts
from grader.records.submission import Upload


def sender(parts: Parts, notes: Notes, roster_ids: dict[str, str]) -> Upload | None:
    """The outermost name decides. Everything inside it is the student's own choice, and may imitate a classmate."""
    for depth, part in enumerate(parts):
        for lms in DOWNLOADS:
            if upload := lms.upload(parts, depth, notes):
                return upload
        for name in (part, PurePosixPath(part).stem):
            if student := roster_ids.get(name.casefold()):
                return Upload("", student, aliases=[student])
    return None


def is_note(parts: Parts) -> bool:
    return any(lms.is_note(parts) for lms in DOWNLOADS)
