"""The class list: a plain spreadsheet, or an LMS's export."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from grader.config.layouts import english_headers
from grader.config.tables import Table, read_table
from grader.config.text import fold, tidy
from grader.errors import GraderError
from grader.files import packaged

# Folded headers, the most telling first. Canvas's `ID` and Moodle's `Identifier` are internal numbers, so they
# come after the student numbers and logins that stand beside them.
_NUMBERS = ["sisuserid", "studentid", "studentnumber", "studentno", "idnumber", "orgdefinedid", "sid", "학번"]
_NUMBERS += ["matrikelnummer", "númerodeid", "idnummer", "id번호", "학생번호", "matriculationnumber"]
_LOGINS = ["username", "login", "loginid", "userid", "netid", "아이디", "사용자이름"]
_EMAILS = ["email", "emailaddress", "mail", "이메일", "이메일주소", "emailadresse", "direccióndecorreo"]
_IDS = [*_NUMBERS, "sisloginid", "id", *_LOGINS, *_EMAILS, "identifier"]
_NAMES = ["name", "fullname", "studentname", "student", "이름", "성명", "학생명", "vollständigername", "nombrecompleto"]
_GIVEN_NAMES = ["firstname", "givenname", "vorname", "이름"]
_FAMILY_NAMES = ["lastname", "surname", "familyname", "nachname", "성"]
_ANY_NAME = {*_NAMES, *_GIVEN_NAMES, *_FAMILY_NAMES}

_NOT_STUDENTS = {"pointspossible", "studenttest"}
_SAFE_ID = re.compile(r"\w[\w.@+-]{0,79}")
_RESERVED_ID = re.compile(r"exam|all-sheets|con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)
_DAMAGED_ID = re.compile(r"\d([.,]\d+)?E\+\d+|\d+[.,]0+", re.IGNORECASE)
SUFFIXES = (".csv", ".tsv", ".txt", ".xls", ".xlsx")


@dataclass(frozen=True)
class Student:
    id: str
    name: str
    email: str = ""
    aliases: list[str] = field(default_factory=list)  # every id, login and address on the row


def find_roster(folder: Path) -> Path:
    paths = [p for p in sorted(folder.iterdir()) if p.stem.lower() == "roster" and p.suffix.lower() in SUFFIXES]
    if len(paths) > 1:
        starter = (packaged("templates") / "starter" / "roster.csv").read_bytes()
        paths = [path for path in paths if path.read_bytes() != starter]
    if len(paths) > 1:
        raise GraderError(f"{folder}: both {paths[0].name} and {paths[1].name} could be the roster. Remove one.")
    if not paths:
        raise GraderError(f"{folder / 'roster.csv'}: there is no such file. Add it, with the columns id and name.")
    return paths[0]


def read_people_table(path: Path) -> Table:
    def is_header(cells: list[str]) -> bool:
        return any(fold(cell) in _IDS for cell in cells)

    def is_wide(cells: list[str]) -> bool:
        return sum(map(bool, cells)) > 2 and not any("@" in cell for cell in cells)

    wanted = "the columns id and name, or leave an LMS's file as it was downloaded"
    try:
        return read_table(path, is_header, wanted)
    except GraderError:
        # An LMS's file may be in a language of which we know no header.
        with suppress(GraderError):
            if english_headers(table := read_table(path, is_wide, wanted)):
                return table
        raise


def people(table: Table) -> list[tuple[int, Student]]:
    """Each student's row number and details, unchecked. Skips the rows that Canvas adds."""
    header = _header(table)
    rows = [(number, dict(zip(header, map(_unwrap, cells), strict=True))) for number, cells in table.body()]
    if "section" in header and "id" in header:
        rows = [(number, row) for number, row in rows if not _is_added_by_canvas(row)]
    # In a plain roster, a column that is added later must not change who is who.
    candidates = ["id", *_IDS] if "name" in header else _IDS
    id_column = next((column for column in candidates if any(row.get(column) for _, row in rows)), "")
    alias_columns = [id_column, *_NUMBERS, "sisloginid", *_LOGINS, *_EMAILS]

    def student(row: dict[str, str]) -> Student:
        id_ = row.get(id_column, "")
        aliases = list(dict.fromkeys(row[column] for column in alias_columns if row.get(column)))
        if id_column == "identifier":
            id_ = re.sub("[ /]", "", id_)
        return Student(id_, _name(row), _first(row, _EMAILS), aliases)

    return [(number, student(row)) for number, row in rows]


