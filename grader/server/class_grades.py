"""The graded class, as `grader review` keeps it. It is loaded once staff or released feedback need it."""

import logging
import threading
import time
from pathlib import Path

from grader.errors import GraderError
from grader.grading.runs import RunOptions
from grader.reports.feedback import feedback
from grader.scoring.graded import GradedWork
from grader.server.checker import Checker
from grader.server.hand_ins import HandIns
from grader.web.backend import Backend
from grader.web.notebooks import as_it_ran

log = logging.getLogger(__name__)

_LONGEST_BEHIND = 60.0  # seconds for which checks of new uploads go before grading the class again
_RETRY_AFTER = 5.0


class ClassGrades:
    def __init__(self, path: Path, options: RunOptions, hand_ins: HandIns, checker: Checker) -> None:
        self.backend: Backend | None = None
        self.failure = ""
        self._path, self._options, self._hand_ins, self._checker = path, options, hand_ins, checker
        self._lock, self._loader = threading.Lock(), threading.Thread()
        self._pages: dict[str, tuple[GradedWork, str]] = {}
        self._changes, self._asked_at = 0, -_RETRY_AFTER

    def current(self, wait: float = 0.0) -> Backend | None:
        """None while it loads. New uploads and requests reach it soon after this call."""
        with self._lock:
            since = time.monotonic() - self._asked_at
            if not self.backend and not self._loader.is_alive() and since > _RETRY_AFTER:
                self._note_asked()
                self._loader = threading.Thread(target=self._load, name="loader", daemon=True)
                self._loader.start()
            is_behind = self._changes != self._hand_ins.changes
            if self.backend and is_behind and (self._checker.is_idle or since > _LONGEST_BEHIND):
                self._note_asked()
                self.backend.refresher.refresh()
        if not self.backend and self._loader.is_alive():
            self._loader.join(wait)
        return self.backend

    def feedback_page(self, work: GradedWork) -> str:
        """Not read from results/, which may be behind, or hold the solutions that an instructor has just tried."""
        assert self.backend
        drawn_from, page = self._pages.get(work.student.id, (None, ""))
        if drawn_from is not work:
            view = self.backend.view()
            page = feedback(view.scored.wording, view.graded.grades.title, work, as_it_ran(view, work))["html"]
            self._pages[work.student.id] = work, page
        return page

    def close(self) -> None:
        if self.backend:
            self.backend.close()

    def _note_asked(self) -> None:
        self._changes, self._asked_at = self._hand_ins.changes, time.monotonic()

    def _load(self) -> None:
        try:
            self.backend = Backend(self._path, self._options)
        except Exception as error:
            log.warning("The class could not be graded: %s", error, exc_info=not isinstance(error, GraderError))
            self.failure = str(error)
