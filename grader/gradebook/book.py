"""Opens the gradebook, for one command at a time."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Event

from grader.errors import GraderError
from grader.gradebook.backups import Backups
from grader.gradebook.cache import Cache
from grader.gradebook.decisions import DecisionLog
from grader.gradebook.facts import Facts
from grader.gradebook.files import Parser
from grader.gradebook.integrity import LastSeen, check, is_machine_fault, read_tally, update_tally, version_of
from grader.gradebook.issued import IssuedTables
from grader.gradebook.journal import Journal
from grader.gradebook.migrations import MIGRATIONS, migrate
from grader.gradebook.returned import ReturnedTables
from grader.gradebook.tables import Damaged, connect
from grader.gradebook.turns import Turn

FILE_NAME = "gradebook.sqlite"

_PAGES_IN_MEMORY = 4096  # of 16 KB each


class Gradebook:
    def __init__(self, database: sqlite3.Connection, cache: Cache, parser: Parser | None, turn: Turn) -> None:
        self.facts = Facts(database)
        self.issued = IssuedTables(database, cache)
        self.returned = ReturnedTables(database, cache, parser)
        self.decisions = DecisionLog(database, Journal(turn.private))
        self.give_way = turn.give_way
        self._database, self._cache, self._changes = database, cache, database.total_changes
        self.tally = read_tally(database)
        # After a backup is restored, a revision's number may be given to other data than the cached runs saw.
        if cache.get("samples", "count") != str(self.tally.samples).encode():
            cache.drop("run")
            cache.drop("followed key")
            cache.put("samples", "count", str(self.tally.samples))

    def commit(self) -> None:
        """Background work stops here, with all saved, if a command is waiting."""
        self.save()
        self.give_way()

    def save(self) -> None:
        if self._database.total_changes == self._changes:
            self._database.commit()
            return
        update_tally(self._database)
        self._database.commit()
        self.tally, self._changes = read_tally(self._database), self._database.total_changes
        self._cache.put("samples", "count", str(self.tally.samples))


@contextmanager
def open_gradebook(private: Path, parser: Parser | None = None, background: Event | None = None) -> Iterator[Gradebook]:
    """What has not been committed when an exception leaves the block is rolled back. Reading files takes a `parser`."""
    path, turn = private / FILE_NAME, Turn(private, background)
    with turn.held(), _explaining(path):
        with _checked(path) as database, closing(Cache(private / "cache.sqlite")) as cache:
            book = Gradebook(database, cache, parser, turn)
            book.decisions.catch_up()
            yield book
            book.save()
        Backups(path).keep_up(book.tally)


@contextmanager
def _checked(path: Path) -> Iterator[sqlite3.Connection]:
    """Reading a large gradebook through is slow, so that is done only if something else has written to it."""
    if not path.exists():
        path.touch(mode=0o600)
    seen = LastSeen(path)
    with closing(connect(path)) as database:
        version = version_of(database)
        if version > len(MIGRATIONS):
            raise GraderError(f"{path} was written by a newer mle-grader. Upgrade to open it.")
        is_old = version < len(MIGRATIONS)
        check(database, path, thorough=is_old or not seen.is_untouched())
        if is_old:
            migrate(database, path)
        # A long write that reached the file before its commit would shut out the review page, which reads notebooks.
        database.execute(f"PRAGMA cache_spill = {_PAGES_IN_MEMORY}")
        try:
            yield database
        finally:
            database.rollback()
            seen.record()


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except (Damaged, sqlite3.Error) as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith("SQLITE_BUSY"):
            raise GraderError(f"{path}: {error}. Close the program that has it open, and try again.") from error
        if is_machine_fault(error):
            cure = "Is the disk full or read-only? Free some space and run the command again; nothing is lost."
            raise GraderError(f"{path}: {error}. {cure}") from error
        if not isinstance(error, Damaged) and not name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise
        LastSeen(path).forget()
        raise GraderError(f"{path} is damaged: {error}. {Backups(path).advice()}") from error
