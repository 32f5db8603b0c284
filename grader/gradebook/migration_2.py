"""Adds checksums, keeps files as their own bytes, and moves what can be made again out to the cache."""

import csv
import json
import sqlite3
import unicodedata
import zlib
from pathlib import Path, PurePath
from typing import Any

from grader.gradebook.tables import execute_all

_NEW_TABLES = """
ALTER TABLE facts ADD COLUMN checksum INTEGER;
ALTER TABLE revisions ADD COLUMN checksum INTEGER;
ALTER TABLE editions ADD COLUMN checksum INTEGER;
ALTER TABLE hands ADD COLUMN checksum INTEGER;
ALTER TABLE keys ADD COLUMN checksum INTEGER;
DROP TABLE runs;
ALTER TABLE files RENAME TO old_files;
ALTER TABLE attempts RENAME TO old_attempts;
ALTER TABLE decisions RENAME TO old_decisions;

CREATE TABLE files (
    digest TEXT PRIMARY KEY,
    work TEXT NOT NULL,           -- the name by which a mark refers to the work in it
    refusal TEXT,                 -- why it could not be read when it came
    is_notebook INTEGER NOT NULL, -- or claimed to be one
    kept TEXT NOT NULL,           -- what `contents` has of it: 'original', 'rebuilt' or 'nothing'
    checksum INTEGER
);
CREATE TABLE contents (digest TEXT PRIMARY KEY, compressed BLOB NOT NULL, checksum INTEGER);
CREATE TABLE origins (
    path TEXT PRIMARY KEY,        -- that `grade` was given, relative if it is inside the exam folder
    label TEXT NOT NULL,          -- how the names of its files begin
    enrolled TEXT NOT NULL,       -- the people in its grade files
    checksum INTEGER
);
CREATE TABLE attempts (
    origin TEXT, file TEXT, digest TEXT, upload TEXT NOT NULL, checksum INTEGER,
    PRIMARY KEY (origin, file, digest)
);
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY, batch INTEGER NOT NULL, time TEXT NOT NULL, undone INTEGER NOT NULL,
    kind TEXT NOT NULL, subject TEXT NOT NULL, topic TEXT NOT NULL, value TEXT NOT NULL, checksum INTEGER
)
"""


def apply(database: sqlite3.Connection, folder: Path) -> None:
    execute_all(database, _NEW_TABLES)
    _move_decisions(database)
    _move_files(database)
    _move_attempts(database, folder.resolve())
    execute_all(database, "DROP TABLE old_attempts; DROP TABLE old_files; DROP TABLE old_decisions")


def _move_decisions(database: sqlite3.Connection) -> None:
    for *row, record in database.execute("SELECT id, batch, time, undone, record FROM old_decisions"):
        old = json.loads(record)
        row += [old["kind"], old["subject"], old["topic"], json.dumps(old["value"])]
        database.execute("INSERT INTO decisions VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)", row)


def _move_files(database: sqlite3.Connection) -> None:
    for digest, summary_text, cells in database.execute("SELECT digest, summary, cells FROM old_files"):
        summary = json.loads(summary_text)
        kept = "nothing" if summary["unreadable"] else "rebuilt"
        row = (digest, summary["work_digest"], summary["unreadable"], summary["is_notebook"], kept)
        database.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, NULL)", row)
        if kept == "rebuilt":
            content = json.dumps(_notebook(summary, json.loads(cells))).encode()
            database.execute("INSERT INTO contents VALUES (?, ?, NULL)", (digest, zlib.compress(content)))


def _notebook(summary: dict[str, Any], cells: list[dict[str, Any]]) -> dict[str, Any]:
    """Version 1 kept only what it had parsed. This is a notebook that parses to the same."""
    watermarks = [f"mle-grader/{mark['format']}:{mark['token']}:{mark['edition']}" for mark in summary["marks"]]
    setup_line = f"_mle_grader = {' '.join(watermarks)!r}\n"
    rebuilt: list[dict[str, Any]] = [
        {
            "cell_type": "code" if cell["is_code"] else "markdown",
            "source": setup_line + cell["source"] if cell["is_setup"] else cell["source"],
        }
        for cell in cells
    ]
    if lost := [mark for mark in watermarks if not any(mark in cell["source"] for cell in rebuilt)]:
        rebuilt.append({"cell_type": "markdown", "source": f"<!-- {' '.join(lost)} -->"})
    code = [cell for cell in rebuilt if cell["cell_type"] == "code"]
    if code:
        receipts = [
            f"[{question}] recorded: {', '.join(f'{name} = {value!r}' for name, value in values.items())}\n"
            for question, values in summary["receipts"].items()
        ]
        code[-1]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": receipts}]
    if summary["out_of_order"]:
        for count, cell in enumerate(reversed(code), 1):
            cell["execution_count"] = count
    return {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": rebuilt}


def _move_attempts(database: sqlite3.Connection, home: Path) -> None:
    homes = [home, *_earlier_home(home)]
    for (origin,) in database.execute("SELECT DISTINCT origin FROM old_attempts").fetchall():
        rows = database.execute("SELECT file, digest, upload FROM old_attempts WHERE origin = ?", (origin,)).fetchall()
        path = origin
        if origin:
            label = _label(PurePath(origin), rows[0][0])
            path = _relative(Path(origin), homes, [file.removeprefix(label) for file, _, _ in rows])
            database.execute("REPLACE INTO origins VALUES (?, ?, '[]', NULL)", (path, label))
        database.executemany("REPLACE INTO attempts VALUES (?, ?, ?, ?, NULL)", [(path, *row) for row in rows])


def _label(origin: PurePath, file: str) -> str:
    """A folder's files were named from the folder on. A zip or a single file had its parent's name in front."""
    both = unicodedata.normalize("NFC", f"{origin.parent.name}/{origin.name}")
    return both if f"{file}/".startswith(f"{both}/") else file.partition("/")[0]


def _earlier_home(home: Path) -> list[Path]:
    """Where the exam folder was when its sheets were last written: the mail merge table has their full paths."""
    table = home / "handout" / "mail-merge.csv"
    lines = table.read_text(encoding="utf-8", errors="replace").splitlines() if table.is_file() else []
    sheets = [Path(cell) for row in csv.reader(lines[1:2]) for cell in row[3:4]]
    return [sheet.parent.parent for sheet in sheets if sheet.is_absolute() and sheet.parent.name == "sheets"]


def _relative(origin: Path, homes: list[Path], files: list[str]) -> str:
    """Relative to the exam folder, if the path lay in it here or before a move."""
    for home in homes:
        if origin.is_relative_to(home):
            return origin.relative_to(home).as_posix()
    names = {file.lstrip("/").partition("/")[0] for file in files}
    for start in range(1, len(origin.parts)):
        tail = Path(*origin.parts[start:])
        here, former_home = homes[0] / tail, Path(*origin.parts[:start])
        was_moved = not former_home.exists() or (former_home / "exam.toml").exists()
        has_the_files = here.is_file() or any(name and (here / name).exists() for name in names)
        if was_moved and has_the_files and tail.parts[0] != "submissions":
            return tail.as_posix()
    return str(origin)
