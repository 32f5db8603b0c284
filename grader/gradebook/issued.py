"""Questions as they were issued, with each student's data and key."""

import hashlib
import json
import math
import sqlite3

import numpy as np

from grader.gradebook.tables import Table
from grader.portable.keys import Key
from grader.records.codec import dump, load
from grader.records.issue import Revision, Sample


class IssuedTables:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._revisions, self._editions = Table(database, "revisions"), Table(database, "editions")
        self._samples, self._keys = Table(database, "hands"), Table(database, "keys")

    def revisions(self) -> dict[str, list[Revision]]:
        found: dict[str, list[Revision]] = {}
        for row in self._revisions.rows("number"):
            found.setdefault(row["question"], []).append(load(row["record"], Revision))
        return found

    def save_revision(self, revision: Revision) -> None:
        self._revisions.put(question=revision.task.id, number=revision.number, record=dump(revision))

    def editions(self) -> dict[str, dict[str, int]]:
        """For each set of sheets: the revision of every question on it."""
        return {row["id"]: json.loads(row["revisions"]) for row in self._editions.rows()}

    def save_edition(self, numbers: dict[str, int]) -> str:
        text = json.dumps(numbers, sort_keys=True)
        id_ = hashlib.sha256(text.encode()).hexdigest()[:8]
        if not self._editions.find(id=id_):
            self._editions.put(id=id_, revisions=text)
        return id_

    def stamps(self, revision: Revision) -> dict[str, str]:
        """Who has data for this revision, and what their key was made from."""
        rows = self._keys.rows("student", question=revision.task.id, revision=revision.number)
        return {row["student"]: row["stamp"] for row in rows}

    def sample(self, revision: Revision, student: str) -> Sample:
        row = self._samples.get(question=revision.task.id, revision=revision.number, student=student)
        values, data = np.frombuffer(row["data"], "<f8"), {}
        for name, shape in json.loads(row["shapes"]).items():
            data[name], values = values[: math.prod(shape)].reshape(shape), values[math.prod(shape) :]
        return Sample(attempt=row["attempt"], truth=json.loads(row["truth"]), data=data)

    def save_sample(self, revision: Revision, student: str, sample: Sample) -> None:
        place = {"question": revision.task.id, "student": student}
        assert not self._samples.find(revision=revision.number, **place), "issued data are never replaced"
        self._samples.put(
            **place,
            revision=revision.number,
            attempt=sample.attempt,
            truth=json.dumps(sample.truth),
            shapes=json.dumps({name: column.shape for name, column in sample.data.items()}),
            data=b"".join(column.astype("<f8").tobytes() for column in sample.data.values()),
        )

    def key(self, revision: Revision, student: str) -> Key:
        return load(self._keys.get(question=revision.task.id, revision=revision.number, student=student)["record"], Key)

    def save_key(self, revision: Revision, student: str, key: Key) -> None:
        self._keys.put(
            question=revision.task.id, revision=revision.number, student=student, stamp=revision.stamp, record=dump(key)
        )
