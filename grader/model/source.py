"""Lifts one function out of a problem file, to show it in a notebook."""

import ast
import copy
from pathlib import Path
from typing import Any

from grader.model.faults import fault_in


def standalone(function: Any, name: str) -> str:
    """Source that defines the function as `name`, with the imports, constants and helpers that it uses."""
    return "\n".join(definitions(function, name)).strip()


def definitions(function: Any, name: str) -> list[str]:
    """The statements of `standalone`, so that several functions can share what they have in common."""
    statements, parts = _needed_by(function), []
    used = {node.id for statement in statements for node in ast.walk(statement) if isinstance(node, ast.Name)}
    defined = function.__name__
    for statement in statements:
        if isinstance(statement, ast.ImportFrom) and (statement.module or "").startswith("grader"):
            parts.append("import tensorflow as tf")
        elif isinstance(statement, ast.FunctionDef):
            if statement.name == function.__name__ and not {statement.name, name} & used:
                statement.name = defined = name
            parts.append("\n\n" + ast.unparse(statement))
        else:
            parts.append(ast.unparse(statement))
    if defined != name:
        parts.append(f"\n\n{name} = {defined}")
    return parts


def _needed_by(function: Any) -> list[ast.stmt]:
    module = ast.parse(Path(function.__code__.co_filename).read_bytes())
    by_name = {defined: statement for statement in module.body for defined in _defined_by(statement)}
    if function.__name__ not in by_name:
        raise fault_in(function, "must be written with `def` at the top level of the file, so that sheets can show it.")
    needed, pending = set(), [function.__name__]
    while pending:
        needed.add(current := pending.pop())
        used = {node.id for node in ast.walk(_untyped(by_name[current])) if isinstance(node, ast.Name)}
        pending += used & by_name.keys() - needed
    return [_untyped(statement) for statement in module.body if needed & _defined_by(statement)]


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
