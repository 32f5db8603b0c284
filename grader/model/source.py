"""Lifts one function out of a problem file, to show it in a notebook."""

import ast
import copy
from pathlib import Path
from typing import Any

from grader.model.bank import fault_in


def standalone(function: Any, name: str) -> str:
    """Source that defines the function as `name`, with the imports, constants and helpers that it uses."""
    module = ast.parse(Path(function.__code__.co_filename).read_bytes())
    definitions = {defined: statement for statement in module.body for defined in _defined_by(statement)}
    if function.__name__ not in definitions:
        raise fault_in(function, "must be written with `def` at the top level of the file, so that sheets can show it.")
    needed, pending = set(), [function.__name__]
    while pending:
        needed.add(current := pending.pop())
        used = {node.id for node in ast.walk(_untyped(definitions[current])) if isinstance(node, ast.Name)}
        pending += used & definitions.keys() - needed
    parts = []
    for statement in module.body:
        if not needed & _defined_by(statement):
            continue
        if isinstance(statement, ast.ImportFrom) and (statement.module or "").startswith("grader"):
            parts.append("import tensorflow as tf")
        else:
            gap = "\n\n" if isinstance(statement, ast.FunctionDef) else ""
            parts.append(gap + ast.unparse(_untyped(statement)))
    if function.__name__ != name:
        parts.append(f"\n\n{name} = {function.__name__}")
    return "\n".join(parts).strip()


def _defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def _untyped(statement: ast.stmt) -> ast.stmt:
    statement = copy.deepcopy(statement)
    for node in ast.walk(statement):
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
    return statement
