"""Finds where the author wrote something that turned up in a sheet or a solution."""

import ast
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from grader.config.text import read_text

_UNSEEDED = re.compile(
    r"\brandom\.(?!RandomState|Generator|default_rng|seed)\w+\(|\b(default_rng|RandomState)\(\)|\.rvs\((?!.*random_state)"
)


def line_of_code(lines: Iterable[str], files: list[Path]) -> str | None:
    """The place of the first of these lines that comes from one of the author's files."""
    places = dict(reversed(list(_statements(files))))
    return next((places[line] for line in lines if line in places), None)


def line_of_chance(code: str, files: list[Path]) -> str | None:
    """The place where `code` draws random numbers that no seed decides."""
    return line_of_code([line.strip() for line in code.splitlines() if _UNSEEDED.search(line)], files)


def line_of_text(pieces: Iterable[str], files: list[Path]) -> str | None:
    """The place of the first piece that stands in one of the files."""
    lines = [(path, *line) for path in files for line in enumerate(read_text(path).split("\n"), 1)]
    for piece in pieces:
        for path, number, line in lines:
            if piece in line and not (path.suffix == ".toml" and line.lstrip().startswith("# ")):
                return f"{path}, line {number}"
    return None


def _statements(files: list[Path]) -> Iterator[tuple[str, str]]:
    """Notebooks show Python as `ast.unparse` writes it, and a template's lines as they are."""
    for path in files:
        if path.suffix == ".py":
            nodes = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.stmt)]
            lines = [(node.lineno, ast.unparse(node).partition("\n")[0]) for node in nodes]
        else:
            lines = list(enumerate(read_text(path).split("\n"), 1))
        yield from ((text.strip(), f"{path}, line {number}") for number, text in sorted(lines) if text.strip())
