"""Follows values from statement to statement, to say whether an answer came from gradients or was only typed.

This is evidence for a flag, never for points. Where it cannot tell, it sides with the student.
"""

import ast
import functools
import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from grader.runner import frameworks
from grader.runner.child import imports
from grader.runner.child.descent import Descents
from grader.runner.child.shell import CELL_FILE

_WRAPPERS = {"float", "float32", "float64", "array", "asarray", "constant", "Variable", "dict", "round", "numpy"}
_WRAPPERS |= {"tensor", "item", "detach"}
_FILLERS = {"append", "extend", "insert", "update", "assign", "assign_add", "assign_sub", "set_weights"}
_MAX_ITEMS = 100


class Origins:
    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._statement: ast.stmt = ast.Pass()
        self._differentiated = False  # during the current statement
        self._trained: dict[int, Any] = {}  # variables that a gradient was taken for
        self._learned: set[str] = set()
        self._typed: dict[str, Any] = {}  # name: its value when it was typed
        self._descents = Descents()
        self._before_descent: dict[str, str] = {}  # small values that the statement can reach, as they were
        for framework in frameworks.FRAMEWORKS:
            imports.after(framework.module, functools.partial(self._watch, framework.optimisers))

    def begin(self, statement: ast.stmt) -> None:
        # Looking at a student's objects can run their code, which must not fail the next statement.
        with suppress(Exception):
            self._settle(self._statement)
        self._statement, self._differentiated = statement, False
        self._before_descent = {}
        with suppress(Exception):
            if self._descents.runs_in(statement):
                self._differentiated = True
                self._before_descent = self._small_values(self._reads(statement))

    def of_answer(self) -> str:
        with suppress(Exception):
            call = self._statement.value if isinstance(self._statement, ast.Expr) else None
            is_direct = isinstance(call, ast.Call) and getattr(call.func, "attr", "") == "answer" and call.keywords
            if is_direct and isinstance(call, ast.Call) and all(self._is_typed(word.value) for word in call.keywords):
                return "typed"
            if not (self._differentiated or any(map(self._is_learned, self._reads(self._statement)))):
                return "computed"
        return "gradient"

    def _watch(self, optimisers: Iterable[str], module: ModuleType) -> None:
        for path in optimisers:
            *parents, name = path.split(".")
            with suppress(AttributeError):  # another version of the framework
                owner = functools.reduce(getattr, parents, module)
                setattr(owner, name, self._noting(getattr(owner, name)))

    def _small_values(self, names: Iterable[str]) -> dict[str, str]:
        values = {name: self._namespace.get(name) for name in names}
        small = {name: value for name, value in values.items() if _is_plain_data(value) and _is_small(value)}
        return {name: _snapshot(value) for name, value in small.items()}

    def _noting(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def noted(*args: Any, **options: Any) -> Any:
            self._differentiated = True
            for source in _items(args[2] if len(args) > 2 else options.get("sources")):
                if hasattr(source, "assign") and len(self._trained) < 10_000:
                    self._trained[id(source)] = source
            return function(*args, **options)

        return noted

    def _settle(self, statement: ast.stmt) -> None:
        rebound, changed = _writes(statement)
        reads = self._reads(statement)
        typed = isinstance(statement, ast.Assign) and self._is_typed(statement.value)
        if self._differentiated:
            # An optimiser's result may be left in any object that the statement could reach.
            changed |= {name for name in reads if not _is_plain_data(self._namespace.get(name))}
            # A function may step an array in place, or a global number.
            after = self._small_values(self._before_descent)
            changed |= {name for name, before in self._before_descent.items() if after.get(name) != before}
        if self._differentiated or any(map(self._is_learned, reads - rebound if _defines(statement) else reads)):
            holders = {name for name in changed if not isinstance(self._namespace.get(name), ModuleType | None)}
            self._learned |= rebound | (holders - {"exam"})
        elif isinstance(statement, ast.Assign) or _defines(statement):
            self._learned -= rebound
        for name in rebound:
            self._typed.pop(name, None)
            if typed:
                self._typed[name] = _snapshot(self._namespace.get(name))

    def _reads(self, statement: ast.stmt) -> set[str]:
        """The names that it uses, and the globals of the notebook's functions among them."""
        pending = [
            node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
        ]
        names = set()
        while pending:
            if (name := pending.pop()) not in names:
                names.add(name)
                value = self._namespace.get(name)
                function = getattr(value, "python_function", value) if callable(value) else None
                if (code := getattr(function, "__code__", None)) and code.co_filename.startswith(CELL_FILE):
                    pending += _globals_of(code)
        return names

    def _is_learned(self, name: str) -> bool:
        if name in self._learned:
            return True
        value = self._namespace.get(name)
        if isinstance(value, ModuleType | type):
            return False
        if any(map(frameworks.is_trained, _items(value))):
            return True
        variables = _items(getattr(value, "trainable_variables", value)) if self._trained else ()
        return any(id(item) in self._trained for item in variables)

    def _is_typed(self, node: ast.expr) -> bool:
        match node:
            case ast.Constant():
                return True
            case ast.Name(id=name):
                return name in self._typed and self._typed[name] == _snapshot(self._namespace.get(name))
            case ast.UnaryOp(operand=inner) | ast.Subscript(value=inner):
                return self._is_typed(inner)
            case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Dict(values=parts):
                return bool(parts) and all(map(self._is_typed, parts))
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in _WRAPPERS:
                parts = [*node.args, *(word.value for word in node.keywords if word.arg != "dtype")]
                receiver = getattr(node.func, "value", node.func)
                return all(map(self._is_typed, parts or [receiver]))
        return False


def _defines(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.FunctionDef | ast.ClassDef)


def _writes(statement: ast.stmt) -> tuple[set[str], set[str]]:
    """The names that it binds, and those whose objects it may change in place."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}, set()
    rebound, changed = set(), set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            rebound.add(node.id)
        elif isinstance(getattr(node, "ctx", None), ast.Store) or getattr(node, "attr", "") in _FILLERS:
            while isinstance(node, ast.Attribute | ast.Subscript):
                node = node.value
            changed.add(getattr(node, "id", ""))
    return rebound, changed


def _globals_of(code: CodeType) -> list[str]:
    inner = [name for constant in code.co_consts if isinstance(constant, CodeType) for name in _globals_of(constant)]
    return [*code.co_names, *inner]


def _items(value: Any) -> Iterable[Any]:
    many = list(value.values()) if isinstance(value, dict) else value
    return many[:_MAX_ITEMS] if isinstance(many, list | tuple) else [value]


def _is_plain_data(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic | int | float | str | type) or frameworks.is_constant(value)


def _is_small(value: Any) -> bool:
    return not isinstance(value, type) and math.prod(getattr(value, "shape", ())) <= _MAX_ITEMS


def _snapshot(value: Any) -> str:
    if hasattr(value, "tolist"):
        return repr(value.tolist())
    return repr(value.numpy() if hasattr(value, "numpy") else value)
