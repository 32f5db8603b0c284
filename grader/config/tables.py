"""Spreadsheets as people save them: CSV with any usual separator and encoding, or xlsx."""

import csv
import io
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from grader.config.text import decode, read_bytes, tidy
from grader.errors import GraderError

# The semicolon comes first so that a single column keeps its decimal commas.
_SEPARATORS = ";,\t|"
_HEADER_WITHIN = 30  # rows
_MAX_ROWS = 2_000_000


@dataclass(frozen=True)
class Table:
    path: Path
    rows: list[list[str]]  # every row as it was written
    header_row: int
    separator: str = ""  # empty for a workbook
    encoding: str = ""

    @property
    def header(self) -> list[str]:
        return [tidy(cell) for cell in self.rows[self.header_row]]

    def body(self) -> list[tuple[int, list[str]]]:
        """The rows under the header that are not blank, as wide as it, numbered as a spreadsheet shows them."""
        width, body = len(self.header), []
        for number, row in enumerate(self.rows[self.header_row + 1 :], self.header_row + 2):
            cells = [cell.strip() for cell in row]
            if any(cells[width:]):
                raise self.error(number, "it has more cells than the header. Put quotes around text with a separator.")
            if any(cells):
                body.append((number, (cells + [""] * width)[:width]))
        return body

    def error(self, row: int, message: str) -> GraderError:
        return GraderError(f"{self.path}, row {row}: {message}")


def read_table(path: Path, is_header: Callable[[list[str]], bool], wanted: str) -> Table:
    """`wanted` describes the header, for the message when no row is one."""

    def find_header(rows: list[list[str]]) -> int | None:
        # A title above the header can look like one, but is narrower.
        found = [index for index, row in enumerate(rows) if is_header([tidy(cell) for cell in row])]
        return max(found, key=lambda index: sum(map(bool, rows[index])) > 1, default=None)

    content = read_bytes(path)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise GraderError(f"{path}: this is an old or password-protected Excel file. Save it as .xlsx or CSV.")
    tables = []
    if content.startswith(b"PK\x03\x04"):
        for rows in _worksheets(path, content):
            if (index := find_header(rows[:_HEADER_WITHIN])) is not None:
                tables.append(Table(path, rows, index))
        if len(tables) > 1:
            raise GraderError(f"{path}: {len(tables)} worksheets could be meant. Keep only the one to use.")
    else:
        text, encoding = decode(content, path)
        widths = {}
        for separator in _SEPARATORS:
            top = _split(path, text, separator, _HEADER_WITHIN)
            if (index := find_header(top)) is not None:
                widths[separator, index] = len(top[index])
        if widths:
            separator, index = max(widths, key=lambda found: widths[found])
            tables.append(Table(path, _split(path, text, separator), index, separator, encoding))
    if not tables:
        raise GraderError(f"{path}, row 1: no header found. Start the file with a row that names {wanted}.")
    return tables[0]


def _split(path: Path, text: str, separator: str, most: int | None = None) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=most is None)
    rows: list[list[str]] = []
    try:
        rows.extend(islice(reader, most))
    except csv.Error as error:
        if most is None:
            raise GraderError(f"{path}, row {len(rows) + 1}: {error}. Check the quotation marks.") from None
    return rows


def _worksheets(path: Path, content: bytes) -> list[list[list[str]]]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        return [[[_shown(cell) for cell in row] for row in islice(sheet.rows, _MAX_ROWS)] for sheet in sheets]
    except Exception as error:
        raise GraderError(f"{path}: the workbook cannot be read ({error}). Save it again as .xlsx or CSV.") from None


def _shown(cell: Any) -> str:
    value = cell.value
    if type(value) in (int, float) and value == int(value):
        # An id's leading zeros may exist only in the cell's format.
        return str(int(value)).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
    return "" if value is None else str(value)
