"""Looks for damage in a gradebook of version 1, which has no checksums, before a migration vouches for its rows."""

import json
import logging
import math
import sqlite3
from pathlib import Path
from typing import Any

import numpy as np

from grader.gradebook.tables import Damaged
from grader.keys.secret import Secret, read_secret
from grader.model.bank import Bank
from grader.portable.draws import Sampler, draw, generator

log = logging.getLogger(__name__)

_JSON_COLUMNS = {
    "facts": [],
    "revisions": ["record"],
    "editions": ["revisions"],
    "hands": ["truth", "shapes"],
    "keys": ["record"],
    "files": ["summary", "cells"],
    "attempts": ["upload"],
    "decisions": ["record"],
}
_UNPAIRED = """
    SELECT 1 FROM hands LEFT JOIN keys USING (question, revision, student) WHERE stamp IS NULL
    UNION ALL SELECT 1 FROM keys LEFT JOIN hands USING (question, revision, student) WHERE attempt IS NULL
    UNION ALL SELECT 1 FROM attempts WHERE digest NOT IN (SELECT digest FROM files)
"""


def check_version_1(database: sqlite3.Connection, folder: Path) -> None:
    for table in _JSON_COLUMNS:
        _check_text(database, table)
    if database.execute(_UNPAIRED).fetchone():
        raise Damaged("a sample, a key or a file has gone")
    secret = read_secret(folder / "private")
    if database.execute("SELECT 1 FROM facts WHERE value = ?", (secret.derive("check"),)).fetchone():
        for (record,) in database.execute("SELECT record FROM revisions").fetchall():
            _check_samples(database, json.loads(record), folder, secret)


def _check_text(database: sqlite3.Connection, table: str) -> None:
    rows = database.execute(f"SELECT * FROM {table}")
    for row in rows:
        for (column, *_), value in zip(rows.description, row, strict=True):
            is_json = column in _JSON_COLUMNS[table] and value != ""
            if value is None or (isinstance(value, str) and "\0" in value) or (is_json and not _parses(value)):
                raise Damaged(f"a row of the table '{table}' cannot be read")


def _parses(text: Any) -> bool:
    try:
        json.loads(text)
    except (ValueError, TypeError):
        return False
    return True


def _check_samples(database: sqlite3.Connection, revision: dict[str, Any], folder: Path, secret: Secret) -> None:
    """A fixed sample is the same for all, and any other can be drawn again."""
    task = revision["task"]
    query = "SELECT student, attempt, shapes, data FROM hands WHERE question = ? AND revision = ?"
    sampler, fixed, unlike, count = _sampler(revision, folder), None, [], 0
    for student, attempt, shapes, blob in database.execute(query, (task["id"], revision["number"])):
        count, columns = count + 1, json.loads(shapes)
        fixed = fixed or blob
        if len(blob) != 8 * sum(map(math.prod, columns.values())) or (not task["truth"] and blob != fixed):
            raise Damaged(f"the data of {task['id']} are not those that were issued")
        if sampler:
            rng = generator(secret.seed(student), task["id"], attempt)
            data = draw(sampler, rng, task["truth"], task["known"], task["n"])[1]
            drawn, stored = np.concatenate([data[name].ravel() for name in columns]), np.frombuffer(blob, "<f8")
            if drawn.shape != stored.shape or not np.allclose(drawn, stored, rtol=1e-9, atol=1e-9):
                unlike.append(student)
    # Where most differ, it is the sampler that does not repeat itself.
    if 0 < len(unlike) <= max(1, count // 2):
        raise Damaged(f"the data of {unlike[0]} for {task['id']} are not those that were issued")


def _sampler(revision: dict[str, Any], folder: Path) -> Sampler | None:
    """None unless the sampler is still the one that drew this revision."""
    name, bank = revision["task"]["problem"], Bank(folder)
    if not revision["task"]["truth"] or name not in bank.paths:
        return None
    is_own = bank.path(name).parent == folder / "problems"
    if is_own and bank.digest(name) != revision["problem_digest"]:
        log.info("%s has changed, so the data that it drew cannot be checked", bank.path(name))
        return None
    return bank.load(name).sample
