"""The TA's decisions, as a log that only grows. They are kept apart from runs, so they survive every regrade."""

import sqlite3
from dataclasses import dataclass
from datetime import datetime

from grader.records.codec import dump, load
from grader.records.grades import Decision, Decisions


@dataclass(frozen=True)
class Entry:
    time: str
    undone: bool
    decision: Decision


class DecisionLog:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.db = database

    def entries(self) -> list[Entry]:
        rows = self.db.execute("SELECT time, undone, record FROM decisions ORDER BY id")
        return [Entry(time, bool(undone), load(record, Decision)) for time, undone, record in rows]

    def standing(self) -> Decisions:
        decisions = [entry.decision for entry in self.entries() if not entry.undone]
        return {(decision.kind, decision.subject, decision.topic): decision.value for decision in decisions}

    def add(self, decisions: list[Decision]) -> None:
        (batch,) = self.db.execute("SELECT coalesce(max(batch), 0) + 1 FROM decisions").fetchone()
        time = datetime.now().astimezone().isoformat(" ", "seconds")
        rows = [(batch, time, dump(decision)) for decision in decisions]
        self.db.executemany("INSERT INTO decisions (batch, time, record) VALUES (?, ?, ?)", rows)

    def undo(self) -> int:
        """Take back the last action. Returns how many decisions it held."""
        query = "UPDATE decisions SET undone = 1 WHERE batch = (SELECT max(batch) FROM decisions WHERE NOT undone)"
        return self.db.execute(query).rowcount
