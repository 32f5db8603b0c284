"""Names that fit an LMS's pattern, but whose number is not an uploader's."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from grader.config.text import fold
from grader.intake.directory import Directory, identity
from grader.records.submission import Attempt, Upload

GROUP = "group "  # begins the key of a Moodle group, whose number may be a participant's too
_DATE = re.compile(r"20\d\d(0[1-9]|1[0-2])[0-3]\d")


def without_lookalikes(
    attempts: list[Attempt], enrolled: list[Upload], directory: Directory, made_for: Callable[[Attempt], list[str]]
) -> list[Attempt]:
    """`made_for` gives the students whose sheets a file was made from."""
    rows, links = {identity(row): row for row in enrolled}, directory.link(enrolled)
    numbers: dict[str, set[str]] = defaultdict(set)
    for attempt in attempts:
        if attempt.upload and attempt.upload.lms == "Moodle":
            numbers[attempt.upload.name].add(attempt.upload.key)

    def sender(attempt: Attempt) -> Upload | None:
        upload = attempt.upload
        if not upload:
            return None
        row, student, sheet = rows.get(identity(upload)), links.get(identity(upload)), made_for(attempt)
        if sheet == [student]:
            return upload
        if upload.lms == "Moodle" and row:
            # Under blind marking, every folder has the same word for a name.
            is_blind = len(numbers[upload.name]) > 1 or fold(upload.name) == fold(row.label)
            if not is_blind and not _is_same_person(upload.name, row.name, student, directory):
                return replace(upload, key=GROUP + upload.key)
        if upload.lms == "Canvas" and len(sheet) == 1 and _is_students_own_name(upload, sheet[0], row, directory):
            return None
        return upload

    return [replace(attempt, upload=sender(attempt)) for attempt in attempts]


def _is_same_person(in_folder: str, in_row: str, student: str | None, directory: Directory) -> bool:
    """A folder's name can have more words than the worksheet's: a login, a middle name or, formerly, a group."""
    named = directory.named(in_folder)
    if student in named or (named and not student):
        return True
    return bool(in_row) and all(fold(word) in fold(in_folder) for word in in_row.split())


def _is_students_own_name(upload: Upload, student: str, row: Upload | None, directory: Directory) -> bool:
    """Where Canvas would put a name or its own number, the file has its student's id, or a date."""
    if upload.late or directory.named(upload.name) or (row and fold(row.name) == fold(upload.name)):
        return False
    if f"_{student.casefold()}_" in f"_{upload.name}_":
        return True
    return not row and (upload.key == student or bool(_DATE.fullmatch(upload.key)))
