"""Where our own files are, and how every file is written."""

import csv
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

AnyPath = str | os.PathLike[str]


def packaged(name: str) -> Path:
    """The folder of `builtin_problems`, `templates` or `submissions`, in a checkout or in a wheel."""
    spec = find_spec(f"grader.{name}")
    assert spec and spec.origin
    return Path(spec.origin).parent


def hangul_fonts() -> Path:
    """Nanum Gothic. It is not among the templates, because the sandbox can read only this package's folder."""
    return Path(__file__).parent / "fonts"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` in one step, so that nobody sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        os.replace(partial, path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def write(path: Path, content: str | bytes) -> bool:
    """Write atomically. Returns whether a different file stood there."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    existed = path.exists()
    if existed and path.stat().st_size == len(data) and path.read_bytes() == data:
        return False
    with replacing(path) as partial:
        partial.write_bytes(data)
    return existed


def spreadsheet(rows: Iterable[Sequence[object]]) -> bytes:
    """CSV for people: Excel needs the BOM, and would run text that looks like a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell for cell in row]
        for row in rows
    )
    return text.getvalue().encode("utf-8-sig", errors="replace")
