"""Reads a saved notebook. Only cell sources survive every front end, so nothing else is required of it."""

import ast
import hashlib
import json
import re
from contextlib import suppress
from typing import Any

from grader.intake.walk import Refused
from grader.intake.written import INLINE_PICTURE, pasted_pictures, written_cells
from grader.portable import receipts
from grader.records.issue import SETUP_NAME, SHEET_FORMAT, find_watermarks
from grader.records.submission import Cell, SavedError, Summary

MAX_CELLS = 5_000
MAX_CODE = 10 * 2**20
_MAX_MARKDOWN = 20_000  # kept of one cell for the feedback, and less where a notebook has very many
_MAX_PARSED_SETUP = 5 * 2**20
_MAX_SEARCHED_OUTPUT = 200_000  # at each end of one cell's output
_MAX_ERRORS, _MAX_ERROR_TEXT = 200, 2_000

_SIGNATURES = {
    b"%PDF": "a PDF",
    b"PK\x03\x04": "a zip or an Office document",
    b"<": "a web page (HTML)",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
}
_TYPED_ID = re.compile(
    r"^[ \t]*(?:student_id[ \t]*=|exam\.sign_in\((?=[\"'\d]))[ \t]*[\"']?([^\"'\n#)]{1,100})", re.MULTILINE
)


