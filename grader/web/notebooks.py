"""Reads files for the pages, and sets two of them side by side."""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import zip_longest

from grader.gradebook.reader import read_returned
from grader.grading.results import ran_cells
from grader.intake.parser import parse
from grader.intake.walk import Refused, walk
from grader.records.issue import PREVIEW_MARK
from grader.records.run import Output
from grader.records.submission import Attempt
from grader.scoring.graded import GradedWork, RanCell
from grader.web.view import View

log = logging.getLogger(__name__)

MAX_COMPARED = 3000  # lines of each file
MAX_TEXT = 200_000  # bytes that are shown of a file that is no notebook

_OUR_COMMENT = re.compile(r"\s?<!-- mle-grader[^<>]*-->")


@dataclass(frozen=True)
class Stretch:
    """Lines of two files, in step. None is a line that only the other has."""

    is_same: bool
    rows: list[tuple[str | None, str | None]]


def as_it_ran(view: View, work: GradedWork) -> list[RanCell]:
    with read_returned(view.scored.private, parse) as returned:
        return ran_cells(returned, view.graded, work)


def written_answer(view: View, work: GradedWork, part: str) -> tuple[str, list[RanCell]]:
    """What was given as `text=`, and the cells under the part's heading with what they showed in our run."""
    chosen = work.claim.chosen
    numbers = chosen.summary.written.get(part) if chosen and work.run_id else None
    if not numbers:
        return work.grade.questions[part].answer.get("text", ""), []
    with read_returned(view.scored.private, parse) as returned:
        run = returned.run(work.run_id or "")
        cells = [ran for ran in ran_cells(returned, view.graded, work) if ran.cell.number in numbers]
    given = run.answers[part].values.get("text") if run and part in run.answers else None
    return given if isinstance(given, str) else "", cells


def as_saved(view: View, attempt: Attempt) -> list[RanCell]:
    """With the title, which may show whose the file is."""
    with read_returned(view.scored.private, parse) as returned:
        cells = returned.cells(attempt.digest)
    shown = [
        replace(cell, source=_OUR_COMMENT.sub("", cell.source)) for cell in cells if PREVIEW_MARK not in cell.source
    ]
    return [RanCell(cell, Output(), None) for cell in shown if cell.source.strip() or cell.pictures]


def original(view: View, attempt: Attempt) -> bytes | None:
    """The gradebook keeps only notebooks, so any other file is read from where it came."""
    home = view.graded.exam.folder
    with read_returned(view.scored.private, parse) as returned:
        if returned.files.files.get(digest=attempt.digest)["kept"] != "nothing":
            return returned.files.content(attempt.digest)
        sources = {home / origin.path: tuple(origin.label.split("/")) for origin in returned.origins()}
    for source, root in ({home / "submissions": ()} | sources).items():
        with suppress(Refused, OSError):
            for entry in walk(source, root, lambda parts: False):
                if "/".join(entry.parts) == attempt.file:
                    return entry.read()
    log.info("%s is no longer where it was found, or cannot be read", attempt.file)
    return None


def as_text(content: bytes | None) -> str:
    """Empty for a PDF, a picture and the like."""
    if not content or content.startswith(b"%PDF") or b"\0" in content[:MAX_TEXT]:
        return ""
    return content[:MAX_TEXT].decode(errors="replace")


def lines_of(view: View, attempt: Attempt) -> list[str]:
    if attempt.summary.unreadable:
        return as_text(original(view, attempt)).splitlines()
    return [line for ran in as_saved(view, attempt) for line in [*ran.cell.source.splitlines(), ""]]


def side_by_side(left: list[str], right: list[str]) -> list[Stretch]:
    changes = SequenceMatcher(None, left[:MAX_COMPARED], right[:MAX_COMPARED]).get_opcodes()
    return [Stretch(change == "equal", list(zip_longest(left[a:b], right[c:d]))) for change, a, b, c, d in changes]
