"""Bytes to text, for files that people save."""

import unicodedata
from pathlib import Path

import chardet

from grader.errors import GraderError

MAX_BYTES = 100 * 2**20
_JOINERS = "\u200c\u200d"  # invisible, but part of the spelling in Persian and Indic names
# Left to choose among all that it knows, the detector often garbles Western names.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp949", "cp1252"]


def read_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise GraderError(f"{path}: there is no such file. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise GraderError(f"{path}: the file is over the limit of {MAX_BYTES >> 20} MB.")
    return path.read_bytes()


def decode(content: bytes, name: object) -> tuple[str, str]:
    """The text and its encoding."""
    encoding = chardet.detect(content, include_encodings=_ENCODINGS, no_match_encoding="utf-8")["encoding"] or "utf-8"
    try:
        return content.decode(encoding), encoding
    except UnicodeError:
        raise GraderError(f"{name}: this is not text in an encoding that we can read. Save it as UTF-8.") from None


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)[0]


def tidy(text: str) -> str:
    """As a person reads it: composed letters, single spaces, nothing invisible."""
    visible = "".join(letter for letter in " ".join(text.split()) if letter.isprintable() or letter in _JOINERS)
    return unicodedata.normalize("NFC", visible).strip()


def fold(text: str) -> str:
    """For comparing headers and names: letters and digits only, without case."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))
