"""Reads and writes rows. Every table has a column `checksum`, which covers the row's other columns."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

Row = dict[str, Any]
Value = str | int | bytes | None


class Damaged(Exception):
    """What is stored is not what was written. The message says where."""


def connect(path: Path, read_only: bool = False) -> sqlite3.Connection:
    database = sqlite3.connect(f"{path.resolve().as_uri()}?mode={'ro' if read_only else 'rw'}", uri=True)
    # Damaged text then fails its checksum, like any other damage.
    database.text_factory = lambda text: text.decode(errors="replace")
    return database


def execute_all(database: sqlite3.Connection, script: str) -> None:
    """Unlike `executescript`, this stays in the open transaction. Only the end of a statement may hold a semicolon."""
    for statement in script.split(";"):
        database.execute(statement)


def table_names(database: sqlite3.Connection) -> list[str]:
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY name"
    return [name for (name,) in database.execute(query)]


def checksum(values: Iterable[Value]) -> int:
    crc = 0
    for value in values:
        crc = zlib.crc32(value if isinstance(value, bytes) else f"{value}\0".encode(), crc)
    return crc


class Table:
    """Keywords select rows, or give a row, by column name."""

    def __init__(self, database: sqlite3.Connection, name: str) -> None:
        self.db, self.name = database, name

    @cached_property
    def columns(self) -> list[str]:
        return [row[1] for row in self.db.execute(f"PRAGMA table_info({self.name})") if row[1] != "checksum"]

    def rows(self, order: str = "rowid", **where: Value) -> Iterator[Row]:
        query = f"SELECT checksum, {', '.join(self.columns)} FROM {self.name} {_where(where)} ORDER BY {order}"
        for stored, *values in self.db.execute(query, where):
            if stored != checksum(values):
                raise Damaged(f"a row of the table '{self.name}' fails its checksum")
            yield dict(zip(self.columns, values, strict=True))

    def find(self, **where: Value) -> Row | None:
        rows = list(self.rows("rowid", **where))
        return rows[0] if rows else None

    def get(self, **where: Value) -> Row:
        """A row that must be there."""
        if row := self.find(**where):
            return row
        raise Damaged(f"the table '{self.name}' lacks the row for {', '.join(map(str, where.values()))}")

    def put(self, **row: Value) -> None:
        """Takes the place of any row with the same primary key."""
        values = [row[column] for column in self.columns]
        query = f"REPLACE INTO {self.name} (checksum, {', '.join(self.columns)}) VALUES (?{', ?' * len(values)})"
        self.db.execute(query, [checksum(values), *values])

    def delete(self, **where: Value) -> None:
        self.db.execute(f"DELETE FROM {self.name} {_where(where)}", where)

    def mismatches(self) -> list[tuple[int, int]]:
        """The rowid, and the checksum as it works out now, of each row whose stored checksum differs."""
        rows = self.db.execute(f"SELECT rowid, checksum, {', '.join(self.columns)} FROM {self.name}")
        return [(rowid, actual) for rowid, stored, *values in rows if (actual := checksum(values)) != stored]


def _where(columns: Iterable[str]) -> str:
    tests = " AND ".join(f"{column} = :{column}" for column in columns)
    return f"WHERE {tests}" if tests else ""
