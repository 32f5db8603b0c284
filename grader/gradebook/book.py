"""Opens the gradebook, for one command at a time."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import filelock

from grader.errors import GraderError
from grader.gradebook.decisions import DecisionLog
from grader.gradebook.facts import Facts
from grader.gradebook.issued import IssuedTables
from grader.gradebook.returned import ReturnedTables

SCHEMA_VERSION = 1


class Gradebook:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.facts = Facts(database)
        self.issued = IssuedTables(database)
        self.returned = ReturnedTables(database)
        self.decisions = DecisionLog(database)
        self.commit = database.commit


@contextmanager
def open_gradebook(private: Path) -> Iterator[Gradebook]:
    """What has not been committed when an exception leaves the block is rolled back."""
    path = private / "gradebook.sqlite"
    lock = filelock.FileLock(private / "lock", blocking=False)
    try:
        with lock:
            if not path.exists():
                path.touch(mode=0o600)
            with closing(sqlite3.connect(path)) as database, database:
                _prepare(database, path)
                yield Gradebook(database)
    except filelock.Timeout:
        raise GraderError(
            f"{private.parent} is locked: another grader command is running there. Wait for it."
        ) from None
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")):
            cure = "Is the disk full or read-only? Free some space and run the command again; nothing is lost."
        elif name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            cure = "Restore the file from a backup."
        else:
            raise
        raise GraderError(f"{path}: {error}. {cure}") from error


def _prepare(database: sqlite3.Connection, path: Path) -> None:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > SCHEMA_VERSION:
        raise GraderError(f"{path} was written by a newer mle-grader. Upgrade to open it.")
    if version == 0:
        schema = Path(__file__).with_name("schema.sql").read_text()
        database.executescript(
            f"PRAGMA page_size = 16384; BEGIN; {schema} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;"
        )
