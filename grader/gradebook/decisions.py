"""The TA's decisions, as a log that only grows. They are kept apart from runs, so they survive every regrade."""

import json
import sqlite3
from dataclasses import dataclass
from datetime import datetime

from grader.gradebook.tables import Table
from grader.records.grades import Decision, Decisions


@dataclass(frozen=True)
class Entry:
    time: str
    undone: bool
    decision: Decision


class DecisionLog:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.table = Table(database, "decisions")

    def entries(self) -> list[Entry]:
        return [
            Entry(
                row["time"],
                bool(row["undone"]),
                Decision(kind=row["kind"], subject=row["subject"], topic=row["topic"], value=json.loads(row["value"])),
            )
            for row in self.table.rows("id")
        ]

    def standing(self) -> Decisions:
        decisions = [entry.decision for entry in self.entries() if not entry.undone]
        return {(decision.kind, decision.subject, decision.topic): decision.value for decision in decisions}

    def add(self, decisions: list[Decision]) -> None:
        """One action is one batch, and is undone as one."""
        query = "SELECT coalesce(max(id), 0), coalesce(max(batch), 0) FROM decisions"
        last_id, last_batch = self.table.db.execute(query).fetchone()
        time = datetime.now().astimezone().isoformat(" ", "seconds")
        for id_, decision in enumerate(decisions, last_id + 1):
            self.table.put(
                id=id_,
                batch=last_batch + 1,
                time=time,
                undone=0,
                kind=decision.kind,
                subject=decision.subject,
                topic=decision.topic,
                value=json.dumps(decision.value),
            )

    def undo(self) -> int:
        """Take back the last action. Returns how many decisions it held."""
        standing = list(self.table.rows("id", undone=0))
        last = [row for row in standing if row["batch"] == standing[-1]["batch"]]
        for row in last:
            self.table.put(**row | {"undone": 1})
        return len(last)
