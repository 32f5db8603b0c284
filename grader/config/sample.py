"""A table of observations, for `grader fit` and for a question's fixed sample."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from grader.config.tables import Table, read_table
from grader.config.text import fold, tidy
from grader.errors import GraderError, suggest
from grader.portable.records import Array, Data

Support = tuple[str, Callable[[Array], Array]]
Choice = Mapping[str, str | Sequence[str]]  # for a column of the problem, its title or titles in the file
Body = list[tuple[int, list[str]]]

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[,.]\d{3}")
_TRUTH_VALUES = {"true": "1", "false": "0"}
# How R, pandas, Excel, SQL, SAS, Stata and people write a missing value.
_GAPS = {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "null", "\\n", "none", "missing", ".", "..", "?"}
_GAPS |= {"-", "--", "\N{EN DASH}", "\N{EM DASH}"}


def read_sample(path: Path, supports: dict[str, Support], regression: bool, columns: Choice | None = None) -> Data:
    """A regression's first column, or an `X`, stands for every column of the file that has no other role."""
    if columns:
        return read_chosen_columns(path, supports, columns, regression)[0]
    regression = regression or next(iter(supports)) == "X"
    named = list(supports)[1:] if regression else list(supports)

    def is_header(cells: list[str]) -> bool:
        if not named:
            return _has_titles(cells)
        return {fold(name) for name in named} <= set(map(fold, cells))

    wanted = f"the {'columns' if len(supports) > 1 else 'column'} {', '.join(named)}"
    if regression:
        wanted = f"{wanted} and each predictor" if named else "each column"
    table = read_table(path, is_header, wanted)
    header, body = [fold(cell) for cell in table.header], table.body()
    if not body:
        raise table.error(table.header_row + 2, "there are no observations. Add them under the header.")
    for name in filter(None, header):
        if header.count(name) > 1:
            raise table.error(table.header_row + 1, f"the column '{name}' occurs twice. Rename or remove one.")
    places = {name: [header.index(fold(name))] for name in named}
    if regression:
        # A column without a name is the row index that pandas and R write.
        predictors = [index for index, name in enumerate(header) if name and [index] not in places.values()]
        if not predictors:
            raise GraderError(f"{path}: there is no predictor. Add a column such as x.")
        places = {next(iter(supports)): predictors} | places
    return _data(table, body, places, supports)


def read_chosen_columns(
    path: Path, supports: dict[str, Support], columns: Choice, regression: bool | None = None
) -> tuple[Data, int]:
    """The chosen columns, and how many rows were left out for a gap in one of them.

    A column that `columns` does not mention is found under its own name. Unless `regression` says otherwise, a problem
    with a `y` after its first column is taken for one.
    """
    if regression is None:
        regression = "y" in list(supports)[1:]
    titles = _titles(path, supports, columns, regression)
    table = _table_with(path, [title for listed in titles.values() for title in listed])
    places = {name: [_place(table, title) for title in listed] for name, listed in titles.items()}
    chosen = [index for indices in places.values() for index in indices]
    for index in chosen:
        if chosen.count(index) > 1:
            raise GraderError(f"{path}: the column '{table.header[index]}' is chosen twice. Name it once.")
    body = table.body()
    if not body:
        raise table.error(table.header_row + 2, "there are no observations. Add them under the header.")
    complete = [(number, row) for number, row in body if not any(row[index].lower() in _GAPS for index in chosen)]
    if not complete:
        emptiest = max(chosen, key=lambda index: sum(row[index].lower() in _GAPS for _, row in body))
        raise GraderError(
            f"{path}: every row has a gap, most often in '{table.header[emptiest]}'. Choose other columns."
        )
    return _data(table, complete, places, supports), len(body) - len(complete)


