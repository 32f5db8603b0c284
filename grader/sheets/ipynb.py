"""Notebook files. Cell ids are positions, so that the same exam gives the same bytes."""

import json
from typing import Any

from grader.sheets.blocks import Block, Document

_COLLAPSED = {"jupyter": {"source_hidden": True}, "cellView": "form", "editable": False, "deletable": False}
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def markdown_cell(text: str) -> dict[str, Any]:
    return {"cell_type": "markdown", "metadata": {}, "source": text}


def code_cell(source: str, outputs: list[dict[str, Any]] | None = None, collapsed: bool = False) -> dict[str, Any]:
    metadata = _COLLAPSED if collapsed else {}
    return {
        "cell_type": "code",
        "metadata": metadata,
        "source": source,
        "execution_count": None,
        "outputs": outputs or [],
    }


def notebook(cells: list[dict[str, Any]]) -> str:
    """Written directly: nbformat copies and validates each notebook, which takes longer than making it."""
    lines = ",\n".join(json.dumps({"id": f"cell-{at}", **cell}, ensure_ascii=False) for at, cell in enumerate(cells))
    metadata = json.dumps({"kernelspec": _KERNEL, "language_info": {"name": "python"}})
    return f'{{"cells": [\n{lines}\n],\n"metadata": {metadata},\n"nbformat": 4, "nbformat_minor": 5}}\n'


def to_notebook(document: Document) -> str:
    return notebook([_cell(block) for block in document.blocks if block.in_notebook])


def _cell(block: Block) -> dict[str, Any]:
    if block.kind in ("markdown", "prose"):
        return markdown_cell(block.source)
    return code_cell(block.text, collapsed=block.kind == "setup")
