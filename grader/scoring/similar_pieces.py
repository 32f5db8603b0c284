"""Cuts a notebook into small pieces that stay the same when its variables are renamed or its layout is changed."""

import builtins
import keyword
import re
from dataclasses import dataclass
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from grader.records.submission import Cell

Hashes = NDArray[np.uint64]

SIGNATURE_PIECES = 3  # what a comment that names its author counts for, however short it is
_PIECE, _STRETCH = 12, 40  # tokens
_WORDS = 3  # in a piece of a comment
_MAX_TEXT = 200_000  # characters that are read of one notebook's code, and of its text
_TOKEN = re.compile(
    r"""#.*|(?:\b[rRbBfFuU]{1,2})?(?:"{3}[\s\S]*?(?:"{3}|\Z)|'{3}[\s\S]*?(?:'{3}|\Z)|"[^"\n]*"?|'[^'\n]*'?)"""
    r"|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|\.?\w+|[^\s(),;\\]"
)
_NUMBER = re.compile(r"\.?[0-9]")
# Everyone imports, and the sheet supplies the lines that load the data and give the answers.
_ROUTINE = re.compile(
    r"^[ \t]{0,40}(?:import |from \S+ import |student_id\b|(?:[\w, ]{1,80}= ?)?exam\.\w+\([^()\n]*\) *$)[^#\n]*",
    re.MULTILINE,
)
_SIGNATURE = re.compile(
    r"(?i:\bauthor|\bname ?:|\b(?:written|made|created|code) by\b)|작성자|이름|학번"
    r"|^#+ *(?:[Bb]y )?[A-Z][a-z]+ [A-Z][a-z]+\b"
)
_FENCED = re.compile(r"^```.*\n([\s\S]*?)(?:^```|\Z)", re.MULTILINE)
# Students often take the last few for variables.
_KEPT_NAMES = {*keyword.kwlist, *vars(builtins)} - {"_", "id", "input", "iter", "sum", "min", "max"}
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Pieces:
    """A notebook holds each piece once, however often it repeats it."""

    code: Hashes  # sorted
    openings: Hashes  # of each piece of code: all but its last token
    stretches: Hashes  # a sample of longer runs, which show an unusual mix of usual lines
    comments: Hashes

    def __bytes__(self) -> bytes:
        arrays = [self.code, self.openings, self.stretches, self.comments]
        return np.concatenate([np.cumsum([len(array) for array in arrays[:3]], dtype=np.uint64), *arrays]).tobytes()

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Pieces":
        numbers = np.frombuffer(stored, np.uint64)
        return cls(*np.split(numbers[3:], numbers[:3].tolist()))


def pieces_of(cells: list[Cell], supplied: str) -> Pieces:
    """Leaves out what the sheet gave: the `supplied` comments, and whatever stands in the notebook's text cells."""
    tokens, comments = _read("\n".join(cell.source for cell in cells if cell.is_code)[:_MAX_TEXT])
    text = "\n".join([supplied, *(cell.source for cell in cells if not cell.is_code)])[:_MAX_TEXT]
    examples, _ = _read("\n".join(_FENCED.findall(text)))
    code, first = np.unique(_runs(tokens, _PIECE), return_index=True)
    is_own = ~np.isin(code, _runs(examples, _PIECE))
    stretches = np.unique(_runs(tokens, _STRETCH))
    return Pieces(
        code[is_own],
        _runs(tokens, _PIECE - 1)[first[is_own]],
        stretches[stretches < 2**62],
        np.unique(_hashes(_comment_pieces(comments, text))),
    )


def _read(source: str) -> tuple[Hashes, list[str]]:
    """Tokens and comments. A pattern reads them, since Python's own parser refuses a cell with one slip in it."""
    tokens, comments = [], []
    for token in _TOKEN.findall(_ROUTINE.sub("", source)):
        if token[0] == "#" or token[-3:] in ('"""', "'''"):
            comments.append(token)
        else:
            tokens.append(_plain(token))
    return _hashes(tokens), comments


def _plain(token: str) -> str:
    if token.isidentifier():
        return token if token in _KEPT_NAMES else "name"
    if token[-1] in "\"'":
        return re.sub(r"\{[^{}]*\}", "", token.replace("'", '"'))  # an f-string names variables
    return repr(float(token)) if _NUMBER.match(token) else token


def _comment_pieces(comments: list[str], text: str) -> list[str]:
    given = set(_phrases(_words(text)))
    pieces = []
    for comment in comments:
        words = _words(comment)
        pieces += [phrase for phrase in _phrases(words) if phrase not in given]
        if len(words) > 1 and _SIGNATURE.search(comment) and comment.lstrip("# ") not in text:
            pieces += [f"{count} {words}" for count in range(SIGNATURE_PIECES)]
    return pieces


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _phrases(words: list[str]) -> list[str]:
    return [" ".join(words[at : at + _WORDS]) for at in range(len(words) - _WORDS + 1)]


def _hashes(texts: list[str]) -> Hashes:
    return np.array([crc32(text.encode(errors="replace")) for text in texts], np.uint64)


def _runs(tokens: Hashes, length: int) -> Hashes:
    """One hash for each run of so many tokens."""
    if len(tokens) < length:
        return tokens[:0]
    powers: Hashes = np.cumprod(np.full(length, _MULTIPLIER)).astype(np.uint64)
    return np.dot(np.lib.stride_tricks.sliding_window_view(tokens, length), powers)
