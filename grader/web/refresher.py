"""The review page's background work: grades new files, follows exam.toml, and keeps results/ up to date."""

import logging
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from grader.config.roster import SUFFIXES
from grader.errors import GraderError
from grader.folder import ExamFolder, open_folder
from grader.gradebook.turns import Busy, last_command
from grader.grading.results import write_results
from grader.grading.runs import RunOptions
from grader.grading.update import score_class
from grader.scoring.graded import GradedClass
from grader.scoring.totals import with_totals
from grader.web.view import Scored, View

if TYPE_CHECKING:
    from grader.web.backend import Backend

log = logging.getLogger(__name__)

State = Literal["idle", "grading", "locked", "failed"]
Stamp = list[tuple[str, int, int]]  # each file's path, size and time

_READ = (".toml", ".py", *SUFFIXES)  # beside exam.toml: key functions, the roster and real data

# In seconds.
_TICK = 0.1
_LOOK_EVERY = 1.0  # at the folder's files
_RETRY_AFTER = 30.0  # a failure, if no file has changed
_LONGEST_UNWRITTEN = 60.0
_CLOSING = 20.0


class Refresher:
    def __init__(self, backend: "Backend", path: Path, options: RunOptions) -> None:
        self.backend, self.path, self.options = backend, path, options
        self.state: State = "idle"
        self.failure = ""
        self._stopping, self._is_asked = threading.Event(), threading.Event()
        self._working = threading.Lock()
        self._thread = threading.Thread(target=self._run, name="refresher", daemon=True)
        self._scored_from: Stamp = []
        self._glimpsed: Stamp = []
        self._written: GradedClass | None = None  # what results/ holds, where we know
        self._looked_at = self._failed_at = self._written_at = self._writing_took = 0.0

    def start(self) -> None:
        while True:
            try:
                self._work()
                break
            except Busy:
                if self.state != "locked":
                    log.warning("Waiting for another grader command to finish in %s.", self.path)
                self.state = "locked"
                time.sleep(_LOOK_EVERY)
        self._thread.start()

    def refresh(self) -> None:
        """Ask for the folder to be read again now. This returns at once."""
        self._is_asked.set()

    def settle(self) -> None:
        """Do in this thread whatever is due, so that the view and results/ are current. Not for a request."""
        with self._working:
            if self._must_score(self._stamp()) or self.backend.has_unwritten:
                self._try()

    def stop(self) -> None:
        """What cannot be finished now is safe in the journal, and the next command takes it up."""
        if self._stopping.is_set():
            return
        deadline = threading.Timer(_CLOSING, self._stopping.set)
        deadline.daemon = True
        deadline.start()
        try:
            with self._working:
                if self.backend.has_unwritten:
                    self._try()
        finally:
            deadline.cancel()
            self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping.wait(_TICK):
            with self._working:
                if self._is_due():
                    self._try()

    def _is_due(self) -> bool:
        now = time.monotonic()
        may_try = self.state != "failed" or now - self._failed_at > _RETRY_AFTER
        if now - self._looked_at > _LOOK_EVERY:
            before, self._glimpsed, self._looked_at = self._glimpsed, self._stamp(), now
            # A download that is still being copied in would be read as a damaged one.
            if before != self._glimpsed:
                self._failed_at = 0.0
            elif may_try and (self._glimpsed != self._scored_from or self.state != "idle"):
                return True
        if not may_try or self.state == "locked":
            return False
        # Writing a large class's results competes with requests, so it waits for a pause in the marking.
        is_quiet = now - self.backend.last_action > 4 * self._writing_took
        is_overdue = now - self._written_at > _LONGEST_UNWRITTEN
        return self._is_asked.is_set() or (self.backend.has_unwritten and (is_quiet or is_overdue))

    def _try(self) -> None:
        try:
            self._work()
        except Busy:
            self.state = "locked"
        except Exception as error:
            is_expected = isinstance(error, GraderError | OSError)
            log.log(logging.INFO if is_expected else logging.ERROR, "Could not refresh", exc_info=True)
            self.state, self.failure, self._failed_at = "failed", str(error) or repr(error), time.monotonic()

    def _work(self) -> None:
        began = time.monotonic()
        with open_folder(self.path, background=self._stopping) as folder:
            stamp = self._stamp()
            if has_scored := self._must_score(stamp):
                self._score(folder, stamp)
            self.state = "idle"
            self._write(folder)
        self._written_at = time.monotonic()
        if not has_scored:
            self._writing_took = self._written_at - began

    def _must_score(self, stamp: Stamp) -> bool:
        return stamp != self._scored_from or self._is_asked.is_set() or bool(self.backend.view().pending)

    def _score(self, folder: ExamFolder, stamp: Stamp) -> None:
        # A command may have written other results, and the exam's own files can change anyone's feedback.
        if self._outside_submissions(stamp) != self._outside_submissions(self._scored_from):
            self._written = None
        self._is_asked.clear()
        self.state, self._scored_from = "grading", []
        history = folder.book.decisions.history()
        automatic, inbox = score_class(folder, self.options)
        scored = Scored(automatic, inbox.attempts, history.standing.stored, folder.wording)
        self.backend.publish(View(scored, with_totals(automatic, history.standing), history))
        self._scored_from = stamp

    def _write(self, folder: ExamFolder) -> None:
        view, touched = self.backend.take_unwritten()
        before, self._written = self._written, None
        write_results(folder, view.graded, before, touched)
        folder.book.decisions.catch_up()
        self._written = view.graded
        if view.pending:
            self.refresh()

    def _stamp(self) -> Stamp:
        """Of all that grades are made from."""
        paths = [
            str(path)
            for path in self.path.glob("*.*")
            if path.suffix.lower() in _READ and not path.name.startswith(".")
        ]
        for name in ("problems", "templates", "submissions"):
            for parent, _, files in os.walk(self.path / name):
                paths += [os.path.join(parent, file) for file in files if not file.endswith(".pyc")]
        stamp = [("", 0, last_command(self.path / "private"))]
        for path in sorted(paths):
            with suppress(OSError):  # it has just gone, or is a broken link
                stat = os.stat(path)
                stamp.append((path, stat.st_size, stat.st_mtime_ns))
        return stamp

    def _outside_submissions(self, stamp: Stamp) -> Stamp:
        submissions = f"{self.path / 'submissions'}{os.sep}"
        return [entry for entry in stamp if not entry[0].startswith(submissions)]