def read_notebook(content: bytes) -> tuple[Summary, list[Cell]]:
    saved = _saved_cells(content)
    sources = [_source(cell) for cell in saved]
    marks = list(dict.fromkeys(watermark for source in sources for watermark in find_watermarks(source)))[:20]
    if any(watermark.format > SHEET_FORMAT for watermark in marks):
        raise Refused("its sheet was made by a newer mle-grader. Upgrade to read it")
    room = min(_MAX_MARKDOWN, 100 * _MAX_MARKDOWN // max(len(saved), 1))
    cells = [
        _cell(number, cell, source, room) for number, (cell, source) in enumerate(zip(saved, sources, strict=True), 1)
    ]
    written = written_cells(sources)
    for number in {number for numbers in written.values() for number in numbers if not cells[number - 1].is_code}:
        source = sources[number - 1]
        cells[number - 1] = Cell(
            number, False, INLINE_PICTURE.sub("", source), False, pasted_pictures(saved[number - 1], source)
        )
    if sum(len(cells[number - 1].source) for numbers in written.values() for number in numbers) > MAX_CODE:
        raise Refused(f"its written answers are over the limit of {MAX_CODE >> 20} MB")
    code = "\n".join(cell.source for cell in cells if cell.is_code)
    if len(code) > MAX_CODE:
        raise Refused(f"its code is over the limit of {MAX_CODE >> 20} MB")
    counts = [count for cell in saved if (count := _execution_count(cell))]
    printed: dict[str, dict[str, Any]] = {}
    versions: dict[str, str] = {}
    for output in map(_printed, sorted(saved, key=_execution_count)):
        printed |= receipts.read(output)
        versions |= receipts.read_versions(output)
    printed = json.loads(_text(json.dumps(printed, ensure_ascii=False)))
    typed_ids = [typed.strip() for typed in _TYPED_ID.findall(code) if typed.strip()]
    pictures = [picture for cell in cells for picture in cell.pictures]
    summary = Summary(
        marks=marks,
        typed_id=typed_ids[-1] if typed_ids else None,
        work_digest=_digest([[cell.source for cell in cells], printed, list(map(str, marks)), *pictures]),
        code_digest=_digest([[cell.number, cell.source, cell.is_setup] for cell in cells if cell.is_code]),
        receipts=printed,
        out_of_order=counts != sorted(counts),
        uses_exam="exam." in code,
        errors=_errors(saved),
        versions=versions,
        written=written,
        is_practice=any(SETUP_NAME in source and '{"practice": true' in source for source in sources),
    )
    return summary, cells


def read_paper(content: bytes) -> dict[str, Any] | None:
    """The plain data in the setup cell. Only `grader check` trusts it."""
    for cell in _saved_cells(content):
        if SETUP_NAME in (source := _source(cell)):
            with suppress(SyntaxError, ValueError):
                for node in ast.walk(ast.parse(re.sub(r"^\s*[%!].*", "", source, flags=re.MULTILINE))):
                    if isinstance(node, ast.Constant) and str(node.value).startswith('{"practice"'):
                        return json.loads(str(node.value))
    return None


def _saved_cells(content: bytes) -> list[dict[str, Any]]:
    start = content[:1000].removeprefix(b"\xef\xbb\xbf").lstrip()
    if not start and not content.strip(b"\xef\xbb\xbf \t\r\n"):
        raise Refused("the file is empty")
    for signature, what in _SIGNATURES.items():
        if start.startswith(signature):
            raise Refused(f"it is {what}, not a notebook")
    # Parsing makes a Python object of every value, which takes many times the file's size in memory.
    if len(content) > 2**22 and content.count(b",") > 4_000_000:
        raise Refused("it holds over 4 million lines or values, which is past the limit")
    try:
        notebook = json.loads(content)
    except (ValueError, RecursionError) as error:
        cause = "the notebook is truncated or damaged" if start.startswith(b"{") else "it is not a notebook"
        raise Refused(f"{cause} ({error})") from None
    cells = notebook.get("cells") if isinstance(notebook, dict) else None
    if cells is None and isinstance(notebook, dict) and isinstance(sheets := notebook.get("worksheets"), list):
        cells = [cell for sheet in _dicts(sheets) for cell in _dicts(sheet.get("cells"))]
    if not isinstance(cells, list):
        raise Refused("it is JSON, but has no list of cells")
    if len(cells) > MAX_CELLS:
        raise Refused(f"it has {len(cells):,} cells, over the limit of {MAX_CELLS:,}")
    return _dicts(cells)


def _cell(number: int, saved: dict[str, Any], source: str, room: int) -> Cell:
    is_code, is_setup = saved.get("cell_type", "code") == "code", SETUP_NAME in source
    if is_setup:
        source = _without_setup(source)
    if not is_code:
        source = INLINE_PICTURE.sub("", source)[:room]
    return Cell(number, is_code, source, is_setup)


def _without_setup(source: str) -> str:
    """Students add their imports to the setup cell, and formatters spread its statements over several lines."""
    lines = [line for line in source.split("\n") if SETUP_NAME not in line and not line.startswith("#")]
    if any(map(str.strip, lines)) and len(source) < _MAX_PARSED_SETUP:
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            statements = map(ast.unparse, ast.parse(source).body)
            lines = [statement for statement in statements if SETUP_NAME not in statement]
    return "\n".join(lines).strip("\n")


def _dicts(items: Any) -> list[dict[str, Any]]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _text(value: Any) -> str:
    lines = value if isinstance(value, list) else [value]
    text = "".join(line for line in lines if isinstance(line, str))
    return text if text.isascii() else text.encode(errors="replace").decode()


def _source(cell: dict[str, Any]) -> str:
    return _text(cell.get("source", cell.get("input"))).replace("\r\n", "\n")


def _execution_count(cell: dict[str, Any]) -> int:
    count = cell.get("execution_count", cell.get("prompt_number"))
    return count if isinstance(count, int) else 0


def _printed(cell: dict[str, Any]) -> str:
    streams = [output for output in _dicts(cell.get("outputs")) if output.get("output_type") == "stream"]
    text = "".join(_text(output.get("text")) for output in streams).replace("\r\n", "\n")
    if len(text) > 2 * _MAX_SEARCHED_OUTPUT:
        return text[:_MAX_SEARCHED_OUTPUT].rpartition("\n")[0] + "\n" + text[-_MAX_SEARCHED_OUTPUT:]
    return text


def _errors(saved: list[dict[str, Any]]) -> list[SavedError]:
    return [
        SavedError(number, _text(output.get("ename"))[:_MAX_ERROR_TEXT], _text(output.get("evalue"))[:_MAX_ERROR_TEXT])
        for number, cell in enumerate(saved, 1)
        for output in _dicts(cell.get("outputs"))
        if output.get("output_type") in ("error", "pyerr")
    ][:_MAX_ERRORS]


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
