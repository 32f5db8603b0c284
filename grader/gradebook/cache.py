"""What can be made again: parsed notebooks and runs. It has a file of its own, so that no damage to it is a loss."""

import hashlib
import logging
import sqlite3
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from grader.gradebook.integrity import LastSeen, check_structure, is_machine_fault
from grader.gradebook.tables import Damaged, Table, connect

log = logging.getLogger(__name__)

Result = TypeVar("Result")

# `made_by` is a digest of the code that gave the value its shape.
_TABLE = """CREATE TABLE IF NOT EXISTS entries (
    kind TEXT, id TEXT, made_by TEXT NOT NULL, checksum INTEGER, value BLOB NOT NULL, PRIMARY KEY (kind, id)
)"""


@cache
def source_digest(*patterns: str) -> str:
    """Of the files of this package that match."""
    package = Path(__file__).parents[1]
    sources = [path.read_bytes() for pattern in patterns for path in sorted(package.glob(pattern))]
    return hashlib.sha256(b"\0".join(sources)).hexdigest()[:16]


class Cache:
    def __init__(self, path: Path) -> None:
        self.path, self.seen, self.changed = path, LastSeen(path), False
        self._connect()
        self._repairing(self._prepare)

    def get(self, kind: str, id_: str, made_by: str = "") -> bytes | None:
        def read() -> bytes | None:
            try:
                row = self.table.find(kind=kind, id=id_, made_by=made_by)
            except Damaged:
                log.info("the cached %s %s is damaged, and will be made again", kind, id_)
                self.table.delete(id=id_)
                return None
            return row["value"] if row else None

        return self._repairing(read)

    def put(self, kind: str, id_: str, value: str, made_by: str = "") -> None:
        self.changed = True
        self._repairing(lambda: self.table.put(kind=kind, id=id_, made_by=made_by, value=value.encode()))

    def drop(self, kind: str) -> None:
        self._repairing(lambda: self.table.delete(kind=kind))

    def close(self) -> None:
        self.db.close()
        self.seen.record()

    def _connect(self) -> None:
        if not self.path.exists():
            self.path.touch(mode=0o600)
        self.db = connect(self.path)
        self.db.isolation_level = None  # each write is saved at once
        self.table = Table(self.db, "entries")

    def _prepare(self) -> None:
        self.db.executescript(f"PRAGMA page_size = 16384; PRAGMA synchronous = OFF; {_TABLE}")
        if not self.seen.is_untouched():
            check_structure(self.db)
            for rowid, _ in self.table.mismatches():
                # A run goes with its outputs, which have the same id.
                self.db.execute("DELETE FROM entries WHERE id = (SELECT id FROM entries WHERE rowid = ?)", (rowid,))

    def _repairing(self, act: Callable[[], Result]) -> Result:
        try:
            return act()
        except (Damaged, sqlite3.DatabaseError, UnicodeError) as error:
            if is_machine_fault(error):
                raise
            log.info("%s is damaged, and starts empty: %s", self.path, error)
        self.db.close()
        self.path.unlink()
        self._connect()
        self._prepare()
        return act()
