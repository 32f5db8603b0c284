"""Files that came back, and their runs."""

import sqlite3

from grader.records.codec import dump, load
from grader.records.run import Outputs, Run
from grader.records.submission import Attempt, Cell, Summary, Upload


class ReturnedTables:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.db = database

    def has_file(self, digest: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM files WHERE digest = ?", (digest,)).fetchone())

    def save_file(self, digest: str, summary: Summary, cells: list[Cell]) -> None:
        self.db.execute("REPLACE INTO files VALUES (?, ?, ?)", (digest, dump(summary), dump(cells, list[Cell])))

    def cells(self, digest: str) -> list[Cell]:
        return load(self.db.execute("SELECT cells FROM files WHERE digest = ?", (digest,)).fetchone()[0], list[Cell])

    def origins(self) -> list[str]:
        return [origin for (origin,) in self.db.execute("SELECT DISTINCT origin FROM attempts ORDER BY 1")]

    def attempts(self) -> dict[str, list[Attempt]]:
        """By origin."""
        found: dict[str, list[Attempt]] = {}
        query = "SELECT origin, file, digest, summary, upload FROM attempts JOIN files USING (digest) ORDER BY 1, 2, 3"
        for origin, file, digest, summary, upload in self.db.execute(query):
            attempt = Attempt(file, digest, load(summary, Summary), load(upload, Upload) if upload else None)
            found.setdefault(origin, []).append(attempt)
        return found

    def replace_attempts(self, origin: str, attempts: list[tuple[str, str, Upload | None]]) -> set[str]:
        """Each is (file, digest, upload). Returns the files that are no longer there."""
        before = self.db.execute("SELECT file, digest FROM attempts WHERE origin = ?", (origin,)).fetchall()
        self.db.execute("DELETE FROM attempts WHERE origin = ?", (origin,))
        rows = [(origin, file, digest, dump(upload) if upload else "") for file, digest, upload in attempts]
        self.db.executemany("REPLACE INTO attempts VALUES (?, ?, ?, ?)", rows)
        files, digests = {row[1] for row in rows}, {row[2] for row in rows}
        return {file for file, digest in before if file not in files and digest not in digests}

    def run(self, id_: str) -> Run | None:
        row = self.db.execute("SELECT record FROM runs WHERE id = ?", (id_,)).fetchone()
        return load(row[0], Run) if row else None

    def outputs(self, id_: str) -> Outputs:
        row = self.db.execute("SELECT outputs FROM runs WHERE id = ?", (id_,)).fetchone()
        return load(row[0], Outputs) if row else {}

    def save_run(self, id_: str, run: Run, outputs: Outputs) -> None:
        self.db.execute("REPLACE INTO runs VALUES (?, ?, ?)", (id_, dump(run), dump(outputs, Outputs)))
