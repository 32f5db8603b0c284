"""Cuts a notebook down to what one part needs, so that a trial is cheap."""

import ast
from collections import defaultdict
from collections.abc import Collection

from grader.records.run import Failure
from grader.records.submission import Cell
from grader.repairs.program import Program, parse
from grader.repairs.roles import only_shows
from grader.scoring.dependence import Dependence
from grader.scoring.statements import read_statements

_MAX_CODE = 100_000  # characters; every edit of a longer program would take long even to list


def programs_for(part: str, cells: list[Cell], failures: list[Failure], parts: Collection[str]) -> list[Program]:
    """The code that the part depends on and, in case that misses something, all code up to its answer."""
    steps = Dependence(cells, failures, parts).steps
    answering = [at for at, step in enumerate(steps) if any(asked == part for asked, _ in step.answers)]
    if not answering:
        return []
    steps = steps[: answering[-1] + 1]
    cells = [cell for cell in cells if cell.is_code and cell.number <= steps[-1].cell]
    statements = {cell.number: _statements(cell) for cell in cells}
    failed = {failure.cell: failure.statement for failure in failures}
    needed, wanted, nearby = defaultdict[int, set[int]](set), set[str](), False
    for at, step in reversed(list(enumerate(steps))):
        # The work since the last answer stays even if unused, since the slip may be that it is not used.
        nearby = at in answering or (nearby and not step.answers)
        own = statements.get(step.cell)
        is_idle = own and only_shows(own[step.index])
        stops_the_cell = failed.get(step.cell) == step.index and needed[step.cell]
        if (nearby and not is_idle) or step.writes & wanted or stops_the_cell or step.assigns_unknown:
            needed[step.cell].add(step.index)
            wanted = (wanted - step.statement.replaces) | step.reads
    kept = [cell for cell in cells if needed[cell.number]]
    unused = {cell.number: _lines_outside(statements[cell.number], needed[cell.number]) for cell in kept}
    versions = [(kept, unused), (cells, {})]
    return [Program(some, lines) for some, lines in versions if sum(len(cell.source) for cell in some) <= _MAX_CODE]


def _statements(cell: Cell) -> list[ast.stmt]:
    """Numbered as the dependence numbers them, or none where that cannot be done. The whole cell then runs."""
    tree = parse(cell.source)
    return tree.body if tree and len(tree.body) == len(read_statements(cell.source)) else []


def _lines_outside(statements: list[ast.stmt], needed: set[int]) -> set[int]:
    def lines(statement: ast.stmt) -> range:
        first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
        return range(first, (statement.end_lineno or first) + 1)

    kept = {line for at, statement in enumerate(statements) if at in needed for line in lines(statement)}
    return {line for statement in statements for line in lines(statement)} - kept
