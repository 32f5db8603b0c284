"""The one error that users see."""

import os
import shlex
from collections.abc import Iterable
from difflib import get_close_matches


class GraderError(Exception):
    """Bad usage or input. The message names the file, the place and the cure."""


def quoted(path: str | os.PathLike[str]) -> str:
    """A path as one word of a command that a message suggests."""
    text = os.fspath(path)
    if text.startswith("-"):
        text = os.path.join(os.curdir, text)
    word = shlex.quote(text)
    # Windows has no single quotes, and no path there holds a double one.
    return f'"{text}"' if os.name == "nt" and word != text else word


def suggest(name: str, valid: Iterable[str]) -> str:
    """The cure for an unknown name: the nearest valid one, or else all of them."""
    names = list(valid)
    nearest = get_close_matches(name.lower(), names, n=1)
    if nearest:
        return f"Did you mean '{nearest[0]}'?"
    return f"Use one of: {', '.join(names)}." if names else "Remove it."
