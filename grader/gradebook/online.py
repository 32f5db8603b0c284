"""What the course server keeps beside the uploads: links, the release of feedback, and requests for a regrade.

It has a database of its own, since the server must write to it while a command has the gradebook.
"""

import json
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from grader.errors import GraderError
from grader.files import replacing
from grader.gradebook.integrity import is_machine_fault, version_of
from grader.gradebook.tables import Damaged, Table, connect

log = logging.getLogger(__name__)

ONLINE_FORMAT = 1

Role = Literal["student", "staff"]
_Kind = Role | Literal["setting", "opened", "regrade"]

_TABLE = "CREATE TABLE entries (kind TEXT, id TEXT, value TEXT NOT NULL, checksum INTEGER, PRIMARY KEY (kind, id))"


@dataclass(frozen=True)
class Release:
    time: datetime
    by: str


@dataclass(frozen=True)
class Regrade:
    student: str
    part: str
    text: str
    time: str

    @property
    def detail(self) -> str:
        """As the TAs' queue shows it."""
        return f"{self.part}, asked on {self.time}: {self.text}"


class OnlineStore:
    """Any thread may use it. Reading makes no file, so an exam that was never served has none."""

    def __init__(self, private: Path) -> None:
        self.path, self.backup = private / "online.sqlite", private / "backups" / "online.sqlite"

    def tokens(self, role: Role) -> dict[str, str]:
        """By student id, or by the name of a member of staff."""
        return self._read(role)

    def save_tokens(self, role: Role, tokens: dict[str, str]) -> None:
        self._write(role, tokens)

    def url(self) -> str:
        return self._read("setting").get("url", "")

    def save_url(self, url: str) -> None:
        self._write("setting", {"url": url} if url != self.url() else {})

    def links(self) -> dict[str, str]:
        """The students', by id."""
        url = self.url()
        return {student: f"{url}/{token}" for student, token in self.tokens("student").items()}

    def release(self) -> Release | None:
        stored = json.loads(self._read("setting").get("release", "null"))
        return Release(datetime.fromisoformat(stored["time"]), stored["by"]) if stored else None

    def save_release(self, release: Release | None) -> None:
        stored = {"time": release.time.isoformat(), "by": release.by} if release else None
        self._write("setting", {"release": json.dumps(stored)})

    def opened(self) -> set[str]:
        """The students who have been shown released feedback."""
        return set(self._read("opened"))

    def save_opened(self, student: str, time: datetime) -> None:
        self._write("opened", {student: time.isoformat()})

    def regrades(self) -> list[Regrade]:
        return [Regrade(**json.loads(stored)) for stored in self._read("regrade").values()]

    def save_regrade(self, regrade: Regrade) -> None:
        stored = json.dumps(asdict(regrade))
        self._write("regrade", {stored: stored})

    def _read(self, kind: _Kind) -> dict[str, str]:
        if not self.path.exists() and not self.backup.exists():
            return {}
        with self._open() as table:
            return {row["id"]: row["value"] for row in table.rows(kind=kind)}

    def _write(self, kind: _Kind, values: dict[str, str]) -> None:
        if not values:
            return
        if not self.path.exists() and not self.backup.exists():
            self._create()
        with self._open() as table:
            with table.db:
                for id_, value in values.items():
                    table.put(kind=kind, id=id_, value=value)
            self._back_up(table)

    def _create(self) -> None:
        with replacing(self.path) as partial:
            partial.unlink(missing_ok=True)
            partial.touch(mode=0o600)
            with closing(connect(partial)) as database:
                database.executescript(f"{_TABLE}; PRAGMA user_version = {ONLINE_FORMAT}")

    def _back_up(self, table: Table) -> None:
        if table.mismatches():
            raise Damaged("a row fails its checksum")
        try:
            with replacing(self.backup) as partial:
                partial.unlink(missing_ok=True)
                partial.touch(mode=0o600)
                with closing(connect(partial)) as copy:
                    table.db.backup(copy)
        except (OSError, sqlite3.Error) as error:
            log.warning("No backup of %s could be made: %s", self.path, error)

    @contextmanager
    def _open(self) -> Iterator[Table]:
        try:
            if not self.path.exists():
                raise Damaged("it is missing")
            with closing(connect(self.path)) as database:
                version = version_of(database)
                if version > ONLINE_FORMAT:
                    raise GraderError(f"{self.path} was written by a newer mle-grader. Upgrade to open it.")
                if not version:
                    raise Damaged("it is empty")
                yield Table(database, "entries")
        except (Damaged, sqlite3.Error) as error:
            if is_machine_fault(error):
                raise GraderError(f"{self.path}: {error}. Is the disk full or read-only? Try again.") from error
            raise GraderError(f"{self.path} is damaged: {error}. Copy {self.backup} to its place.") from error
