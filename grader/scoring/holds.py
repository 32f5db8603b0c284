"""Finds why a part may have lost points through no fault of the student's, and says so to the TA."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

from grader.records.grades import HoldReason
from grader.records.repair import Finding
from grader.records.run import Failure, Run
from grader.records.submission import Cell, Summary
from grader.scoring.dependence import Dependence, is_idle_code
from grader.scoring.statements import answers_in_text, runs_as_python

_OUR_FAILURES: dict[str, tuple[HoldReason, str]] = {
    "package": ("missing_package", "Install the package beside the grader and grade again, or mark the answer."),
    "interface": ("library_version", "It may run with another version of the library."),
    "sandbox": ("sandbox", "It may run outside the sandbox."),
}
_LIMITS = {
    "time": "passed the time limit",
    "sleep": "waited or slept for too long",
    "memory": "passed the memory limit",
    "output": "printed too much",
    "disk": "wrote too much to disk",
    "threads": "started too many threads",
    "crash": "crashed Python",
}
_KERAS_2 = re.compile(
    r"Keras 3|keras\S*' has no attribute|No module named '(?:tensorflow\.)?keras\.|cannot import name .* from '\S*keras"
    r"|'(?:SGD|Adam\w*|Ada\w+|Nadam|RMSprop|Ftrl)' object has no attribute|not recognized: \{'(?:lr|decay)'"
)
# Colours, addresses, paths, and the suggestion that a traceback adds from Python 3.12.
_INCIDENTAL = re.compile(r"\x1b\[[\d;]*m|0x[0-9a-fA-F]+|\([^()]*\.py(?:, line \d+)?\)|\. Did you (?:mean|forget).*")
_COMPARED = 200  # characters of an error's message


@dataclass(frozen=True)
class Doubt:
    reason: HoldReason
    detail: str


class Evidence:
    """A notebook and our run of it. Its cells are fetched and analysed only once a part has lost points."""

    def __init__(
        self, summary: Summary, run: Run, cells: Callable[[], list[Cell]], parts: Collection[str], prompts: str
    ) -> None:
        """`prompts` is the instructor's own text, in which an `exam.answer` is only an example."""
        self.summary, self.run = summary, run
        self.findings: dict[str, Finding] = {}  # by part: what running edits of its code has shown
        self._fetch_cells, self._parts, self._prompts = cells, parts, prompts

    def doubts(self, part: str) -> list[Doubt]:
        """Those that only a mark can settle come first."""
        if not self.run.finished and part in self._dependence.attempted():
            return [Doubt("unfinished", "the notebook passed its overall limits, so the rest of it was not run.")]
        return [doubt for doubt, parts in [*self._failed_cells, *self._idle_cells] if part in parts]

    def rests_on_compiled_code(self, part: str) -> bool:
        # A run stored by the first release does not say which cells were compiled.
        return part in self._compiled_parts if self.run.compiled_cells else self.run.compiled

    def written_cells(self, part: str) -> list[Cell]:
        return [self._cells[number - 1] for number in self.summary.written.get(part, [])]

    def versions(self) -> str:
        """The student's libraries beside ours."""
        theirs, ours = self.summary.versions, self.run.versions
        if theirs:
            pairs = (f"{name} {version} (ours {ours.get(name, 'unknown')})" for name, version in theirs.items())
            return f"The student's versions: {', '.join(pairs)}."
        listed = ", ".join(f"{name} {version}" for name, version in ours.items())
        return "The file records no library versions." + (f" Ours: {listed}." if listed else "")

    @cached_property
    def _cells(self) -> list[Cell]:
        return self._fetch_cells()

    @cached_property
    def _dependence(self) -> Dependence:
        return Dependence(self._cells, self.run.failures, self._parts)

    @cached_property
    def _compiled_parts(self) -> set[str]:
        return self._dependence.on_compiled(self.run.compiled_cells)

    @cached_property
    def _failed_cells(self) -> list[tuple[Doubt, set[str]]]:
        failures = sorted(self.run.failures, key=lambda failure: failure.cause != "exception")
        doubts = [(self._doubt(failure), failure) for failure in failures]
        return [(doubt, self._dependence.on_failure(failure)) for doubt, failure in doubts if doubt]

    @cached_property
    def _idle_cells(self) -> list[tuple[Doubt, set[str]]]:
        found = []
        for cell in self._cells:
            if runs_as_python(cell):
                continue
            parts = {part for part, call in answers_in_text(cell.source) if call not in self._prompts}
            if is_idle_code(cell):
                parts |= self._dependence.on_idle(cell.number)
            if parts:
                what = "starts with a cell magic" if cell.is_code else "is not a code cell"
                detail = f"cell {cell.number} holds the answer or work for it, but {what}, so it does not run."
                found.append((Doubt("not_run", detail), parts))
        return found

    def _doubt(self, failure: Failure) -> Doubt | None:
        if failure.cause != "exception":
            what = _LIMITS.get(failure.cause, "was stopped")
            return Doubt("limit", f"cell {failure.cell}, which the answer depends on, {what}.")
        cause = "package" if failure.missing_package else failure.may_be_ours
        if not cause or self._failed_for_the_student_too(failure):
            return None
        reason, advice = _OUR_FAILURES[cause]
        if is_keras_2(failure):
            advice = "This looks like code for Keras 2, and the grader has Keras 3."
        error = " ".join(failure.summary.split())[:300].rstrip(".")
        return Doubt(reason, f"cell {failure.cell}, which the answer depends on, failed with {error}. {advice}")

    def _failed_for_the_student_too(self, failure: Failure) -> bool:
        name, _, message = failure.summary.partition(":")
        ours = failure.cell, failure.exception or name.rpartition(".")[2], _gist(message)
        return any((saved.cell, saved.name, _gist(saved.message)) == ours for saved in self.summary.errors)


def is_keras_2(failure: Failure) -> bool:
    return bool(_KERAS_2.search(failure.summary))


def _gist(message: str) -> str:
    """An error's message, less what differs between two machines that fail alike."""
    message = _INCIDENTAL.sub("", message[:2000])
    return " ".join(message.split())[:_COMPARED]
