"""Where a TA's action is saved first, so that marking goes on while a command has the gradebook.

Every review page on the folder writes here, one at a time, and reads the others' actions from here. Whoever opens the
gradebook next copies in what it lacks. Nothing is deleted, so a gradebook restored from a backup gets its marks again.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from grader.errors import GraderError
from grader.gradebook.integrity import is_machine_fault, version_of
from grader.gradebook.tables import Damaged, Row, Table, connect
from grader.records.decisions import Decision
from grader.records.history import Action

JOURNAL_FORMAT = 1

_TABLE = """CREATE TABLE IF NOT EXISTS decisions (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, time TEXT NOT NULL, author TEXT NOT NULL, verb TEXT NOT NULL,
    target TEXT NOT NULL, decisions TEXT NOT NULL, checksum INTEGER
)"""


class ActionTable:
    """The journal and the gradebook each have one."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.table = Table(database, "decisions")

    def action_keys(self) -> list[str]:
        return [key for (key,) in self.table.db.execute("SELECT key FROM decisions ORDER BY id")]

    def get(self, key: str) -> Action:
        return _action(self.table.get(key=key))

    def all(self) -> list[Action]:
        return [_action(row) for row in self.table.rows("id")]

    def after(self, key: str) -> list[Action]:
        """All of them, if none has this key."""
        query = "SELECT key FROM decisions WHERE id > coalesce((SELECT id FROM decisions WHERE key = ?), 0) ORDER BY id"
        return [self.get(later) for (later,) in self.table.db.execute(query, (key,)).fetchall()]

    def add(self, action: Action) -> None:
        (last,) = self.table.db.execute("SELECT coalesce(max(id), 0) FROM decisions").fetchone()
        self.table.put(
            id=last + 1,
            key=action.key,
            time=action.time,
            author=action.author,
            verb=action.verb,
            target=action.target,
            decisions=json.dumps([[*decision.slot, decision.value] for decision in action.decisions]),
        )


class Journal:
    def __init__(self, private: Path) -> None:
        self.path = private / "journal.sqlite"

    @contextmanager
    def open(self, writing: bool = False) -> Iterator[ActionTable]:
        """A writer has the journal to itself, and what it added is on the disk when the block ends."""
        try:
            if not self.path.exists():
                self.path.touch(mode=0o600)
            with closing(connect(self.path)) as database, database:
                version = version_of(database)
                if version > JOURNAL_FORMAT:
                    raise GraderError(f"{self.path} was written by a newer mle-grader. Upgrade to open it.")
                if version < JOURNAL_FORMAT:
                    database.executescript(f"{_TABLE}; PRAGMA user_version = {JOURNAL_FORMAT}")
                database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                yield ActionTable(database)
        except (Damaged, sqlite3.Error, OSError) as error:
            if isinstance(error, OSError) or is_machine_fault(error):
                raise GraderError(f"{self.path}: {error}. Is the disk full or read-only? Try again.") from error
            raise GraderError(
                f"{self.path} is damaged: {error}. Move it away and try again. The gradebook has its own copy of all "
                "but the newest marks, so check the end of the log in `grader review`."
            ) from error


def _action(row: Row) -> Action:
    decisions = tuple(Decision(*stored) for stored in json.loads(row["decisions"]))
    return Action(row["author"], row["verb"], decisions, row["target"], row["key"], row["time"])
