"""Lists the files under a path, through folders and zips, without unpacking anything to disk."""

import io
import lzma
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO

import chardet

MAX_FILE = 100 * 2**20
MAX_DEPTH = 3  # zips within zips
# An outermost zip may hold a whole class. Each zip inside it is one student's.
CLASS_ZIP = {"entries": 50_000, "bytes": 8 * 2**30}
STUDENT_ZIP = {"entries": 5_000, "bytes": 300 * 2**20}

_LITTER = re.compile(
    r"__MACOSX|__pycache__|\._.*|\.(DS_Store|ipynb_checkpoints|git|gitkeep|gitignore|venv|Trash.*)|~\$.*|"
    r"Thumbs\.db|desktop\.ini|submission_secret\.txt"
)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)
_INDEX_BYTES_PER_ENTRY = 500
_UTF8_FLAG = 0x800


class Refused(Exception):
    """One file cannot be read. The message gives the cause."""


@dataclass(frozen=True)
class Entry:
    parts: tuple[str, ...]
    read: Callable[[], bytes]  # may raise Refused; valid only until the walk moves on
    path: Path | None = None  # unless it is inside a zip
    archive: Path | None = None  # the outermost zip that it is in


class _Budget:
    """What may still be unpacked from a zip, counting all that is nested in it."""

    def __init__(self, limits: dict[str, int], outer: "_Budget | None") -> None:
        self.limits, self.left, self.outer = limits, dict(limits), outer

    def spend(self, what: str, amount: int) -> None:
        if amount > self.left[what]:
            limit = f"{self.limits[what] >> 20} MB unpacked" if what == "bytes" else f"{self.limits[what]:,} entries"
            raise Refused(f"the zip is over the limit of {limit}")
        if self.outer:
            self.outer.spend(what, amount)
        self.left[what] -= amount


def walk(path: Path, parts: tuple[str, ...], is_students: Callable[[tuple[str, ...]], bool]) -> Iterator[Entry]:
    """`parts` is the name that `path` goes by. `is_students` says whether a zip's name shows it to be one student's."""
    if path.is_dir():
        for child in sorted(path.iterdir()):
            loops = child.is_symlink() and path.resolve().is_relative_to(child.resolve())
            if not _LITTER.fullmatch(child.name) and not loops:
                yield from walk(child, (*parts, printable(child.name)), is_students)
    elif _is_zip(path.name) and path.is_file():
        budget = _Budget(STUDENT_ZIP if is_students(parts) else CLASS_ZIP, None)
        for entry in _walk_zip(lambda: path, parts, budget, 1):
            yield replace(entry, archive=path)
    else:
        yield Entry(parts, partial(_read_file, path), path)


def printable(name: str) -> str:
    text = unicodedata.normalize("NFC", name.encode(errors="replace").decode())
    return "".join("?" if unicodedata.category(letter) == "Cc" else letter for letter in text)


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _read_file(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise Refused("it is a broken link or not an ordinary file")
        _check_size(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise Refused(f"it cannot be opened ({error.strerror})") from None


def _check_size(size: int) -> None:
    if size > MAX_FILE:
        raise Refused(f"at {size >> 20} MB it is over the limit of {MAX_FILE >> 20} MB")


def _walk_zip(
    source: Callable[[], Path | IO[bytes]], parts: tuple[str, ...], budget: _Budget, depth: int
) -> Iterator[Entry]:
    try:
        if depth > MAX_DEPTH:
            raise Refused(f"zips are nested past the limit of {MAX_DEPTH}")
        archive = _open(source(), budget)
        budget.spend("entries", len(archive.infolist()))
    except (Refused, *_ZIP_ERRORS) as error:
        yield _refusal(parts, str(error) if isinstance(error, Refused) else f"the zip is damaged ({error})")
        return
    with archive:
        named = [(_split(name), member) for name, member in zip(_names(archive), archive.infolist(), strict=True)]
        members = [
            (inner, m) for inner, m in named if inner and not m.is_dir() and not any(map(_LITTER.fullmatch, inner))
        ]
        if not members:
            yield _refusal(parts, "the zip is empty")
        # Smallest first, so that when a budget runs out it is the oversized files that are refused.
        for inner, member in sorted(members, key=lambda item: item[1].file_size):
            read = partial(_read_member, archive, member, budget)
            if _is_zip(inner[-1]):
                opened = partial(lambda read: io.BytesIO(read()), read)
                yield from _walk_zip(opened, parts + inner, _Budget(STUDENT_ZIP, budget), depth + 1)
            else:
                yield Entry(parts + inner, read)


def _open(source: Path | IO[bytes], budget: _Budget) -> zipfile.ZipFile:
    """Opening a zip reads its whole index into memory, so the index is measured first."""
    with source.open("rb") if isinstance(source, Path) else nullcontext(source) as stream:
        end = zipfile._EndRecData(stream)  # type: ignore[attr-defined]
    if end and end[5] > _INDEX_BYTES_PER_ENTRY * budget.limits["entries"]:
        raise Refused(f"the zip is over the limit of {budget.limits['entries']:,} entries")
    return zipfile.ZipFile(source)


def _refusal(parts: tuple[str, ...], why: str) -> Entry:
    def refuse() -> bytes:
        raise Refused(why)

    return Entry(parts, refuse)


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, budget: _Budget) -> bytes:
    _check_size(member.file_size)
    # zipfile cannot stop the other methods at the declared size.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refused("the zip uses an unusual compression. Unpack it by hand")
    budget.spend("bytes", member.file_size)
    try:
        with archive.open(member) as stream:
            return stream.read(member.file_size)
    except _ZIP_ERRORS as error:
        raise Refused("the zip needs a password" if member.flag_bits & 1 else f"the zip is damaged ({error})") from None


def _names(archive: zipfile.ZipFile) -> list[str]:
    """macOS writes UTF-8 without saying so, and Korean Windows cp949. One guess is made for the whole archive."""
    members = archive.infolist()
    raw = {m: m.filename.encode("cp437", "replace") for m in members if not m.flag_bits & _UTF8_FLAG}
    foreign = b"\n".join(name for name in raw.values() if not name.isascii())
    guess = chardet.detect(foreign, include_encodings=["utf-8", "cp949", "cp437"])["encoding"] if foreign else None
    return [raw[m].decode(guess, "replace") if guess and m in raw else m.filename for m in members]


def _split(name: str) -> tuple[str, ...]:
    return tuple(printable(part) for part in re.split(r"[/\\]", name) if part not in ("", ".", ".."))