def _titles(path: Path, supports: dict[str, Support], columns: Choice, regression: bool) -> dict[str, list[str]]:
    first = next(iter(supports))
    given: dict[str, list[str]] = {}
    for role, choice in columns.items():
        name = first if role in ("x", "X") and role not in supports and (regression or first == "X") else role
        listed = [choice] if isinstance(choice, str) else list(choice)
        if name not in supports:
            raise GraderError(f"{path}: the problem has no column '{role}' to fill. {suggest(role, supports)}")
        if name in given:
            raise GraderError(f"{path}: x and X both name the predictors. Give one of them.")
        if not listed or not all(map(tidy, listed)):
            raise GraderError(f"{path}: a title for {role} is empty. Name a column of the file.")
        if len(listed) > 1 and name != "X" and not (regression and name == first):
            raise GraderError(f"{path}: {role} is one column, but {len(listed)} are named. Choose one.")
        given[name] = listed
    return {name: given.get(name, [name]) for name in supports}


def _table_with(path: Path, titles: list[str]) -> Table:
    wanted, folded = ", ".join(titles), set(map(fold, titles))
    try:
        return read_table(path, lambda cells: folded <= set(map(fold, cells)), wanted)
    except GraderError:
        # Some title is missing. The likeliest header lets `_place` say which, and what the file has instead.
        return read_table(path, _has_titles, wanted)


def _has_titles(cells: list[str]) -> bool:
    # With the wrong separator a row of numbers is one cell, so a title needs a letter.
    return any(re.search(r"[^\W\d_]", re.sub(r"\d[eE]", "", cell)) and cell.lower() not in _GAPS for cell in cells)


def _place(table: Table, title: str) -> int:
    header = table.header
    exact = [index for index, cell in enumerate(header) if cell == tidy(title)]
    found = exact or [index for index, cell in enumerate(header) if fold(cell) and fold(cell) == fold(title)]
    if not found:
        cure = suggest(title, [cell.lower() for cell in header if cell])
        raise table.error(table.header_row + 1, f"there is no column '{title}'. {cure}")
    if len(found) > 1:
        raise table.error(table.header_row + 1, f"the column '{title}' occurs twice. Rename or remove one.")
    return found[0]


def _data(table: Table, body: Body, places: dict[str, list[int]], supports: dict[str, Support]) -> Data:
    data = {}
    for name, indices in places.items():
        columns = np.column_stack([_column(table, body, index, supports[name]) for index in indices])
        data[name] = columns if len(indices) > 1 or name == "X" else columns[:, 0]
    return data


def _column(table: Table, body: Body, index: int, support: Support) -> Array:
    cells = [row[index].replace("\N{MINUS SIGN}", "-") for _, row in body]

    def refusal(position: int, why: str) -> GraderError:
        return table.error(body[position][0], f"'{cells[position]}' in column {table.header[index]} {why}")

    commas = [position for position, cell in enumerate(cells) if "," in cell]
    if commas and (any("." in cell for cell in cells) or all(_GROUPED.fullmatch(cells[at]) for at in commas)):
        raise refusal(commas[0], "is ambiguous. Use a decimal point, and no thousands separator.")
    # Where fields end in a semicolon, a point usually groups thousands.
    points = [position for position, cell in enumerate(cells) if "." in cell]
    if (
        table.separator == ";"
        and len(table.header) > 1
        and 0 < len(points) < len(cells)
        and all(_GROUPED.fullmatch(cells[at]) for at in points)
    ):
        raise refusal(
            points[0], "is ambiguous. Save the file without thousands separators, or with commas between fields."
        )
    values = np.array([_number(cell) for cell in cells])
    if len(values) > 1 and np.isnan(values).all():
        raise refusal(0, "is not a number, nor is anything below it. Code the column as numbers, or remove it.")
    description, holds = support
    for valid, wanted in ((np.isfinite(values), "a number"), (holds(values), description)):
        if not valid.all():
            raise refusal(int(valid.argmin()), f"is not {wanted}. Correct it, or remove the row.")
    return values


def _number(cell: str) -> float:
    try:
        return float(_TRUTH_VALUES.get(cell.lower(), cell).replace(",", "."))
    except ValueError:
        return math.nan
