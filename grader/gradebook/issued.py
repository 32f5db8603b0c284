"""Questions as they were issued, with each student's data and key."""

import hashlib
import json
import math
import sqlite3

import numpy as np

from grader.portable.keys import Key
from grader.records.codec import dump, load
from grader.records.issue import Revision, Sample

_ONE = "question = ? AND revision = ? AND student = ?"


class IssuedTables:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.db = database

    def first_value(self, name: str, value: str) -> str:
        """Store a fact unless it is there already, and return the one that stands."""
        if row := self.db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone():
            return row[0]
        self.db.execute("INSERT INTO facts VALUES (?, ?)", (name, value))
        return value

    def revisions(self) -> dict[str, list[Revision]]:
        found: dict[str, list[Revision]] = {}
        for question, record in self.db.execute("SELECT question, record FROM revisions ORDER BY number"):
            found.setdefault(question, []).append(load(record, Revision))
        return found

    def save_revision(self, revision: Revision) -> None:
        self.db.execute("REPLACE INTO revisions VALUES (?, ?, ?)", (revision.task.id, revision.number, dump(revision)))

    def editions(self) -> dict[str, dict[str, int]]:
        """For each set of sheets: the revision of every question on it."""
        return {id_: json.loads(revisions) for id_, revisions in self.db.execute("SELECT * FROM editions")}

    def save_edition(self, numbers: dict[str, int]) -> str:
        text = json.dumps(numbers, sort_keys=True)
        id_ = hashlib.sha256(text.encode()).hexdigest()[:8]
        self.db.execute("INSERT OR IGNORE INTO editions VALUES (?, ?)", (id_, text))
        return id_

    def stamps(self, revision: Revision) -> dict[str, str]:
        """Who has data for this revision, and what their key was made from."""
        query = "SELECT student, stamp FROM keys WHERE question = ? AND revision = ?"
        return dict(self.db.execute(query, (revision.task.id, revision.number)))

    def sample(self, revision: Revision, student: str) -> Sample:
        query = f"SELECT attempt, truth, shapes, data FROM hands WHERE {_ONE}"
        attempt, truth, shapes, blob = self.db.execute(query, (revision.task.id, revision.number, student)).fetchone()
        values, data = np.frombuffer(blob, "<f8"), {}
        for name, shape in json.loads(shapes).items():
            data[name], values = values[: math.prod(shape)].reshape(shape), values[math.prod(shape) :]
        return Sample(attempt, json.loads(truth), data)

    def save_sample(self, revision: Revision, student: str, sample: Sample) -> None:
        shapes = json.dumps({name: column.shape for name, column in sample.data.items()})
        blob = b"".join(column.astype("<f8").tobytes() for column in sample.data.values())
        row = (revision.task.id, revision.number, student, sample.attempt, json.dumps(sample.truth), shapes, blob)
        self.db.execute("INSERT INTO hands VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def key(self, revision: Revision, student: str) -> Key:
        query = f"SELECT record FROM keys WHERE {_ONE}"
        return load(self.db.execute(query, (revision.task.id, revision.number, student)).fetchone()[0], Key)

    def save_key(self, revision: Revision, student: str, key: Key) -> None:
        row = (revision.task.id, revision.number, student, revision.stamp, dump(key))
        self.db.execute("REPLACE INTO keys VALUES (?, ?, ?, ?, ?)", row)
