"""What the page needs from an exam folder."""

from typing import Protocol

from grader.gradebook.decisions import Entry
from grader.records.grades import Decision
from grader.scoring.graded import GradedClass, RanCell
from grader.wording import Wording


class Backend(Protocol):
    wording: Wording
    entries: list[Entry]

    def graded(self) -> GradedClass: ...

    def cells(self, student: str) -> list[RanCell]: ...

    def decide(self, decisions: list[Decision]) -> None:
        """Record one action, and bring results/ up to date."""

    def undo(self) -> None: ...
