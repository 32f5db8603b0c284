"""An exam folder: its paths, its settings, and messages that point into exam.toml."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from grader.config.schema import EXAM_FORMAT, SECTIONS, ExamFile, PartKeys, Question
from grader.config.text import read_text
from grader.errors import GraderError, quoted, suggest

Where = tuple[str | int, ...]  # keys and positions, from the top of the file down

_UNION_BRANCH = re.compile(r"float|int|bool|str|[A-Z]\w+|(list|dict|constrained-)\W.*")
_CURES = {
    "missing": "This key is required. Add it.",
    "timezone_aware": "Add the time zone, as in 2027-03-03T13:00:00+09:00.",
    "datetime_type": "Write a time with its zone and without quotes, as in 2027-03-03T13:00:00+09:00.",
    "string_type": "Write it as text, in quotes.",
    "string_pattern_mismatch": "Use only letters, digits, _ and -.",
    "model_type": "Write it as a table, such as { key = value }.",
    "list_type": "Write it as a list, in [square brackets].",
    "dict_type": "Write it as a table, such as { name = value }.",
}


@dataclass(frozen=True)
class ExamConfig:
    folder: Path
    text: str
    settings: ExamFile

    @property
    def questions(self) -> list[Question]:
        return self.settings.question

    def is_format_2(self, part: str) -> bool:
        """In format 1, a written answer is asked for as `text=` and a prompt is not Jinja. Parts are always newer."""
        return self.settings.format >= 2 or "." in part

    def error(self, where: Where, message: str, lines_down: int = 0) -> GraderError:
        """`lines_down` is the line within a text of several lines, from 1."""
        return GraderError(f"{_place(self.folder, self.text, where, lines_down)}: {message}")

    def where(self, name: str) -> Where:
        """The place of a question, such as `q1`, or of a part, such as `q1.b`."""
        id_, _, part_id = name.partition(".")
        index = [question.id for question in self.questions].index(id_)
        parts = [part.id for part in self.questions[index].part]
        return ("question", index, "part", parts.index(part_id)) if part_id in parts else ("question", index)

    def error_in(self, name: str, key: str, message: str, lines_down: int = 0) -> GraderError:
        return self.error((*self.where(name), *filter(None, key.split("."))), message, lines_down)

    def invalid(self, within: Where, invalid: ValidationError) -> GraderError:
        return _invalid(self.folder, self.text, within, invalid)


def read_exam(folder: Path) -> ExamConfig:
    if not (folder / "exam.toml").is_file():
        cure = f"Make an exam with `grader init {quoted(folder)}`."
        raise GraderError(f"{folder / 'exam.toml'}: there is no such file. {cure}")
    return parse_exam(folder, read_text(folder / "exam.toml"))


def parse_exam(folder: Path, text: str) -> ExamConfig:
    text = re.sub(r"\r\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " ")
    try:
        exam = ExamConfig(folder, text, ExamFile.model_validate(tomllib.loads(text)))
    except tomllib.TOMLDecodeError as error:
        cure = 'Write each line as key = value, once, with text in straight "quotes" and a point in decimals.'
        if "\\" in str(error) or "escape" in str(error).lower():
            cure = "Put text that holds LaTeX in 'single quotes', where a backslash stays a backslash."
        raise GraderError(f"{folder / 'exam.toml'}: {error}. {cure}") from None
    except ValidationError as invalid:
        raise _invalid(folder, text, (), invalid) from None
    _refuse_twins(exam, ("question",), exam.questions)
    for index, question in enumerate(exam.questions):
        _refuse_twins(exam, ("question", index, "part"), question.part)
    return exam


def _refuse_twins(exam: ExamConfig, where: Where, entries: Sequence[PartKeys]) -> None:
    seen = set()
    for index, entry in enumerate(entries):
        if entry.id.casefold() in seen:
            raise exam.error((*where, index, "id"), f"'{entry.id}' is used twice. Give each {where[-1]} its own id.")
        seen.add(entry.id.casefold())


def _invalid(folder: Path, text: str, within: Where, invalid: ValidationError) -> GraderError:
    # A misspelt key also makes the right one missing, so it is reported first.
    first = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
    where = (*within, *(part for part in first["loc"] if not _UNION_BRANCH.fullmatch(str(part))))
    return GraderError(f"{_place(folder, text, where)}: {_explain(first, where)}")


def _explain(error: Any, where: Where) -> str:
    if error["type"] == "extra_forbidden":
        parents = [part for part in where[:-1] if isinstance(part, str)]
        if parents and parents[-1] not in SECTIONS:
            return f"Unknown key '{where[-1]}'. Remove it."
        valid = (SECTIONS[parents[-1]] if parents else ExamFile).model_fields
        if parents and where[-1] in ExamFile.model_fields:
            return f"'{where[-1]}' belongs at the top of the file. Move it above the first [section]."
        return f"Unknown key '{where[-1]}'. {suggest(str(where[-1]), valid)}"
    if where == ("format",):
        return f"This file is from a newer mle-grader. Upgrade, or set format = {EXAM_FORMAT}."
    if where == ("question",):
        return "An exam needs at least one question, each under its own [[question]] line."
    if error["type"] == "string_pattern_mismatch" and {"key", "inputs", "mistakes"} & set(where):
        return f'{error["input"]!r} will not do. Name a file and a function in it, as in "keys.py:mean_wait".'
    if "rubric" in where:
        return 'Write each item as its text and its points, as in [["sets the score to zero", 2]].'
    if error["type"] == "rule":  # one of the schema's own, already in words
        return str(error["msg"])
    if error["type"] == "missing":
        return _CURES["missing"]
    if {"truth", "known", "at"} & set(where[:-1]):
        return f"{error['input']!r} will not do. Give one number, or a range such as [1, 5]."
    return f"{error['input']!r} will not do. " + _CURES.get(error["type"], f"{error['msg'].replace('Input', 'It')}.")


def _place(folder: Path, text: str, where: Where, lines_down: int = 0) -> str:
    """The file, the line and the key. tomllib keeps no positions, so the line is searched for."""
    lines, line, labels = text.split("\n"), None, []
    first, last, header = 0, len(lines), ""
    while len(where) > 1 and where[0] in ("question", "part", "pool") and isinstance(index := where[1], int):
        header += rf"\s*\.\s*{where[0]}" if header else str(where[0])
        starts = [number for number in range(first, last) if re.match(rf"\s*\[\[\s*{header}\s*\]\]", lines[number])]
        named = None
        if index < len(starts):
            first, last = starts[index], [*starts, last][index + 1]
            line = first
            named = re.search(r"^\s*id\s*=\s*[\"'](.+?)[\"']", "\n".join(lines[first:last]), re.MULTILINE)
        labels.append(f"{where[0]} {named[1] if named and where[0] != 'pool' else index + 1}")
        where = where[2:]
    keys = [part for part in where if isinstance(part, str)]
    for key in keys:
        pattern = re.compile(rf"[^#]*?(?<![\w-]){re.escape(key)}[\"']?\s*[=.\]]")
        line = next((number for number in range(first, last) if pattern.match(lines[number])), line)
        first = line or 0
    if line is not None and lines_down:
        # TOML drops the line break that follows opening triple quotes.
        line += lines_down if lines[line].rstrip().endswith(('= """', "= '''")) else lines_down - 1
    parts = [str(folder / "exam.toml"), f"line {line + 1}" if line is not None else "", *labels, ".".join(keys)]
    return ", ".join(filter(None, parts))
