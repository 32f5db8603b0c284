"""The parser as the gradebook calls it."""

from grader.intake.notebook import read_notebook
from grader.intake.walk import Refused
from grader.records.submission import Cell, Summary


def parse(content: bytes) -> tuple[Summary, list[Cell]]:
    try:
        return read_notebook(content)
    except Refused as refusal:
        return Summary(unreadable=str(refusal)), []
