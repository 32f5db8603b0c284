"""Holds the graded class for any number of request threads, and saves their decisions.

A request only reads the latest view and adds to the journal. All that needs the gradebook, or runs a notebook, is left
to the refresher's thread.
"""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from grader.gradebook.journal import ActionTable, Journal
from grader.grading.runs import RunOptions
from grader.records.history import Action
from grader.scoring.graded import GradedClass
from grader.web.refresher import Refresher
from grader.web.view import View


class Backend:
    def __init__(self, path: Path, options: RunOptions) -> None:
        """Brings the folder up to date before it returns."""
        self.revision = 0  # rises with each new view, so that an open page can tell
        self.last_action = 0.0  # by time.monotonic
        self._journal, self._lock = Journal(path / "private"), threading.Lock()
        self._read_up_to = ""  # the key of the journal's last action that the view has
        self._unwritten: set[str] | None = (
            None  # students whose feedback is out of date; None if all of results/ is current
        )
        self.last_view: View
        self.refresher = Refresher(self, path, options)
        self.refresher.start()

    def view(self) -> View:
        """With what other review pages on this folder have saved."""
        with self._lock, self._journal.open() as journal:
            self._read(journal)
            return self.last_view

    def graded(self) -> GradedClass:
        return self.view().graded

    def act(self, make: Callable[[View], Action | None]) -> tuple[View, Action | None]:
        """Nobody else can save between `make`, which gets the latest view, and the saving of its action."""
        with self._lock:
            with self._journal.open(writing=True) as journal:
                self._read(journal)
                if action := make(self.last_view):
                    journal.add(action)
            if action:
                self._apply([action])
                self.last_action = time.monotonic()
            return self.last_view, action

    def close(self) -> None:
        self.refresher.stop()

    def publish(self, view: View) -> None:
        """The refresher's new view gets whatever was saved while it was being made."""
        with self._lock, self._journal.open() as journal:
            later = [journal.get(key) for key in journal.action_keys() if key not in view.history.actions]
            self.last_view, self._read_up_to = view, "".join(journal.action_keys()[-1:])
            self.revision += 1
            if later:
                self._apply(later)

    @property
    def has_unwritten(self) -> bool:
        return self._unwritten is not None

    def take_unwritten(self) -> tuple[View, set[str]]:
        """The view for results/, and the students whom decisions have touched since the last call."""
        with self._lock, self._journal.open() as journal:
            self._read(journal)
            students, self._unwritten = self._unwritten or set(), None
            return self.last_view, students

    def _read(self, journal: ActionTable) -> None:
        if actions := journal.after(self._read_up_to):
            self._apply(actions)

    def _apply(self, actions: list[Action]) -> None:
        self.last_view, touched = self.last_view.after(actions)
        self._read_up_to, self._unwritten = actions[-1].key, touched | (self._unwritten or set())
        self.revision += 1
