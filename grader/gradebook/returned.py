"""Where files came from, who sent them, and their runs."""

import json
import sqlite3
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from grader.gradebook.cache import Cache, source_digest
from grader.gradebook.files import Files, Parser
from grader.gradebook.tables import Table
from grader.records.codec import dump, load
from grader.records.run import Outputs, Run
from grader.records.submission import Attempt, Cell, Upload

_RUN_SOURCE = ("records/*.py", "portable/records.py")


@dataclass(frozen=True)
class Origin:
    """A path that `grade` was given."""

    path: str  # relative if it is inside the exam folder
    label: str  # how the names of its files begin. Decisions refer to those names, so a move does not change it
    enrolled: list[Upload] = field(default_factory=list)  # the people in its grade files


class ReturnedTables:
    def __init__(self, database: sqlite3.Connection, cache: Cache, parser: Parser | None) -> None:
        self.files, self.cache, self.made_by = Files(database, cache, parser), cache, source_digest(*_RUN_SOURCE)
        self._origins, self._attempts = Table(database, "origins"), Table(database, "attempts")

    def cells(self, digest: str) -> list[Cell]:
        return self.files.cells(digest)

    def origins(self) -> list[Origin]:
        return [
            Origin(row["path"], row["label"], [_upload(person) for person in json.loads(row["enrolled"])])
            for row in self._origins.rows("path")
        ]

    def save_origin(self, origin: Origin) -> None:
        enrolled = json.dumps([_stored(upload) for upload in origin.enrolled])
        row = {"path": origin.path, "label": origin.label, "enrolled": enrolled}
        if self._origins.find(path=origin.path) != row:
            self._origins.put(**row)

    def forget_origin(self, path: str) -> None:
        self._origins.delete(path=path)
        self._attempts.delete(origin=path)

    def attempts(self, origin: str) -> list[Attempt]:
        """The origin of the files in submissions/ is empty."""
        return [
            Attempt(
                row["file"],
                row["digest"],
                self.files.summary(row["digest"]),
                _upload(json.loads(row["upload"])) if row["upload"] else None,
            )
            for row in self._attempts.rows("file, digest", origin=origin)
        ]

    def replace_attempts(self, origin: str, attempts: list[Attempt]) -> None:
        before = {(row["file"], row["digest"]): row["upload"] for row in self._attempts.rows(origin=origin)}
        now = {(a.file, a.digest): json.dumps(_stored(a.upload)) if a.upload else "" for a in attempts}
        for file, digest in before.keys() - now.keys():
            self._attempts.delete(origin=origin, file=file, digest=digest)
        for (file, digest), upload in now.items():
            if before.get((file, digest)) != upload:
                self._attempts.put(origin=origin, file=file, digest=digest, upload=upload)

    def run(self, id_: str) -> Run | None:
        text = self.cache.get("run", id_, self.made_by)
        return load(text, Run) if text else None

    def outputs(self, id_: str) -> Outputs:
        text = self.cache.get("outputs", id_, self.made_by)
        return load(text, Outputs) if text else {}

    def save_run(self, id_: str, run: Run, outputs: Outputs) -> None:
        # The run goes last, so that one which is found has its outputs.
        self.cache.put("outputs", id_, dump(outputs, Outputs), self.made_by)
        self.cache.put("run", id_, dump(run), self.made_by)


def _stored(upload: Upload) -> dict[str, Any]:
    return {
        "lms": upload.lms,
        "key": upload.key,
        "name": upload.name,
        "aliases": upload.aliases,
        "time": upload.time.isoformat() if upload.time else None,
        "late": upload.late,
        "label": upload.label,
        "unread_time": upload.unread_time,
        "extension": upload.extension.isoformat() if upload.extension else None,
        "unread_extension": upload.unread_extension,
    }


def _upload(stored: dict[str, Any]) -> Upload:
    return Upload(
        lms=stored["lms"],
        key=stored["key"],
        name=stored["name"],
        aliases=stored["aliases"],
        time=datetime.fromisoformat(stored["time"]) if stored["time"] else None,
        late=stored["late"],
        label=stored["label"],
        # The first release stored none of these.
        unread_time=stored.get("unread_time", ""),
        extension=datetime.fromisoformat(stored["extension"]) if stored.get("extension") else None,
        unread_extension=stored.get("unread_extension", ""),
    )
