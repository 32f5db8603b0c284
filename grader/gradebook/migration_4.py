"""Gives each action one row, with an author. An undo, which was a mark on the row, becomes an action of its own."""

import json
import sqlite3
from itertools import groupby
from pathlib import Path

from grader.gradebook.tables import execute_all

_NEW_TABLE = """
ALTER TABLE decisions RENAME TO old_decisions;
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE, -- the same in the journal
    time TEXT NOT NULL,
    author TEXT NOT NULL,
    verb TEXT NOT NULL,       -- 'decide', 'undo' or 'redo'
    target TEXT NOT NULL,     -- the key of the action that is undone or redone
    decisions TEXT NOT NULL,  -- a list of [kind, subject, topic, value]
    checksum INTEGER
)
"""
_INSERT = "INSERT INTO decisions (key, time, author, verb, target, decisions) VALUES (?, ?, '', ?, ?, ?)"


def apply(database: sqlite3.Connection, folder: Path) -> None:
    execute_all(database, _NEW_TABLE)
    old = database.execute("SELECT batch, time, undone, kind, subject, topic, value FROM old_decisions ORDER BY id")
    for batch, group in groupby(old.fetchall(), key=lambda row: row[0]):
        rows, key = list(group), f"batch-{batch}"
        _, time, undone = rows[0][:3]
        decisions = [[kind, subject, topic, json.loads(value)] for *_, kind, subject, topic, value in rows]
        database.execute(_INSERT, (key, time, "decide", "", json.dumps(decisions)))
        if undone:
            database.execute(_INSERT, (f"undo-{batch}", time, "undo", key, "[]"))
    database.execute("DROP TABLE old_decisions")
