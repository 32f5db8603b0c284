"""An exam folder: its paths, its settings, and messages that point into exam.toml."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from grader.config.schema import SECTIONS, ExamFile, Question
from grader.config.text import read_text
from grader.errors import GraderError, suggest

_CURES = {
    "missing": "This key is required. Add it.",
    "timezone_aware": "Add the time zone, as in 2027-03-03T13:00:00+09:00.",
    "datetime_type": "Write a time with its zone and without quotes, as in 2027-03-03T13:00:00+09:00.",
    "string_type": "Write it as text, in quotes.",
    "string_pattern_mismatch": "Use only letters, digits, _ and -.",
    "model_type": "Write it as a table, such as { key = value }.",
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

    def error(self, where: tuple[str | int, ...], message: str) -> GraderError:
        return GraderError(f"{_place(self.folder, self.text, where)}: {message}")

    def question_error(self, question: Question, key: str, message: str) -> GraderError:
        index = [other.id for other in self.questions].index(question.id)
        return self.error(("question", index, *filter(None, key.split("."))), message)


def read_exam(folder: Path) -> ExamConfig:
    if not (folder / "exam.toml").is_file():
        raise GraderError(f"{folder / 'exam.toml'}: there is no such file. Make an exam with `grader init {folder}`.")
    return parse_exam(folder, read_text(folder / "exam.toml"))


def parse_exam(folder: Path, text: str) -> ExamConfig:
    text = re.sub(r"\r\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " ")
    try:
        exam = ExamConfig(folder, text, ExamFile.model_validate(tomllib.loads(text)))
    except tomllib.TOMLDecodeError as error:
        cure = 'Write each line as key = value, once, with text in straight "quotes" and a point in decimals.'
        raise GraderError(f"{folder / 'exam.toml'}: {error}. {cure}") from None
    except ValidationError as invalid:
        # A misspelt key also makes the right one missing, so it is reported first.
        first = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
        where = tuple(part for part in first["loc"] if not re.fullmatch(r"float|int|bool|list\[.*", str(part)))
        raise GraderError(f"{_place(folder, text, where)}: {_explain(first, where)}") from None
    seen = set()
    for index, question in enumerate(exam.questions):
        if question.id.casefold() in seen:
            raise exam.error(
                ("question", index, "id"), f"'{question.id}' is used twice. Give each question its own id."
            )
        seen.add(question.id.casefold())
    return exam


def _explain(error: Any, where: tuple[str | int, ...]) -> str:
    if error["type"] == "extra_forbidden":
        parents = [part for part in where[:-1] if isinstance(part, str)]
        valid = (SECTIONS[parents[-1]] if parents else ExamFile).model_fields
        if parents and where[-1] in ExamFile.model_fields:
            return f"'{where[-1]}' belongs at the top of the file. Move it above the first [section]."
        return f"Unknown key '{where[-1]}'. {suggest(str(where[-1]), valid)}"
    if where == ("format",):
        return "This file is from a newer mle-grader. Upgrade, or set format = 1."
    if where == ("question",):
        return "An exam needs at least one question, each under its own [[question]] line."
    if error["type"] == "missing":
        return _CURES["missing"]
    if "truth" in where[:-1]:
        return f"{error['input']!r} will not do. Give one number, or a range such as [1, 5]."
    return f"{error['input']!r} will not do. " + _CURES.get(error["type"], f"{error['msg'].replace('Input', 'It')}.")


def _place(folder: Path, text: str, where: tuple[str | int, ...]) -> str:
    """The file, the line and the key. tomllib keeps no positions, so the line is searched for."""
    lines, line, label = text.split("\n"), None, ""
    first, last = 0, len(lines)
    if len(where) > 1 and where[0] == "question" and isinstance(index := where[1], int):
        starts = [number for number, content in enumerate(lines) if re.match(r"\s*\[\[\s*question\s*\]\]", content)]
        if index < len(starts):
            first, last = starts[index], [*starts, last][index + 1]
            line = first
        named = re.search(r"^\s*id\s*=\s*[\"'](.+?)[\"']", "\n".join(lines[first:last]), re.MULTILINE)
        label, where = f"question {named[1] if named and line is not None else index + 1}", where[2:]
    keys = [part for part in where if isinstance(part, str)]
    for key in keys:
        pattern = re.compile(rf"[^#]*?(?<![\w-]){re.escape(key)}[\"']?\s*[=.\]]")
        line = first = next((number for number in range(first, last) if pattern.match(lines[number])), line) or 0
    parts = [str(folder / "exam.toml"), f"line {line + 1}" if line is not None else "", label, ".".join(keys)]
    return ", ".join(filter(None, parts))
