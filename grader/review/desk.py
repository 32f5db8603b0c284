"""What the page needs from an exam folder."""

from typing import Protocol

from grader.config.wording import Wording
from grader.gradebook.decisions import Entry
from grader.model.grades import Decision
from grader.scoring.marked import Marked, RanCell


class Desk(Protocol):
    wording: Wording
    entries: list[Entry]

    def marked(self) -> Marked: ...

    def cells(self, student: str) -> list[RanCell]: ...

    def decide(self, decisions: list[Decision]) -> None:
        """Record one action, and bring results/ up to date."""

    def undo(self) -> None: ...
