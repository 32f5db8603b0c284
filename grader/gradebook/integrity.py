"""Finds damage. A row's checksum shows that it changed, and the tally of rows shows that one has gone."""

import json
import logging
import sqlite3
from dataclasses import dataclass, field
from pathlib import Path

from grader.files import write
from grader.gradebook.facts import Facts
from grader.gradebook.tables import Damaged, Table, table_names

log = logging.getLogger(__name__)

_LARGE_TABLES = ("samples", "contents")  # nearly all of the file. Their rows are only ever looked up by a known key
_MACHINE_FAULTS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_BUSY", "SQLITE_PERM")


@dataclass(frozen=True)
class Tally:
    commits: int = 0
    rows: dict[str, int] = field(default_factory=dict)  # by table

    @property
    def samples(self) -> int:
        return self.rows.get("samples", 0)


def read_tally(database: sqlite3.Connection) -> Tally:
    stored = json.loads(Facts(database).get("tally") or "{}")
    return Tally(stored.get("commits", 0), stored.get("rows", {}))


def update_tally(database: sqlite3.Connection) -> None:
    facts, commits = Facts(database), read_tally(database).commits + 1
    facts.put("tally", "{}")  # so that it counts itself
    facts.put("tally", json.dumps({"commits": commits, "rows": _count_rows(database)}))


def seal(database: sqlite3.Connection) -> None:
    """Work out every checksum and the tally anew, after a migration."""
    for name in table_names(database):
        for rowid, actual in Table(database, name).mismatches():
            database.execute(f"UPDATE {name} SET checksum = ? WHERE rowid = ?", (actual, rowid))
    update_tally(database)


def version_of(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]


def is_machine_fault(error: Exception) -> bool:
    """Is the disk at fault, or another program, and not what the file holds?"""
    return getattr(error, "sqlite_errorname", "").startswith(_MACHINE_FAULTS)


def check(database: sqlite3.Connection, path: Path, thorough: bool = True) -> None:
    """Raises Damaged. A check that is not thorough leaves the checksums until their rows are read."""
    try:
        _check(database, path, thorough)
    except (sqlite3.Error, UnicodeError) as error:
        if is_machine_fault(error):
            raise
        raise Damaged(str(error)) from error


def check_structure(database: sqlite3.Connection, table: str | None = None) -> None:
    (finding,) = database.execute(f"PRAGMA integrity_check({table or 1})").fetchone()
    if finding != "ok":
        raise Damaged(f"SQLite reports: {finding.splitlines()[-1]}")


def _check(database: sqlite3.Connection, path: Path, thorough: bool) -> None:
    version, names = version_of(database), table_names(database)
    (size,) = database.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()
    if path.stat().st_size < size:
        raise Damaged("its end is cut off")
    if version < 0 or (version == 0 and names):
        raise Damaged("its version number is lost")
    if thorough:
        check_structure(database)
    if version < 2:  # which has no checksums
        return
    for name in names:
        if thorough and Table(database, name).mismatches():
            raise Damaged(f"a row of the table '{name}' fails its checksum")
        if not thorough and name not in _LARGE_TABLES:
            check_structure(database, name)
    if _count_rows(database) != read_tally(database).rows:
        raise Damaged("it does not have the rows that were written to it")


def _count_rows(database: sqlite3.Connection) -> dict[str, int]:
    return {name: database.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in table_names(database)}


class LastSeen:
    """A file's size and times as we left it, to tell whether anything else has written to it since."""

    def __init__(self, path: Path) -> None:
        self.path, self.note = path, path.with_suffix(".seen")

    def is_untouched(self) -> bool:
        return self.note.exists() and self.note.read_bytes() == self._state()

    def record(self) -> None:
        try:
            write(self.note, self._state())
        except OSError as error:
            log.info("%s will be checked in full next time: %s", self.path, error)

    def forget(self) -> None:
        self.note.unlink(missing_ok=True)

    def _state(self) -> bytes:
        stat = self.path.stat()
        return f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}\n".encode()
