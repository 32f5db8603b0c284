"""Collects what a cell prints and plots, trimmed as it arrives."""

import base64
import io
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from grader.runner.child import imports
from grader.runner.trusted.messages import MAX_IMAGE, MAX_IMAGES, MAX_OUTPUT

_FLOOD = 100 * 2**20  # characters from one cell
_IMAGES_PER_CELL = 4
# Colours, overwritten progress bars, and the TA's folders at the head of a warning.
_UNWANTED = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|\x08+|^.*\r(?=.)|^/.*/site-packages/", re.MULTILINE)


def shorten(text: str) -> str:
    return text if len(text) <= MAX_OUTPUT else f"{text[: MAX_OUTPUT // 2]}\n[...]\n{text[-MAX_OUTPUT // 2 :]}"


class CellOutput(io.TextIOBase):
    """One object for the whole run, since loggers and progress bars keep the stream that they first saw."""

    encoding = "utf-8"

    def __init__(self, on_flood: Callable[[], None]) -> None:
        self._on_flood = on_flood
        self._text, self._written, self._drawn = "", 0, 0
        self._images: list[str] = []
        imports.after("matplotlib.pyplot", self._replace_show)

    def begin(self) -> None:
        self._text, self._written, self._images = "", 0, []
        sys.stdout = sys.stderr = self

    def end(self) -> dict[str, Any] | None:
        self._take_figures()
        text = _UNWANTED.sub("", shorten(self._text))
        return {"text": text, "images": self._images} if text or self._images else None

    def write(self, text: str) -> int:
        self._text += text
        self._written += len(text)
        if len(self._text) > 2 * MAX_OUTPUT:
            self._text = shorten(self._text)
            if self._written > _FLOOD:
                self._on_flood()
        return len(text)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def close(self) -> None:
        pass

    def _replace_show(self, pyplot: Any) -> None:
        # Not the bound method itself: pyplot sets attributes on `show`.
        pyplot.show = lambda *args, **options: self._take_figures()

    def _take_figures(self) -> None:
        pyplot = sys.modules.get("matplotlib.pyplot")
        if not pyplot or not pyplot.get_fignums():
            return
        for number in pyplot.get_fignums()[: min(_IMAGES_PER_CELL - len(self._images), MAX_IMAGES - self._drawn)]:
            # A figure that cannot be drawn, for want of LaTeX say, is no reason to fail its cell.
            with suppress(Exception):
                figure, picture = pyplot.figure(number), io.BytesIO()
                figure.savefig(picture, format="png", dpi=min(72, 900 / max(figure.get_size_inches())))
                if len(encoded := base64.b64encode(picture.getvalue()).decode()) <= MAX_IMAGE:
                    self._images.append(encoded)
                self._drawn += 1
        pyplot.close("all")
