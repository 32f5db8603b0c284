"""`grader review`: the TA's local web page."""

import threading
from collections.abc import Callable
from pathlib import Path

from grader.files import AnyPath
from grader.folder import ExamFolder, open_folder
from grader.gradebook.decisions import Entry
from grader.grading.inbox import Inbox
from grader.grading.results import ran_cells
from grader.grading.runs import RunOptions
from grader.grading.update import bring_up_to_date
from grader.records.grades import Decision
from grader.scoring.graded import GradedClass, RanCell
from grader.web.server import ReviewServer


def review(directory: AnyPath, port: int = 0, sandbox: bool = True) -> ReviewServer:
    """Start serving in the background. The result has `url`, `wait()` and `close()`, and is a context manager."""
    return ReviewServer(FolderBackend(Path(directory), RunOptions(sandbox=sandbox)), port)


class FolderBackend:
    """Holds the folder's lock only while it works, so that `grade` and `export` can run beside the page."""

    def __init__(self, path: Path, options: RunOptions) -> None:
        self.path, self.options, self._lock = path, options, threading.RLock()
        self._state: tuple[GradedClass, Inbox] | None = None
        self._seen: list[int] = []
        self.entries: list[Entry] = []
        self._change(lambda folder: None)

    def graded(self) -> GradedClass:
        with self._lock:
            if self._modified() != self._seen:
                self._change(lambda folder: None)
            assert self._state
            return self._state[0]

    def cells(self, student: str) -> list[RanCell]:
        with self._lock:
            graded = self.graded()
            with open_folder(self.path) as folder:
                return ran_cells(folder, graded, graded.works[student])

    def decide(self, decisions: list[Decision]) -> None:
        self._change(lambda folder: folder.book.decisions.add(decisions))

    def undo(self) -> None:
        self._change(lambda folder: folder.book.decisions.undo())

    def _change(self, act: Callable[[ExamFolder], object]) -> None:
        with self._lock:
            before = self._state if self._modified() == self._seen else None
            with open_folder(self.path) as folder:
                act(folder)
                folder.book.commit()
                self.wording, self.entries = folder.wording, folder.book.decisions.entries()
                self._state = bring_up_to_date(folder, self.options, before=before)
            self._seen = self._modified()

    def _modified(self) -> list[int]:
        paths = [self.path / name for name in ("exam.toml", "submissions", "private/gradebook.sqlite")]
        return [path.stat().st_mtime_ns for path in [*paths, *sorted(self.path.glob("roster.*"))] if path.exists()]
