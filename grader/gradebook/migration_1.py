"""The tables of the first release. A new gradebook starts from them too, so every gradebook takes the same steps."""

import sqlite3
from pathlib import Path

from grader.gradebook.tables import execute_all


def apply(database: sqlite3.Connection, folder: Path) -> None:
    execute_all(database, Path(__file__).with_suffix(".sql").read_text(encoding="utf-8"))
