"""Recognises descent with a derivative worked out by hand, which calls nothing that we could watch.

It is a loop in which a value moves by a step that depends on that same value. Adding up a sample is not one: what is
added does not depend on the sum. Names are followed through the notebook's functions without regard to scope.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

Function = ast.FunctionDef | ast.Lambda
_STEPS_IN_PLACE = {"assign_add", "assign_sub", "add_", "sub_"}
_STORES = {"assign", "append", "copy_"}


class Descents:
    def __init__(self) -> None:
        self._functions: dict[str, list[Function]] = {}

    def runs_in(self, statement: ast.stmt) -> bool:
        """Call for each top-level statement in turn."""
        self._note_functions(statement)
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            return False
        loops = [node for node in self._reached(statement) if isinstance(node, ast.For | ast.While)]
        return any(map(self._descends, loops))

    def _note_functions(self, statement: ast.AST) -> None:
        found: dict[str, list[Function]] = defaultdict(list)
        for node in ast.walk(statement):
            match node:
                case ast.FunctionDef():
                    found[node.name].append(node)
                case ast.Assign(targets=[ast.Name(id=name)], value=ast.Lambda() as function):
                    found[name].append(function)
                case ast.ClassDef():
                    methods = [method for method in node.body if isinstance(method, ast.FunctionDef)]
                    found[node.name] += [method for method in methods if method.name == "__init__"]
                case ast.Call(args=[ast.Constant(value="writefile" | "file"), _, ast.Constant(value=str(module))]):
                    with suppress(SyntaxError):
                        self._note_functions(ast.parse(module))
        self._functions |= found

    def _reached(self, start: ast.AST) -> Iterator[ast.AST]:
        """Its nodes, and those of the notebook's functions that it names."""
        pending, seen = [start], set()
        while pending:
            for node in ast.walk(pending.pop()):
                yield node
                if (name := _word(node)) in self._functions and name not in seen:
                    seen.add(name)
                    pending += self._functions[name]

    def _descends(self, loop: ast.AST) -> bool:
        made_from: dict[str, set[str]] = defaultdict(set)
        steps: list[tuple[str, ast.AST]] = []  # what is moved, and by how much
        for node in self._reached(loop):
            for name, value in self._flows(node):
                made_from[name] |= _words(value)
            match node:
                case ast.BinOp(left=moved, op=ast.Add() | ast.Sub(), right=step):
                    steps.append((_holder(moved), step))
                case ast.AugAssign(target=moved, op=ast.Add() | ast.Sub(), value=step):
                    steps.append((_holder(moved), step))
                case ast.Call(func=ast.Attribute(value=moved, attr=method), args=[step]) if method in _STEPS_IN_PLACE:
                    steps.append((_holder(moved), step))
        return any(
            moved in _sources(made_from[moved], made_from) and moved in _sources(_words(step), made_from)
            for moved, step in steps
        )

    def _flows(self, node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
        """Each name that the node gives a value, with the code for that value."""
        match node:
            case ast.Assign():
                for target in node.targets:
                    yield from _bound(target, node.value)
            case ast.AnnAssign(value=ast.expr() as value) | ast.NamedExpr(value=value):
                yield from _bound(node.target, value)
            case ast.AugAssign():
                yield _holder(node.target), node
            case ast.For() | ast.comprehension():
                yield from _bound(node.target, node.iter)
            case ast.FunctionDef():
                yield from ((node.name, inner) for inner in ast.walk(node) if isinstance(inner, ast.Return))
            case ast.Call(func=ast.Attribute(value=holder, attr=method)) if method in _STEPS_IN_PLACE | _STORES:
                yield _holder(holder), node
            case ast.Call():
                for function in self._functions.get(_word(node.func), ()):
                    parameters = [parameter.arg for parameter in function.args.args if parameter.arg != "self"]
                    yield from zip(parameters, node.args, strict=False)
                    yield from ((keyword.arg, keyword.value) for keyword in node.keywords if keyword.arg)
                    if isinstance(function, ast.Lambda):
                        yield _word(node.func), function.body


def _bound(target: ast.expr, value: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    if not isinstance(target, ast.Tuple | ast.List):
        yield _holder(target), value
    elif isinstance(value, ast.Tuple) and len(value.elts) == len(target.elts):
        for part, own_value in zip(target.elts, value.elts, strict=True):
            yield from _bound(part, own_value)
    else:
        for part in target.elts:
            yield from _bound(part, value)


def _word(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def _words(code: ast.AST) -> set[str]:
    return set(map(_word, ast.walk(code))) - {""}


def _holder(node: ast.AST) -> str:
    """`w` for `w`, `w[0]`, `w.data` and `self.w`."""
    while isinstance(node, ast.Subscript) or (isinstance(node, ast.Attribute) and node.attr == "data"):
        node = node.value
    return _word(node)


def _sources(names: Iterable[str], made_from: dict[str, set[str]]) -> set[str]:
    pending, found = list(names), set()
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += made_from.get(name, ())
    return found