def read_roster(table: Table) -> list[Student]:
    header = _header(table)
    for column in {*_IDS, *_NAMES}:
        if header.count(column) > 1:
            raise table.error(table.header_row + 1, f"the column '{column}' occurs twice. Rename or remove one.")
    listed, seen = people(table), dict[str, int]()
    if not listed:
        raise table.error(table.header_row + 2, "there are no students. Add one row for each.")
    if not {*_ANY_NAME, "orgdefinedid"} & set(header) and set(header) - {*_IDS, ""}:
        raise table.error(table.header_row + 1, "no column holds the names. Add one with the header 'name'.")
    for number, student in listed:
        if complaint := _complaint(student.id, seen):
            raise table.error(number, complaint)
        seen[student.id.casefold()] = number
    return [student for _, student in listed]


def _header(table: Table) -> list[str]:
    """Folded, and in English where an LMS's layout says what a column is."""
    header = [fold(cell) for cell in table.header]
    is_identifier = header[0] == "id" and all("/" in cells[0] for _, cells in table.body())  # Teilnehmer/in7315
    # Where the headers alone say who is who they decide, since issued sheets depend on the ids.
    if _ANY_NAME & set(header) and set(_IDS) & set(header) and not is_identifier:
        return header
    for index, english in english_headers(table).items():
        if english == "idnumber" and set(_NUMBERS) & set(header):
            continue
        if english == "identifier" or (header[index] not in _IDS and english not in header):
            header[index] = english
    return header


def _is_added_by_canvas(row: dict[str, str]) -> bool:
    name = fold(_name(row))
    if not name or name in _NOT_STUDENTS:
        return True
    is_canvas = "sisloginid" in row or next(iter(row)) in ("student", "lastname")
    if not is_canvas or row.get("sisuserid"):
        return False
    is_points_row = "sisloginid" in row and not (row["id"] or row["sisloginid"] or row["section"])
    # The test student's name is translated, but its login is always a long hash.
    return is_points_row or name == "teststudent" or bool(re.fullmatch("[0-9a-f]{40}", row.get("sisloginid", "")))


def _complaint(id_: str, seen: dict[str, int]) -> str | None:
    if not id_:
        return "the id is empty. Fill it in, or remove the row."
    if _DAMAGED_ID.fullmatch(id_):
        return f"a spreadsheet has rewritten the id as '{id_}'. Format the column as text and enter the ids again."
    if not _SAFE_ID.fullmatch(id_) or _RESERVED_ID.fullmatch(id_):
        return f"the id '{id_}' cannot name a student's file. Use another, of up to 80 letters, digits and . _ - @ +"
    if fold(id_) in _IDS:
        return "the header is repeated here. Remove the row."
    if id_.casefold() in seen:
        return f"the id '{id_}' is also in row {seen[id_.casefold()]}. Give each student one row and their own id."
    return None


def _unwrap(cell: str) -> str:
    """Undo what exports do to keep a value as text: Excel's ="007" and Brightspace's #007."""
    return tidy(re.sub(r'^="(.*)"$|^#(\S+)$', r"\1\2", cell))


def _first(row: dict[str, str], columns: list[str]) -> str:
    return next((row[column] for column in columns if row.get(column)), "")


def _name(row: dict[str, str]) -> str:
    given, family = _first(row, _GIVEN_NAMES), _first(row, _FAMILY_NAMES)
    if given and family:
        return family + given if re.fullmatch("[가-힣]+", family + given) else f"{given} {family}"
    return _first(row, _NAMES) or given or family
