"""The instructor's own text in exam.toml: Jinja for each student's numbers, and pictures from beside the file."""

import base64
import hashlib
import re
import traceback
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import jinja2

from grader.config.exam import ExamConfig
from grader.wording import LATEX_CURE, Wording

MAX_PICTURE = 2 * 2**20
MEDIA_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".svg": "image/svg+xml",
}
_PICTURE = re.compile(r"(!\[[^\]]*\]\()\s*(?:<([^<>\n]+)>|([^\s()]+))")
_PLACEHOLDER = re.compile(r"mle-picture-[0-9a-f]{12}")


class Prompts:
    def __init__(self, exam: ExamConfig, wording: Wording) -> None:
        self.exam = exam
        self.pictures: dict[str, str] = {}  # by placeholder, a data address
        self._template, self._placeholder = cache(wording.jinja.from_string), cache(self._read_picture)

    def render(self, name: str, key: str, text: str | None, variables: dict[str, Any]) -> str:
        """`text` is the value of `key` in the question or part `name`. Each picture gets a short placeholder."""
        try:
            rendered = self._template(text).render(variables) if text and "{" in text else text or ""
        except jinja2.TemplateSyntaxError as error:
            raise self.exam.error_in(name, key, f"{error.message}. {LATEX_CURE}", error.lineno) from None
        except SyntaxError:
            # Jinja parses a slice beside an index, and then writes Python that does not compile.
            raise self.exam.error_in(name, key, "Jinja cannot take a column as `X[:, 0]`. Write `X.T[0]`.") from None
        except Exception as error:
            lines = [
                frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<template>"
            ]
            cure = f"It may use: {', '.join(variables)}. {LATEX_CURE}"
            raise self.exam.error_in(name, key, f"{error}. {cure}", (lines[-1] or 0) if lines else 0) from None
        return _PICTURE.sub(
            lambda found: found[1] + self._placeholder(name, key, found[2] or found[3]), rendered.strip()
        )

    def with_pictures(self, text: str) -> str:
        return _PLACEHOLDER.sub(lambda found: self.pictures.get(found[0], found[0]), text) if self.pictures else text

    def _read_picture(self, name: str, key: str, address: str) -> str:
        if re.match(r"[a-z][a-z0-9+.-]+:", address):
            return address
        path = self.exam.folder / unquote(address)
        if not path.is_file():
            raise self.exam.error_in(name, key, f"There is no picture {path}. Put it beside exam.toml.")
        if path.suffix.lower() not in MEDIA_TYPES:
            raise self.exam.error_in(name, key, f"{path} cannot be shown. Save it as one of {', '.join(MEDIA_TYPES)}.")
        if path.stat().st_size > MAX_PICTURE:
            raise self.exam.error_in(
                name, key, f"{path} is over {MAX_PICTURE >> 20} MB, and every sheet would hold it."
            )
        content = path.read_bytes()
        placeholder = f"mle-picture-{hashlib.sha256(content).hexdigest()[:12]}"
        self.pictures[placeholder] = (
            f"data:{MEDIA_TYPES[path.suffix.lower()]};base64,{base64.b64encode(content).decode()}"
        )
        return placeholder


def picture_paths(text: str) -> list[Path]:
    return [Path(unquote(found[2] or found[3])) for found in _PICTURE.finditer(text)]
