"""A notebook's cells beside what they did in our run."""

import re
from dataclasses import replace

from grader.config.roster import Student
from grader.records.headings import read_heading, without_comment
from grader.records.issue import PREVIEW_MARK, find_watermarks
from grader.records.run import Failure, Output, Outputs
from grader.records.submission import Cell
from grader.scoring.graded import RanCell
from grader.sheets.markdown import as_text

# What is left in the text of a pasted picture, which the cell holds apart.
_PASTED = re.compile(r"!\[[^\[\]]{0,200}\]\((?:attachment:[^()]{0,200})?\)")


def as_it_ran(cells: list[Cell], outputs: Outputs, failures: list[Failure], others: list[Student]) -> list[RanCell]:
    """Leaves out the title and the data previews, and blanks the names of `others`, whose sheets it was made from."""
    words = {form for other in others for word in (other.name, other.id, other.email) for form in (word, as_text(word))}
    alternatives = "|".join(map(re.escape, sorted(filter(None, words), key=len, reverse=True)))
    pattern = re.compile(rf"(?<![A-Za-z0-9])(?:{alternatives})(?![A-Za-z0-9])", re.IGNORECASE) if others else None

    def blank(text: str) -> str:
        return pattern.sub("***", text) if pattern else text

    failed, shown = {failure.cell: failure for failure in failures}, []
    for cell in cells:
        is_sheets_own = not cell.is_code and (PREVIEW_MARK in cell.source or find_watermarks(cell.source))
        if is_sheets_own or not (cell.source.strip() or cell.pictures):
            continue
        heading = None if cell.is_code else read_heading(cell.source)
        source = without_comment(cell.source)
        if cell.pictures:
            source = _PASTED.sub("", source)
        if source != cell.source:
            cell = replace(cell, source=source)
        output, failure = outputs.get(cell.number, Output()), failed.get(cell.number)
        if pattern:
            cell, output = replace(cell, source=blank(cell.source)), replace(output, text=blank(output.text))
            failure = failure and replace(failure, summary=blank(failure.summary), traceback=blank(failure.traceback))
        shown.append(RanCell(cell, output, failure, heading[0] if heading else ""))
    return shown
