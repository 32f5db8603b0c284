"""Reads the files under one path into the gradebook, and finds who sent each."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from grader.config.text import decode
from grader.errors import GraderError
from grader.folder import ExamFolder
from grader.intake.notebook import read_notebook
from grader.intake.walk import Entry, Refused, walk
from grader.issuing.enrolled import in_grade_file
from grader.lms.downloads import is_note, sender
from grader.lms.interface import Notes, Parts
from grader.records.submission import Attempt, Upload

_MAYBE_NOTEBOOK = ("", ".json", ".txt")  # what browsers and mail programs make of .ipynb
_MAX_NOTE = 20 * 2**20
_OWN_FOLDERS = ("sheets", "solutions", "results", "handout")


@dataclass
class Scan:
    handed_in: list[Attempt] = field(default_factory=list)
    own: list[Attempt] = field(default_factory=list)  # sheets, solutions and the rest of an exam folder
    enrolled: list[Upload] = field(default_factory=list)


def scan(folder: ExamFolder, source: Path, root: Parts) -> Scan:
    """`root` is the name that `source` goes by."""
    ids, notes = {student.id.casefold(): student.id for student in folder.roster}, Notes()
    files = []
    for entry in walk(source, root, lambda parts: bool(sender(parts, Notes(), ids))):
        if is_note(entry.parts):
            notes.texts[entry.parts] = _note(entry)
        files.append((entry, _store(folder, entry)))
    exams = [entry.parts[:-1] for entry, _ in files if entry.parts[-1] == "exam.toml"]
    copies = [exam for exam in exams if not sender(exam, notes, ids)]
    found = Scan()
    for entry, digest in files:
        parts, upload = entry.parts, sender(entry.parts, notes, ids)
        # Only the TA puts a file outside every zip and student's folder, so a student cannot supply a grade file.
        if not upload and entry.path and (enrolled := in_grade_file(entry.path)) is not None:
            found.enrolled += enrolled
        elif upload or parts not in notes.texts:
            attempt = Attempt("/".join(parts), digest, folder.book.returned.files.summary(digest), upload)
            is_own = bool(root) and (
                is_own_output(folder.path, entry.path or entry.archive or source)
                or any(_belongs_to_copy(copy, parts, attempt) for copy in copies)
                or (not upload and is_solution(attempt.file))
            )
            (found.own if is_own else found.handed_in).append(attempt)
    return found


def is_own_output(home: Path, path: Path) -> bool:
    """Does the path lead to a folder that the grader writes, in this exam or in a copy of it?"""
    place = path.resolve()
    for parent in (place, *place.parents):
        if parent.name in _OWN_FOLDERS and (parent.parent / "exam.toml").exists():
            return True
    return any((home / name).is_symlink() and place.is_relative_to((home / name).resolve()) for name in _OWN_FOLDERS)


def is_solution(file: str) -> bool:
    """By its name, in a copy of solutions/ alone."""
    return PurePosixPath(file).match("solutions*/SOLUTION-*")


def _belongs_to_copy(copy: Parts, parts: Parts, attempt: Attempt) -> bool:
    """Is it one of the exam's own files, in a whole copy of the exam folder? Work that lies in the copy is not."""
    if parts[: len(copy)] != copy or parts == copy:
        return False
    return parts[len(copy)] in _OWN_FOLDERS or not (attempt.upload or attempt.summary.is_notebook)


def _note(entry: Entry) -> str:
    try:
        return decode(entry.read()[:_MAX_NOTE], entry.parts[-1])[0]
    except (Refused, GraderError):
        return ""


def _store(folder: ExamFolder, entry: Entry) -> str:
    """Returns the file's digest."""
    files, suffix = folder.book.returned.files, PurePosixPath(entry.parts[-1]).suffix.lower()
    claims_to_be, content, digest = suffix in (".ipynb", ".zip"), None, None
    try:
        if not claims_to_be and suffix not in _MAYBE_NOTEBOOK:
            raise Refused
        content = entry.read()
        digest = hashlib.sha256(content).hexdigest()
        if not files.has_original(digest):
            files.save(digest, content, read_notebook(content))
        return digest
    except Refused as refusal:
        cause = str(refusal) if claims_to_be else f"it is {f'a {suffix} file, ' if suffix else ''}not a notebook"
        digest = hashlib.sha256(f"{digest} {cause}".encode()).hexdigest()
        files.save_refused(digest, content, cause, claims_to_be)
        return digest
