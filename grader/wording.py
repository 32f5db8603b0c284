"""Templates and messages in one language. The exam's own are found first, and English fills any gap."""

import re
import tomllib
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2

from grader.config.text import read_text
from grader.errors import GraderError, suggest
from grader.files import packaged


class Wording:
    def __init__(self, language: str, exam_folder: Path | None = None) -> None:
        built_in = packaged("templates")
        own = [exam_folder / "templates"] if exam_folder else []
        self.folders = [*(root / language for root in own), *own, built_in / language]
        self.folders += [*(root / "en" for root in own), built_in / "en", built_in]
        self.messages: dict[str, Any] = {}
        for folder in reversed(self.folders):
            for path in sorted(folder.glob("messages.*toml")):
                _merge(self.messages, _read_messages(path), path, folder.is_relative_to(built_in))
        self.jinja = jinja2.Environment(
            loader=jinja2.FunctionLoader(self._load),
            autoescape=jinja2.select_autoescape(["html.j2", "svg.j2"]),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self.jinja.filters["number"] = number
        self.jinja.globals.update(say=self.messages, language=language)

    def render(self, name: str, **context: Any) -> str:
        with self._blaming():
            return self.jinja.get_template(name).render(context).strip()

    def render_parts(self, name: str, macro: str, **context: Any) -> tuple[str, str]:
        """A template's body, and the output of a macro that it may define."""
        with self._blaming():
            module = self.jinja.get_template(name).make_module(context)
            return str(module).strip(), getattr(module, macro, str)().strip()

    def _load(self, name: str) -> tuple[str, str, None] | None:
        path = next((folder / name for folder in self.folders if (folder / name).is_file()), None)
        return (read_text(path), str(path), None) if path else None

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        try:
            yield
        except jinja2.TemplateSyntaxError as error:
            raise GraderError(f"{error.filename}, line {error.lineno}: {error.message}") from None
        except GraderError:
            raise
        except Exception as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(".j2")]
            if frames:
                raise GraderError(f"{frames[-1].filename}, line {frames[-1].lineno}: {error}") from error
            if isinstance(error, jinja2.TemplateNotFound):
                raise GraderError(f"{self.folders[0] / str(error.name)}: there is no such file. Write it.") from None
            raise


def languages(exam_folder: Path | None = None) -> list[str]:
    roots = [packaged("templates"), *([exam_folder / "templates"] if exam_folder else [])]
    return sorted({path.parent.name for root in roots for path in root.glob("*/messages.toml")})


def number(value: float, digits: int = 7) -> str:
    return f"{value:.{digits}g}"


def _read_messages(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise GraderError(f"{path}: {error}.") from None


def _merge(into: dict[str, Any], extra: dict[str, Any], path: Path, built_in: bool, section: str = "") -> None:
    """A message is filled in much later, some inside a student's notebook, so a bad one is refused now."""
    for key, value in extra.items():
        old = into.get(key)
        if not built_in:
            if old is None and not section.endswith("hints."):
                raise GraderError(f"{path}, {section}{key}: unknown message. {suggest(key, into)}")
            if not isinstance(value, type(old or "")):
                raise GraderError(f"{path}, {section}{key}: give it the same form as in the built-in messages.toml.")
            if isinstance(value, str) and not section.endswith("hints.") and not _blanks(value) <= _blanks(str(old)):
                raise GraderError(f"{path}, {section}{key}: use only the blanks in the built-in text: {old}")
        if isinstance(value, dict):
            _merge(into.setdefault(key, {}), value, path, built_in, f"{section}{key}.")
        else:
            into[key] = value


def _blanks(message: str) -> set[str]:
    return set(re.findall(r"\{\w*\}|[{}]", message))
