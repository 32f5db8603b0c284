"""A written answer as the TA reads it."""

import re

from grader.records.headings import without_comment
from grader.records.submission import Cell


def written_text(given: str | None, cells: list[Cell]) -> str:
    """Markdown: what was `given` as `text=`, then the cells under the heading, with code in fences."""
    pieces = [_fenced(cell.source) if cell.is_code else without_comment(cell.source) for cell in cells]
    return "\n\n".join(filter(None, [given, *pieces]))


def _fenced(code: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return f"{fence}python\n{code.strip()}\n{fence}"
