"""Submitted files, by digest. Their bytes are kept for good; what the parser makes of them is only cached."""

import sqlite3
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from grader.gradebook.cache import Cache, source_digest
from grader.gradebook.tables import Table
from grader.records.codec import dump, load
from grader.records.submission import Cell, Summary

Parsed = tuple[Summary, list[Cell]]
Parser = Callable[[bytes], Parsed]  # a file that it refuses has the cause in `unreadable`

_PARSER_SOURCE = ("intake/*.py", "portable/*.py", "records/*.py")


class Files:
    def __init__(self, database: sqlite3.Connection, cache: Cache, parser: Parser | None) -> None:
        self.files, self.contents = Table(database, "files"), Table(database, "contents")
        self.cache, self.parser, self.made_by = cache, parser, source_digest(*_PARSER_SOURCE)

    def has_original(self, digest: str) -> bool:
        row = self.files.find(digest=digest)
        return bool(row and row["kept"] == "original")

    def save(self, digest: str, content: bytes, parsed: Parsed) -> None:
        """A mark names the work that it was made on, so that name is fixed here, and outlasts changes to the parser."""
        known, work = self.files.find(digest=digest), parsed[0].work_digest
        name = known["work"] if known else self._work_names.setdefault(work, work)
        self.files.put(digest=digest, work=name, refusal=None, is_notebook=1, kept="original")
        self._keep(digest, content)
        self._cache(digest, parsed)

    def save_refused(self, digest: str, content: bytes | None, cause: str, is_notebook: bool) -> None:
        """With `content`, a later parser can try again."""
        known, kept = self.files.find(digest=digest), "nothing" if content is None else "original"
        if not known or known["kept"] != kept:
            self.files.put(digest=digest, work="", refusal=cause, is_notebook=int(is_notebook), kept=kept)
            if content is not None:
                self._keep(digest, content)

    def content(self, digest: str) -> bytes:
        return zlib.decompress(self.contents.get(digest=digest)["compressed"])

    def summary(self, digest: str) -> Summary:
        row = self.files.get(digest=digest)
        parsed = None if row["kept"] == "nothing" else load(self._parsed("summary", digest), Summary)
        if not parsed or (parsed.unreadable and row["refusal"]):
            return Summary(unreadable=row["refusal"], is_notebook=bool(row["is_notebook"]))
        return replace(parsed, work_digest=row["work"])

    def cells(self, digest: str) -> list[Cell]:
        if self.files.get(digest=digest)["kept"] == "nothing":
            return []
        return load(self._parsed("cells", digest), list[Cell])

    @cached_property
    def _work_names(self) -> dict[str, str]:
        """By today's digest of the work, so that another save of marked work is still that work."""
        rows = [row for row in self.files.rows("rowid DESC") if row["work"]]
        return {load(self._parsed("summary", row["digest"]), Summary).work_digest: row["work"] for row in rows}

    def _keep(self, digest: str, content: bytes) -> None:
        self.contents.put(digest=digest, compressed=zlib.compress(content, 1))

    def _parsed(self, part: str, digest: str) -> str | bytes:
        if cached := self.cache.get(part, digest, self.made_by):
            return cached
        assert self.parser, "the gradebook was opened without a parser"
        return self._cache(digest, self.parser(self.content(digest)))[part]

    def _cache(self, digest: str, parsed: Parsed) -> dict[str, str]:
        parts = {"cells": dump(parsed[1], list[Cell]), "summary": dump(parsed[0])}
        for part, text in parts.items():
            self.cache.put(part, digest, text, self.made_by)
        return parts
