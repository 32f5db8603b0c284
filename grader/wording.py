"""Templates and messages in one language. The exam's own are found first, and English fills any gap."""

import re
import tomllib
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
from jinja2.bccache import Bucket

from grader.config.exam import ExamConfig
from grader.config.text import read_text
from grader.errors import GraderError, suggest
from grader.files import packaged
from grader.portable.shapes import element_names, flatten
from grader.portable.table import brief

LATEX_CURE = "If this is LaTeX, put a space between the braces, or wrap it in {% raw %} and {% endraw %}."

_KINDS = Path(__file__).with_name("kinds")


class _Compiled(jinja2.BytecodeCache):
    """Compiling takes half of a preview's time. Jinja itself checks that a template's text is still the same."""

    def __init__(self) -> None:
        self._by_template: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        if stored := self._by_template.get(bucket.key):
            bucket.bytecode_from_string(stored)

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._by_template[bucket.key] = bucket.bytecode_to_string()


_COMPILED = _Compiled()


class Wording:
    def __init__(self, language: str, exam_folder: Path | None = None) -> None:
        built_in = packaged("templates")
        own = [exam_folder / "templates"] if exam_folder else []
        self.folders = [*(root / language for root in own), *own, built_in / language]
        self.folders += [*(root / "en" for root in own), built_in / "en", built_in]
        self.messages: dict[str, Any] = {}
        self._built_in = built_in
        for path in sorted(_KINDS.glob("*/hints.toml")):
            hints = _read_messages(path)
            _merge(self.messages, {"hints": hints["en"] | hints.get(language, {})}, path, built_in=True)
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
            bytecode_cache=_COMPILED,
        )
        self.jinja.filters["number"] = number
        self.jinja.filters["flat"] = flatten
        self.jinja.filters["brief"] = brief
        self.jinja.filters["cause"] = self.cause
        self.jinja.globals.update(say=self.messages, language=language, element_names=element_names)

    def render(self, name: str, **context: Any) -> str:
        with self._blaming():
            return self.jinja.get_template(name).render(context).strip()

    def render_parts(self, name: str, macro: str, **context: Any) -> tuple[str, str]:
        """A template's body, and the output of a macro that it may define."""
        with self._blaming():
            template = self.jinja.get_template(name)
            try:
                module = template.make_module(context)
                return str(module).strip(), getattr(module, macro, str)().strip()
            except Exception:
                # As `render` does, turn the lines of the compiled Python into those of the template.
                self.jinja.handle_exception()

    def cause(self, english: str) -> str:
        """Why a file could not be read, in this language. The gradebook and the staff's pages have it in English."""
        for name, text in _read_messages(self._built_in / "en" / "messages.causes.toml")["causes"].items():
            pattern = re.sub(r"\\{(\w+)\\}", r"(?P<\1>.*)", re.escape(text))
            if found := re.fullmatch(pattern, english, re.DOTALL):
                return self.messages["causes"][name].format(**found.groupdict())
        return english

    def _load(self, name: str) -> tuple[str, str, None] | None:
        paths = [path for folder in self.folders for path in (folder / name, self._in_kinds(folder, name)) if path]
        path = next((path for path in paths if path.is_file()), None)
        return (read_text(path), str(path), None) if path else None

    def _in_kinds(self, folder: Path, name: str) -> Path | None:
        """A kind of question keeps its built-in templates in its own folder."""
        found = re.fullmatch(r"(ask|explain|code)/(\w+)\.(md|py)\.j2", name)
        if not found or not folder.is_relative_to(self._built_in):
            return None
        if found[1] == "code":
            return _KINDS / found[2] / "solution.py.j2"
        return _KINDS / found[2] / f"{found[1]}.{folder.name}.md.j2"

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        try:
            yield
        except jinja2.TemplateSyntaxError as error:
            # Jinja's lexer puts the file under `name`.
            place = f"{error.filename or error.name}, line {error.lineno}"
            raise GraderError(f"{place}: {str(error.message).rstrip('.')}. {LATEX_CURE}") from None
        except GraderError:
            raise
        except Exception as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(".j2")]
            if frames:
                raise GraderError(f"{frames[-1].filename}, line {frames[-1].lineno}: {error}") from error
            if isinstance(error, jinja2.TemplateNotFound):
                raise GraderError(f"{self.folders[0] / str(error.name)}: there is no such file. Write it.") from None
            raise


def wording_of(exam: ExamConfig) -> Wording:
    language, known = exam.settings.language, languages(exam.folder)
    if language not in known:
        cure = f"{suggest(language, known)} To add a language, write templates/{language}/messages.toml."
        raise exam.error(("language",), f"There is no wording in '{language}'. {cure}")
    return Wording(language, exam.folder)


def languages(exam_folder: Path | None = None) -> list[str]:
    roots = [packaged("templates"), *([exam_folder / "templates"] if exam_folder else [])]
    return sorted({path.parent.name for root in roots for path in root.glob("*/messages.toml")})


def number(value: float, digits: int = 7) -> str:
    return str(value) if isinstance(value, bool) else f"{value:.{digits}g}"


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
