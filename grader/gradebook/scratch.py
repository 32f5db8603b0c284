"""A gradebook in memory, for questions that are being tried and not issued."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from grader.gradebook.book import FILE_NAME, Gradebook
from grader.gradebook.cache import Cache
from grader.gradebook.migrations import migrate
from grader.gradebook.tables import Table
from grader.gradebook.turns import Turn


class ScratchBook(Gradebook):
    def forget(self, question: str) -> None:
        """The question is then new again."""
        for name in ("keys", "samples", "revisions"):
            Table(self._database, name).delete(question=question)


@contextmanager
def scratch_book() -> Iterator[ScratchBook]:
    with TemporaryDirectory() as folder, closing(sqlite3.connect(":memory:")) as database:
        migrate(database, Path(folder, "private", FILE_NAME))
        with closing(Cache(Path(folder, "cache.sqlite"))) as cache:
            yield ScratchBook(database, cache, None, Turn(Path(folder), None))
