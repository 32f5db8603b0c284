"""Takes in everything under submissions/, and under the other paths that `grade` has been given."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from grader.config.text import decode
from grader.errors import GraderError
from grader.folder import ExamFolder
from grader.intake.notebook import read_notebook
from grader.intake.walk import Entry, Refused, printable, walk
from grader.issuing.enrolled import in_grade_file, on_roster
from grader.lms.downloads import is_note, sender
from grader.lms.interface import Notes, Parts
from grader.records.submission import Attempt, Summary, Upload

_MAYBE_NOTEBOOK = ("", ".json", ".txt")  # what browsers and mail programs make of .ipynb
_MAX_NOTE = 20 * 2**20


@dataclass
class Inbox:
    attempts: list[Attempt] = field(default_factory=list)
    enrolled: list[Upload] = field(default_factory=list)
    remembered: set[tuple[str, str]] = field(default_factory=set)  # (file, digest) whose path has gone
    removed: list[str] = field(default_factory=list)


def collect(folder: ExamFolder, paths: Sequence[Path]) -> Inbox:
    home, returned = folder.path.resolve(), folder.book.returned
    for path in paths:
        if not path.exists():
            raise GraderError(f"{path}: there is no such file or folder. Check the path.")
        if home.is_relative_to(path.resolve()):
            raise GraderError(f"{path} holds the exam folder itself. Name the folder or zip that has the submissions.")
    given = [str(path.resolve()) for path in paths if not path.resolve().is_relative_to(home / "submissions")]
    inbox, gone = Inbox(enrolled=on_roster(folder)), []
    for origin in dict.fromkeys(["", *returned.origins(), *given]):
        source = Path(origin) if origin else home / "submissions"
        if origin and not source.exists():
            gone.append(origin)
            continue
        parts = () if not origin else (source.name,) if source.is_dir() else (source.parent.name, source.name)
        found = _scan(folder, source, tuple(map(printable, parts)), inbox) if source.exists() else []
        inbox.removed += sorted(returned.replace_attempts(origin, found))
    by_origin = returned.attempts()
    inbox.attempts = list({(a.file, a.digest): a for attempts in by_origin.values() for a in attempts}.values())
    inbox.remembered = {(attempt.file, attempt.digest) for origin in gone for attempt in by_origin[origin]}
    # An instructor may try the grader on the solutions. They must not stay behind as anybody's submission.
    for origin in given:
        if any(Path(origin).is_relative_to(home / own) for own in ("sheets", "solutions", "results", "handout")):
            returned.replace_attempts(origin, [])
    folder.book.commit()
    return inbox


def _scan(folder: ExamFolder, source: Path, root: Parts, inbox: Inbox) -> list[tuple[str, str, Upload | None]]:
    ids, notes = {student.id.casefold(): student.id for student in folder.roster}, Notes()
    files = []
    for entry in walk(source, root, lambda parts: bool(sender(parts, Notes(), ids))):
        if is_note(entry.parts):
            notes.texts[entry.parts] = _note(entry)
        files.append((entry.parts, entry.path, _store(folder, entry)))
    found = []
    for parts, path, digest in files:
        upload = sender(parts, notes, ids)
        # Only the TA puts a file outside every zip and student's folder, so a student cannot supply a grade file.
        if not upload and path and (enrolled := in_grade_file(path)) is not None:
            inbox.enrolled += enrolled
        elif upload or parts not in notes.texts:
            found.append(("/".join(parts), digest, upload))
    return found


def _note(entry: Entry) -> str:
    try:
        return decode(entry.read()[:_MAX_NOTE], entry.parts[-1])[0]
    except (Refused, GraderError):
        return ""


def _store(folder: ExamFolder, entry: Entry) -> str:
    """Returns the file's digest. Each distinct content is parsed once, ever."""
    returned, suffix = folder.book.returned, PurePosixPath(entry.parts[-1]).suffix.lower()
    claims_to_be, digest = suffix in (".ipynb", ".zip"), None
    try:
        if not claims_to_be and suffix not in _MAYBE_NOTEBOOK:
            raise Refused
        content = entry.read()
        digest = hashlib.sha256(content).hexdigest()
        if not returned.has_file(digest):
            returned.save_file(digest, *read_notebook(content))
        return digest
    except Refused as refusal:
        cause = str(refusal) if claims_to_be else f"it is {f'a {suffix} file, ' if suffix else ''}not a notebook"
        digest = hashlib.sha256(f"{digest} {cause}".encode()).hexdigest()
        returned.save_file(digest, Summary(unreadable=cause, is_notebook=claims_to_be), [])
        return digest
