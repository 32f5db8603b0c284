"""A student's cells as syntax trees, and edits of their text that keep the student's own layout."""

import ast
import re
import threading
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from grader.records.repair import Repair, RepairReason
from grader.records.submission import Cell

# Brackets that an edit adds to be safe. The student is shown only those that change the meaning.
_OPEN, _CLOSE = "\ue000", "\ue001"
_AS_BRACKETS = str.maketrans({_OPEN: "(", _CLOSE: ")"})
_INNERMOST = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}")
_MAGIC = re.compile(r"^([ \t]*)(%[%A-Za-z]|![^=\n]).*", re.MULTILINE)
# Before Python 3.11.8, two threads that parse at once can fail each other.
_PARSING = threading.Lock()
Node = TypeVar("Node", bound=ast.AST)


@dataclass(frozen=True, order=True)
class Change:
    cell: int  # an index into the program's cells
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Edit:
    changes: tuple[Change, ...]  # all in one cell
    kind: str  # names its message under [repairs]
    rank: int = 0  # likelier edits have a lower rank, and are tried first
    reason: RepairReason | None = field(default=None, compare=False)

    def counts_as(self, reason: RepairReason | None) -> "Edit":
        return replace(self, reason=reason)


def parse(source: str) -> ast.Module | None:
    """A magic is read as a statement that does nothing, and every position stays as it is."""

    def idle(magic: re.Match[str]) -> str:
        return ("" if magic[2] == "%%" else f"{magic[1]}0").ljust(len(magic[0]))

    for text in (source, _MAGIC.sub(idle, source)):
        try:
            with _PARSING, warnings.catch_warnings(action="ignore"):
                return ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    return None


def last_name(node: ast.AST) -> str:
    """`log` for `tf.math.log`, and for a call of it."""
    if isinstance(node, ast.Call):
        return last_name(node.func)
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def number(node: ast.AST) -> int | float | None:
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float) and not isinstance(node.value, bool):
        return node.value
    return None


def inside(roots: Iterable[ast.AST], kind: type[Node]) -> list[Node]:
    return [node for root in roots for node in ast.walk(root) if isinstance(node, kind)]


def names_read(*roots: ast.AST) -> set[str]:
    return {name.id for name in inside(roots, ast.Name) if isinstance(name.ctx, ast.Load)}


