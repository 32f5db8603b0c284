"""The TAs' decisions. They are kept apart from runs, so they survive every regrade."""

import sqlite3

from grader.gradebook.journal import ActionTable, Journal
from grader.records.decisions import Decisions
from grader.records.history import History


class DecisionLog:
    def __init__(self, database: sqlite3.Connection, journal: Journal) -> None:
        self._actions, self._journal = ActionTable(database), journal
        self._history: History | None = None

    def catch_up(self) -> None:
        """Copy in what review pages have saved since the last time."""
        if not self._journal.path.exists():
            return
        known = set(self._actions.action_keys())
        with self._journal.open() as journal:
            new = [journal.get(key) for key in journal.action_keys() if key not in known]
        for action in new:
            self._actions.add(action)
        if new and self._history:
            self._history = self._history.after(new)

    def history(self) -> History:
        if not self._history:
            self._history = History().after(self._actions.all())
        return self._history

    def standing(self) -> Decisions:
        return self.history().standing.stored
