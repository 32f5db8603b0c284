"""A table of observations, for `grader fit` and for a question's fixed sample."""

import math
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from grader.config.tables import Table, read_table
from grader.config.text import fold
from grader.errors import GraderError
from grader.portable.records import Array, Data

Support = tuple[str, Callable[[Array], Array]]

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[,.]\d{3}")
_TRUTH_VALUES = {"true": "1", "false": "0"}


def read_sample(path: Path, supports: dict[str, Support], regression: bool) -> Data:
    """In a regression, the first column stands for every column of the file that has no other role."""
    named = list(supports)[1:] if regression else list(supports)

    def is_header(cells: list[str]) -> bool:
        return {fold(name) for name in named} <= set(map(fold, cells))

    wanted = f"the {'columns' if len(supports) > 1 else 'column'} {', '.join(named)}"
    if regression:
        wanted += " and each predictor"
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
    data = {}
    for name, indices in places.items():
        columns = np.column_stack([_column(table, body, index, supports[name]) for index in indices])
        data[name] = columns if len(indices) > 1 or name == "X" else columns[:, 0]
    return data


def _column(table: Table, body: list[tuple[int, list[str]]], index: int, support: Support) -> Array:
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
