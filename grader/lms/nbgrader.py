"""nbgrader's submitted/<student>/<assignment>/ folders."""

from grader.lms.interface import Notes, Parts, timed
from grader.records.submission import Upload

NAME = "nbgrader"


def is_note(parts: Parts) -> bool:
    return parts[-1] == "timestamp.txt"


def upload(parts: Parts, depth: int, notes: Notes) -> Upload | None:
    if not depth or parts[depth - 1] != "submitted" or len(parts) < depth + 3:
        return None
    stamp = notes.texts.get((*parts[: depth + 2], "timestamp.txt"), "").strip()
    return timed(Upload(NAME, parts[depth], aliases=[parts[depth]]), stamp)
