"""An LMS's own grade file: whom it lists, and the file to upload in return."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

from grader.config.roster import people, read_people_table
from grader.config.tables import Table
from grader.config.text import fold, read_bytes
from grader.errors import GraderError
from grader.lms import GRADE_FILES
from grader.lms.interface import Column, GradeFiles
from grader.records.submission import Enrolment


@dataclass(frozen=True)
class GradeFile:
    lms: GradeFiles
    table: Table

    def enrolments(self) -> list[Enrolment]:
        listed = self.lms.enrolments(self.table, dict(people(self.table)))
        return [Enrolment(row, upload) for row, upload in listed.items()]

    def column(self, wanted: str | None, exam_title: str) -> Column:
        columns, path = self.lms.columns(self.table), self.table.path
        if not columns:
            raise GraderError(
                f"{path}: no column takes a grade. Create the assignment in {self.lms.NAME} and export again."
            )
        if len(columns) == 1 and not wanted:
            return columns[0]
        name = fold(wanted or exam_title)
        named = [column for column in columns if name in (fold(column.title), fold(self.table.header[column.index]))]
        if len(named) != 1:
            titles = ", ".join(f"'{self.table.header[column.index]}'" for column in columns)
            raise GraderError(f"{path}: say which column to fill with --column. It has {titles}.")
        return named[0]

    def cell(self, row: int, column: Column) -> str:
        return "".join(self.table.rows[row - 1][column.index : column.index + 1]).strip()

    def filled(self, column: Column, scores: dict[int, float]) -> bytes:
        """`scores` are by row number. Other columns and rows are left out, or uploading would put back old grades."""
        table = self.table
        if not table.separator:
            raise GraderError(f"{table.path}: {self.lms.NAME} imports text files only. Export the grades as CSV.")
        original = read_bytes(table.path).decode(table.encoding)
        known = [column.maximum or "", *(self.cell(row, column) for row in scores)]
        marks = [found[1] for cell in known if (found := re.fullmatch(r"\d+([.,])\d{1,2}", cell))]
        decimal_mark = marks[0] if marks else "," if table.separator == ";" else "."
        frame = self.lms.frame(table)
        kept, rows = sorted({*frame.columns, column.index}), []
        for number in sorted({table.header_row + 1, *frame.rows, *scores}):
            cells = dict(enumerate(table.rows[number - 1]))
            if number in scores:
                cells |= frame.cells | {column.index: f"{scores[number]:.2f}".replace(".", decimal_mark)}
            rows.append([cells.get(index, "") for index in kept])
        text = io.StringIO()
        csv.writer(
            text,
            delimiter=table.separator,
            quoting=csv.QUOTE_ALL if original.startswith('"') else csv.QUOTE_MINIMAL,
            lineterminator="\r\n" if "\r\n" in original else "\n",
        ).writerows(rows)
        return text.getvalue().encode(table.encoding)


def recognise(table: Table) -> GradeFile | None:
    return next((GradeFile(lms, table) for lms in GRADE_FILES if lms.recognises(table)), None)


def read_grade_file(path: Path) -> GradeFile:
    if found := recognise(read_people_table(path)):
        return found
    names = ", ".join(lms.NAME for lms in GRADE_FILES)
    raise GraderError(f"{path}: this is no grade file of {names}. Download one from the LMS, and leave it unchanged.")
