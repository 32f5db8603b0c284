"""The cell that defines `exam`: the portable package's own source, and the sheet's plain data."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import grader.portable
from grader.records.issue import SETUP_NAME, Watermark

_ROOT = Path(grader.portable.__file__).parent
# In import order.
_EVERY_SHEET = ("records", "latex", "capture", "receipts", "arrays", "table", "exam")
_SHARED = ("shapes", "draws", "shared")
_JUDGING = (
    "keys",
    "shapes",
    "compare",
    "chi_squared",
    "decisions",
    "rules",
    "judge",
    "follow",
    "practice",
)


def setup_cell(paper: dict[str, Any], watermark: Watermark, title: str) -> str:
    modules: tuple[str, ...] = _EVERY_SHEET
    if "shared" in paper:
        modules += _SHARED
    if paper["practice"]:
        modules += _JUDGING
    return "\n".join(
        [
            f"#@title {' '.join(title.split())}",
            f"# {watermark}",
            f"{SETUP_NAME} = {{}}",
            f"exec({_source('boot')!r}, {SETUP_NAME})",
            f'exam = {SETUP_NAME}["open_sheet"]({_sources(modules)}, {json.dumps(paper)!r})',
        ]
    )


@cache
def _sources(modules: tuple[str, ...]) -> str:
    return repr({name: _source(name) for name in modules})


@cache
def _source(module: str) -> str:
    return (_ROOT / f"{module}.py").read_text(encoding="utf-8")
