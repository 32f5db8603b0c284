"""Reads stored files and runs without taking a turn, so that a page can show them while a command is at work."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from grader.errors import GraderError
from grader.gradebook.book import FILE_NAME
from grader.gradebook.cache import Cache
from grader.gradebook.files import Parser
from grader.gradebook.returned import ReturnedTables
from grader.gradebook.tables import Damaged, Table, connect


class _ReadOnlyCache(Cache):
    def __init__(self, path: Path) -> None:
        self.path = path

    def get(self, kind: str, id_: str, made_by: str = "") -> bytes | None:
        if not self.path.exists():
            return None
        with closing(connect(self.path, read_only=True)) as database:
            row = Table(database, "entries").find(kind=kind, id=id_, made_by=made_by)
        return row["value"] if row else None

    def put(self, kind: str, id_: str, value: str, made_by: str = "") -> None:
        """What was missing is kept by the next command."""


@contextmanager
def read_returned(private: Path, parser: Parser) -> Iterator[ReturnedTables]:
    try:
        with closing(connect(private / FILE_NAME, read_only=True)) as database:
            yield ReturnedTables(database, _ReadOnlyCache(private / "cache.sqlite"), parser)
    except (Damaged, sqlite3.Error) as error:
        raise GraderError(f"The notebook cannot be read just now: {error}. Try again in a moment.") from error