class Program:
    def __init__(self, cells: list[Cell], unused: dict[int, set[int]]) -> None:
        """`unused` gives, by cell number, the lines that are neither run nor edited."""
        self.cells = cells
        self.sources = [_blanked(cell.source, unused.get(cell.number, set())) for cell in cells]
        self.trees = [parse(source) for source in self.sources]
        self.nodes: list[ast.AST] = []
        self._cell: dict[ast.AST, int] = {}
        self._parent: dict[ast.AST, ast.AST] = {}
        self._lines = [source.split("\n") for source in self.sources]
        for index, tree in enumerate(self.trees):
            for node in ast.walk(tree) if tree else ():
                self.nodes.append(node)
                self._cell[node] = index
                self._parent |= dict.fromkeys(ast.iter_child_nodes(node), node)

    def all(self, kind: type[Node]) -> list[Node]:
        return [node for node in self.nodes if isinstance(node, kind)]

    def parent(self, node: ast.AST) -> ast.AST | None:
        return self._parent.get(node)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parent:
            node = self._parent[node]
            yield node

    def statement(self, node: ast.AST) -> ast.AST:
        return next((outer for outer in (node, *self.ancestors(node)) if isinstance(outer, ast.stmt)), node)

    def cell_of(self, node: ast.AST) -> int:
        return self._cell[node]

    @cached_property
    def modules(self) -> dict[str, str]:
        """What each imported name stands for."""
        return {alias.asname or alias.name.partition(".")[0]: alias.name for alias in self.all(ast.alias)}

    def offset(self, cell: int, line: int, column: int = 0) -> int:
        """Syntax trees count columns in bytes."""
        lines = self._lines[cell]
        return sum(len(text) + 1 for text in lines[: line - 1]) + len(lines[line - 1].encode()[:column].decode())

    def span(self, node: ast.AST) -> tuple[int, int]:
        cell, place = self._cell[node], vars(node)
        return (
            self.offset(cell, place["lineno"], place["col_offset"]),
            self.offset(cell, place["end_lineno"], place["end_col_offset"]),
        )

    def text(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self.sources[self._cell[node]][start:end]

    def put(self, node: ast.AST, text: str) -> Change:
        return Change(self._cell[node], *self.span(node), text)

    def rewrite(self, node: ast.AST, template: str, *parts: ast.AST) -> Change:
        """Replace an expression. The template's {} are the given parts, or else the expression itself."""
        texts = [f"{_OPEN}{self.text(part)}{_CLOSE}" for part in parts or [node]]
        return self.put(node, f"{_OPEN}{template.format(*texts)}{_CLOSE}")

    def rename(self, node: ast.AST, name: str) -> Change:
        """Replace the last name of `a` or `a.b.c`."""
        end = self.span(node)[1]
        return Change(self._cell[node], end - len(last_name(node)), end, name)

    def swap(self, first: ast.AST, second: ast.AST) -> tuple[Change, Change]:
        return self.put(first, self.text(second)), self.put(second, self.text(first))

    def operator(self, left: ast.AST, right: ast.AST, symbol: str) -> Change:
        """Replace the operator that stands between two nodes."""
        cell, start, end = self._cell[left], self.span(left)[1], self.span(right)[0]
        between = re.sub(r"#.*", lambda comment: " " * len(comment[0]), self.sources[cell][start:end])
        found = re.search(r"[-+*/@^%<>=!&|]+", between)
        first, last = found.span() if found else (0, 0)
        return Change(cell, start + first, start + last, symbol)

    def add_argument(self, call: ast.Call, text: str) -> Change:
        given: list[ast.AST] = [*call.args, *call.keywords]
        if not given:
            end = self.span(call)[1] - 1
            return Change(self._cell[call], end, end, text)
        before = self.text(call)[:-1].rstrip()
        end = self.span(call)[0] + len(before)
        return Change(self._cell[call], end, end, f" {text}" if before.endswith(",") else f", {text}")

    def edited(self, edit: Edit) -> list[str]:
        sources, cell = list(self.sources), edit.changes[0].cell
        sources[cell] = _applied(sources[cell], edit.changes).translate(_AS_BRACKETS)
        return sources

    def shown(self, edit: Edit) -> Repair:
        cell = self.cells[edit.changes[0].cell]
        before = cell.source.split("\n")
        after = _without_spare_brackets(_applied(cell.source, edit.changes)).split("\n")
        first = 0
        while first < min(len(before), len(after)) - 1 and before[first] == after[first]:
            first += 1
        while min(len(before), len(after)) > first + 1 and before[-1] == after[-1]:
            del before[-1], after[-1]
        lines = list(zip(before[first:], after[first:], strict=False))
        if len(before) == len(after):
            before, after, start = (
                [old for old, new in lines if old != new],
                [new for old, new in lines if old != new],
                0,
            )
        else:
            start = first
        line, becomes = "\n".join(before[start:]), "\n".join(after[start:])
        if edit.kind != "indent" and "\n" not in line + becomes:
            line, becomes = line.strip(), becomes.strip()
        return Repair(cell.number, first + 1, line, becomes, edit.kind, edit.reason)


def meaning(source: str) -> str | None:
    """The same for two texts that differ only in layout, and None for one that does not parse."""
    tree = parse(source)
    return ast.dump(tree) if tree else None


def _blanked(source: str, lines: set[int]) -> str:
    return "\n".join(" " * len(text) if at in lines else text for at, text in enumerate(source.split("\n"), 1))


def _applied(source: str, changes: Iterable[Change]) -> str:
    for change in sorted(changes, reverse=True):
        source = source[: change.start] + change.text + source[change.end :]
    return source


def _without_spare_brackets(source: str) -> str:
    wanted = meaning(source.translate(_AS_BRACKETS))
    while _INNERMOST.search(source):
        bare = _INNERMOST.sub(r"\1", source, count=1)
        is_spare = meaning(bare.translate(_AS_BRACKETS)) == wanted
        source = bare if is_spare else _INNERMOST.sub(r"(\1)", source, count=1)
    return source
