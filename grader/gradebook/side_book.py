"""A gradebook for checking one upload, which takes no turn and so never waits for a command.

It reads what was issued from the real one. Files that are put into it are forgotten. Runs go to the real cache, so
that grading the class does not make them again.
"""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from grader.gradebook.book import FILE_NAME, Gradebook
from grader.gradebook.cache import Cache
from grader.gradebook.facts import Facts
from grader.gradebook.files import Parser
from grader.gradebook.integrity import LastSeen
from grader.gradebook.issued import IssuedTables
from grader.gradebook.returned import ReturnedTables
from grader.gradebook.tables import Damaged, connect
from grader.records.history import History

log = logging.getLogger(__name__)


class SharedCache(Cache):
    """Leaves checking and rebuilding the file to commands. What cannot be written, as on a full disk, is in memory."""

    def __init__(self, private: Path) -> None:
        self.path = private / "cache.sqlite"
        self.seen, self.changed = LastSeen(self.path), False
        self._own: dict[tuple[str, str, str], bytes] = {}
        self._unwritable = False

    def get(self, kind: str, id_: str, made_by: str = "") -> bytes | None:
        if (kind, id_, made_by) in self._own:
            return self._own[kind, id_, made_by]
        try:
            with self._connected():
                row = self.table.find(kind=kind, id=id_, made_by=made_by)
        except (Damaged, sqlite3.Error, OSError) as error:
            log.info("%s could not be read: %s", self.path, error)
            return None
        return row["value"] if row else None

    def put(self, kind: str, id_: str, value: str, made_by: str = "") -> None:
        self._own[kind, id_, made_by] = stored = value.encode()
        # After one failure nothing more is written, so that no run is kept without its outputs.
        if self._unwritable:
            return
        try:
            with self._connected():
                self.db.execute("PRAGMA synchronous = OFF")
                self.table.put(kind=kind, id=id_, made_by=made_by, value=stored)
        except (sqlite3.Error, OSError) as error:
            log.info("%s could not be written: %s", self.path, error)
            self._unwritable = True

    @contextmanager
    def _connected(self) -> Iterator[None]:
        self._connect()
        with closing(self.db):
            yield


class _NoDecisions:
    def history(self) -> History:
        return History()


class SideBook(Gradebook):
    def __init__(self, database: sqlite3.Connection, cache: Cache, parser: Parser) -> None:
        # A temporary table hides the real one of the same name, and can be written though the file cannot.
        database.execute("PRAGMA temp_store = MEMORY")
        for table in ("facts", "files", "contents"):
            (definition,) = database.execute("SELECT sql FROM sqlite_master WHERE name = ?", (table,)).fetchall()[0]
            database.execute(definition.replace("CREATE TABLE", "CREATE TEMP TABLE", 1))
        database.execute("INSERT INTO temp.facts SELECT * FROM main.facts")
        self.facts = Facts(database)
        self.issued = IssuedTables(database, cache)
        self.returned = ReturnedTables(database, cache, parser)
        self.decisions = _NoDecisions()  # type: ignore[assignment]
        self.give_way = lambda: None

    def commit(self) -> None:
        """There is nothing to keep."""


@contextmanager
def side_book(private: Path, parser: Parser) -> Iterator[SideBook]:
    with closing(connect(private / FILE_NAME, read_only=True)) as database:
        database.isolation_level = None  # an open transaction would keep a command from saving
        yield SideBook(database, SharedCache(private), parser)
