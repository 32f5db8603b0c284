"""Gives questions parts, and students papers. Each earlier question becomes its own single part."""

import hashlib
import json
import math
import sqlite3
from pathlib import Path
from typing import Any

import numpy as np

from grader.gradebook.tables import execute_all

_NEW_TABLES = """
ALTER TABLE hands RENAME TO samples;
ALTER TABLE samples ADD COLUMN known TEXT NOT NULL DEFAULT '{}';
ALTER TABLE samples ADD COLUMN variants TEXT NOT NULL DEFAULT '{}';
ALTER TABLE editions ADD COLUMN practice INTEGER NOT NULL DEFAULT 0;
ALTER TABLE keys RENAME TO old_keys;
CREATE TABLE keys (
    question TEXT, revision INTEGER, part TEXT, student TEXT, stamp TEXT NOT NULL, record TEXT NOT NULL,
    checksum INTEGER,
    PRIMARY KEY (question, revision, part, student)
);
INSERT INTO keys SELECT question, revision, question, student, stamp, record, NULL FROM old_keys;
DROP TABLE old_keys;
CREATE TABLE papers (
    edition TEXT, student TEXT,
    parts TEXT NOT NULL, -- in order, each with the revision of its question
    checksum INTEGER,
    PRIMARY KEY (edition, student)
)
"""


def apply(database: sqlite3.Connection, folder: Path) -> None:
    execute_all(database, _NEW_TABLES)
    in_practice = _on_practice_sheets(database, folder)
    for question, number, record in database.execute("SELECT question, number, record FROM revisions").fetchall():
        revision = _revision(json.loads(record), folder)
        revision["key_given"] |= in_practice.get(question) == number
        query = "UPDATE revisions SET record = ? WHERE question = ? AND number = ?"
        database.execute(query, (json.dumps(revision), question, number))
    issued = set(database.execute("SELECT question, revision, student FROM samples"))
    for edition, text in database.execute("SELECT id, revisions FROM editions").fetchall():
        for student in {student for _, _, student in issued}:
            if all((question, number, student) in issued for question, number in json.loads(text).items()):
                database.execute("INSERT INTO papers VALUES (?, ?, ?, NULL)", (edition, student, text))


def _on_practice_sheets(database: sqlite3.Connection, folder: Path) -> dict[str, int]:
    """The mode was not stored, so only the sheets themselves show whether they hold their keys."""
    sheet = next(folder.glob("sheets/[!.]*.ipynb"), None)
    content = sheet.read_bytes() if sheet else b""
    if rb"{\"practice\": true" in content:
        for edition, text in database.execute("SELECT id, revisions FROM editions"):
            if f":{edition}".encode() in content:
                return json.loads(text)
    return {}


def _revision(old: dict[str, Any], folder: Path) -> dict[str, Any]:
    task = old["task"]
    is_own = task["problem"] and task["ask"] not in ("choice", "written")
    is_own = is_own and (folder / "problems" / f"{task['problem']}.py").exists()
    part = {
        "name": task["id"],
        "ask": task["ask"],
        "spec": {key: value for key, value in task["asked"].items() if key != "prompt"},
        "start": task["start"],
        "prompt": task["asked"].get("prompt", ""),
        "fields": _fields(task),
        "sources": old["problem_digest"] if is_own else "",
        "stamp": old["stamp"],
        "calibration": old["calibration"],
        "follows": task["ask"] == "inference",
        "drawn_with": old["dealt_with"],
    }
    dataset = {name: task[name] for name in ("id", "problem", "columns", "domains", "n", "truth", "known")}
    return {
        "number": old["number"],
        "dataset": dataset | {"table_digest": task["sample_digest"]},
        "parts": [part],
        "outline": old["outline"],
        "problem_digest": old["problem_digest"],
        "key_given": old.get("key_given", False),
    }


def _fields(task: dict[str, Any]) -> list[dict[str, Any]]:
    """The keywords that the first release's sheets ask for."""
    ask, asked, domains = task["ask"], task["asked"], task["domains"]
    if ask in ("estimate", "steps"):
        return [{"name": name, "domain": domain} for name, domain in domains.items()]
    if ask == "inference":
        ends = {"se": "positive", "low": "real", "high": "real"}
        return [{"name": f"{name}_{end}", "domain": domain} for name in domains for end, domain in ends.items()]
    if ask == "likelihood":
        return [{"name": "choice", "type": "choice", "options": 2} if asked["compare"] else {"name": "value"}]
    if ask == "loss":
        return [{"name": "loss", "type": "function", "probes": _probes(domains, task["start"])}]
    if ask == "choice":
        options = asked["options"]
        return [
            {
                "name": "choice",
                "type": "choice",
                "options": len(options) if options else 2,
                "true_or_false": not options,
            }
        ]
    return [{"name": "text", "type": "text"}]


def _probes(domains: dict[str, str], start: dict[str, float]) -> list[dict[str, float]]:
    """As the first release made them, whatever today's code does."""
    rng = np.random.RandomState(np.frombuffer(hashlib.sha256(b"probes").digest(), "<u4"))
    probes: list[dict[str, float]] = [{} for _ in range(6 + 2 * len(domains))]
    for probe in probes:
        for name, domain in domains.items():
            value, shift = start[name], rng.uniform(-1, 1)
            if domain == "unit":
                value = 1 / (1 + (1 / value - 1) * math.exp(-1.5 * shift))
            elif domain == "positive":
                value *= math.exp(0.7 * shift)
            else:
                value += shift * max(1.5, abs(value) / 4)
            probe[name] = float(f"{value:.6g}")
    return probes
