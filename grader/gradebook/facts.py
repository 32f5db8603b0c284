"""Small texts that belong to the exam as a whole, by name."""

import sqlite3

from grader.gradebook.tables import Table


class Facts:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.table = Table(database, "facts")

    def get(self, name: str) -> str | None:
        row = self.table.find(name=name)
        return row["value"] if row else None

    def put(self, name: str, text: str) -> None:
        if self.get(name) != text:
            self.table.put(name=name, value=text)
