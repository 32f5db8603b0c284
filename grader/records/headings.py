"""The comment that ends each heading of a sheet, by which a written answer's cells are found again.

For a written part it lists a digest of each cell that the sheet supplied, the heading's own included.
"""

import hashlib
import re
from collections.abc import Iterable

_COMMENT = re.compile(r"<!-- mle-grader part ([\w.-]{1,90})((?: [0-9a-f]{8}){0,20}) -->")


def heading_comment(name: str, supplied: Iterable[str] = ()) -> str:
    return f"<!-- {' '.join(['mle-grader part', name, *map(cell_digest, supplied)])} -->"


def read_heading(source: str) -> tuple[str, set[str]] | None:
    """The name of the part, and the digests. They are empty unless the part is a written one."""
    found = _COMMENT.search(source)
    return (found[1], set(found[2].split())) if found else None


def without_comment(source: str) -> str:
    return _COMMENT.sub("", source).rstrip()


def cell_digest(source: str) -> str:
    """Editors change white space when they save."""
    return hashlib.sha256("".join(without_comment(source).split()).encode()).hexdigest()[:8]
