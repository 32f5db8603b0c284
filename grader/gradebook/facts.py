"""Small texts that belong to the exam as a whole, by name."""

import sqlite3


class Facts:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.db = database

    def get(self, name: str) -> str | None:
        row = self.db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def put(self, name: str, text: str) -> None:
        self.db.execute("REPLACE INTO facts VALUES (?, ?)", (name, text))
