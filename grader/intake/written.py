"""Finds the cells that a student wrote under each written part's heading."""

import ast
import re
import warnings
from typing import Any

from grader.records.headings import cell_digest, read_heading

INLINE_PICTURE = re.compile(r"data:image/[\w+.-]+;base64,[A-Za-z0-9+/=]+")
_PASTED = re.compile(r"data:image/(?:png|jpeg|gif);base64,[A-Za-z0-9+/=]+")


def written_cells(sources: list[str]) -> dict[str, list[int]]:
    """By part, the cells' numbers. A part whose heading is gone is absent."""
    found: dict[str, list[int]] = {}
    name, supplied = "", set[str]()
    for number, source in enumerate(sources, 1):
        name, supplied = read_heading(source) or (name, supplied)
        if supplied:
            cells = found.setdefault(name, [])
            if source.strip() and cell_digest(source) not in supplied and not _only_calls_exam(source, name):
                cells.append(number)
    return found


def pasted_pictures(saved: dict[str, Any], source: str) -> list[str]:
    """As data addresses. Colab puts a pasted picture in the text, and Jupyter attaches it to the cell."""
    addresses = [source]
    attachments = saved.get("attachments")
    for bundle in attachments.values() if isinstance(attachments, dict) else ():
        for media_type, content in bundle.items() if isinstance(bundle, dict) else ():
            text = "".join(map(str, content)) if isinstance(content, list) else str(content)
            addresses.append(f"data:{media_type};base64,{''.join(text.split())}")
    return _PASTED.findall(" ".join(addresses))


def _only_calls_exam(source: str, part: str) -> bool:
    """Such a cell is no writing. A plain `text=` in it counts through the run."""
    if "exam." not in source:
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return bool(statements) and all(_is_plain_call(statement, part) for statement in statements)


def _is_plain_call(statement: ast.stmt, part: str) -> bool:
    """An answer to this part in any other form might not reach the run, so the TA reads it as it is written."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name("exam"), "answer"), arguments, keywords)):
            match arguments, keywords:
                case [ast.Constant(name)], [ast.keyword("text", ast.Constant())] if name == part:
                    return True
                case [ast.Constant(name)], _:
                    return name != part and all(keyword.arg != "text" for keyword in keywords)
            return False
        case ast.Expr(ast.Call(ast.Attribute(ast.Name("exam")))):
            return True
    return False
