"""Questions as they were issued, with each student's paper, samples and keys."""

import hashlib
import json
import math
import sqlite3
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.gradebook.cache import Cache
from grader.gradebook.issued_format import key_from, revision_from, to_text
from grader.gradebook.tables import Damaged, Table
from grader.portable.keys import Key
from grader.records.issue import Paper, Part, Revision, Sample


@dataclass(frozen=True)
class Edition:
    """One set of sheets."""

    revisions: dict[str, int]  # of every question that any of them asks
    is_practice: bool


class IssuedTables:
    def __init__(self, database: sqlite3.Connection, cache: Cache) -> None:
        self._revisions, self._editions = Table(database, "revisions"), Table(database, "editions")
        self._samples, self._keys = Table(database, "samples"), Table(database, "keys")
        self._papers, self._database, self._cache = Table(database, "papers"), database, cache

    def revisions(self) -> dict[str, list[Revision]]:
        found: dict[str, list[Revision]] = {}
        for row in self._revisions.rows("number"):
            found.setdefault(row["question"], []).append(revision_from(row["record"]))
        return found

    def save_revision(self, revision: Revision) -> None:
        self._revisions.put(question=revision.dataset.id, number=revision.number, record=to_text(revision))

    def editions(self) -> dict[str, Edition]:
        return {
            row["id"]: Edition(json.loads(row["revisions"]), bool(row["practice"])) for row in self._editions.rows()
        }

    def save_edition(self, edition: Edition, layout: list[Any]) -> str:
        """`layout` is whatever else decides who is asked what: the parts and the pools."""
        text = json.dumps(edition.revisions, sort_keys=True)
        id_ = hashlib.sha256(f"{text} {json.dumps(layout)} {edition.is_practice}".encode()).hexdigest()[:8]
        if not self._editions.find(id=id_):
            self._editions.put(id=id_, revisions=text, practice=int(edition.is_practice))
        return id_

    def paper(self, edition: str, student: str) -> Paper | None:
        row = self._papers.find(edition=edition, student=student)
        return Paper(student, json.loads(row["parts"])) if row else None

    def save_paper(self, edition: str, paper: Paper) -> None:
        if not self._papers.find(edition=edition, student=paper.student):
            self._papers.put(edition=edition, student=paper.student, parts=json.dumps(paper.parts))

    def students(self, revision: Revision) -> list[str]:
        """Those who have a sample."""
        query = "SELECT DISTINCT student FROM {} WHERE question = :question AND revision = :revision ORDER BY student"
        sampled, keyed = (
            [student for (student,) in self._database.execute(query.format(table), _place(revision))]
            for table in ("samples", "keys")
        )
        # The samples are too large to check at every opening, and a student who went missing would be drawn again.
        if lost := set(keyed) - set(sampled):
            raise Damaged(f"the table 'samples' lacks the row for {min(lost)}")
        return sampled

    def stamps(self, revision: Revision, part: str) -> dict[str, str]:
        """By student, what their key was made from."""
        return {row["student"]: row["stamp"] for row in self._keys.rows("student", **_place(revision), part=part)}

    def sample(self, revision: Revision, student: str) -> Sample:
        row = self._samples.get(**_place(revision), student=student)
        values, data = np.frombuffer(row["data"], "<f8"), {}
        for name, shape in json.loads(row["shapes"]).items():
            data[name], values = values[: math.prod(shape)].reshape(shape), values[math.prod(shape) :]
        truth, known, variants = (json.loads(row[column]) for column in ("truth", "known", "variants"))
        return Sample(attempt=row["attempt"], truth=truth, data=data, known=known, variants=variants)

    def save_sample(self, revision: Revision, student: str, sample: Sample) -> None:
        assert not self._samples.find(**_place(revision), student=student), "issued data are never replaced"
        self._samples.put(
            **_place(revision),
            student=student,
            attempt=sample.attempt,
            truth=json.dumps(sample.truth),
            shapes=json.dumps({name: column.shape for name, column in sample.data.items()}),
            data=b"".join(column.astype("<f8").tobytes() for column in sample.data.values()),
            known=json.dumps(sample.known),
            variants=json.dumps(sample.variants),
        )

    def key(self, revision: Revision, part: str, student: str) -> Key:
        return key_from(self._keys.get(**_place(revision), part=part, student=student)["record"])

    def save_key(self, revision: Revision, part: Part, student: str, key: Key) -> None:
        self._keys.put(**_place(revision), part=part.name, student=student, stamp=part.stamp, record=to_text(key))

    def followed_key(self, id_: str) -> Key | None:
        """A key that was made from a student's own estimate."""
        stored = self._cache.get("followed key", id_)
        return key_from(stored.decode()) if stored else None

    def save_followed_key(self, id_: str, key: Key) -> None:
        self._cache.put("followed key", id_, to_text(key))


def _place(revision: Revision) -> dict[str, Any]:
    return {"question": revision.dataset.id, "revision": revision.number}
