"""Edits for code that failed, or handed in something that is no answer. The error says where to look."""

import ast
import builtins
import re
from collections.abc import Iterator
from difflib import get_close_matches

from grader.portable.records import Answer
from grader.records.repair import Crash
from grader.repairs.program import Change, Edit, inside, last_name, names_read, number
from grader.repairs.roles import Roles
from grader.repairs.slips import Asked, Proposal, reindented

_IMPORTS = {
    "np": "import numpy as np",
    "tf": "import tensorflow as tf",
    "pd": "import pandas as pd",
    "plt": "import matplotlib.pyplot as plt",
    "math": "import math",
    "keras": "from tensorflow import keras",
    "stats": "from scipy import stats",
    "optimize": "from scipy import optimize",
    "norm": "from scipy.stats import norm",
    "minimize": "from scipy.optimize import minimize",
}
_OTHER_PRECISION = {"float32": "float64", "float64": "float32"}


def crash_edits(roles: Roles, asked: Asked, crash: Crash | None, answer: Answer) -> Iterator[Edit]:
    proposals = list(_answer_call(roles, asked, answer))
    if crash and crash.cell < len(roles.program.sources):
        proposals += _Crashed(roles, crash).proposals()
    for rank, kind, *changes in proposals:
        yield Edit(tuple(changes), kind, rank, "slip")


def _answer_call(roles: Roles, asked: Asked, answer: Answer) -> Iterator[Proposal]:
    program, missing = roles.program, [name for name in asked.fields if name not in answer.values]
    for call in roles.answers if answer.faults else ():
        strays = [word for word in call.keywords if word.arg and word.arg not in asked.fields]
        if strays and len(strays) == len(missing):
            renamed = [
                program.put(word, f"{name}={program.text(word.value)}")
                for word, name in zip(strays, missing, strict=True)
            ]
            yield 0, "keyword", *renamed
        if unnamed := list(zip(call.args[1:], missing, strict=False)):
            yield 0, "keyword", *(program.put(value, f"{name}={program.text(value)}") for value, name in unnamed)
        for word in call.keywords:
            if word.arg not in answer.faults:
                continue
            if isinstance(word.value, ast.Call) and last_name(word.value) in roles.functions:
                yield 0, "uncalled", program.put(word.value, program.text(word.value.func))
            elif isinstance(word.value, ast.Attribute):
                yield 1, "called", program.rewrite(word.value, "{}()")


class _Crashed:
    def __init__(self, roles: Roles, crash: Crash) -> None:
        self.roles, self.program, self.crash = roles, roles.program, crash
        self.lines = self.program.sources[crash.cell].split("\n")
        on_line = [
            node
            for node in self.program.all(ast.expr)
            if self.program.cell_of(node) == crash.cell and node.lineno <= crash.line <= (node.end_lineno or 0)
        ]
        self.here = list(dict.fromkeys(inside(on_line, ast.expr)))

    def proposals(self) -> Iterator[Proposal]:
        if not self.program.trees[self.crash.cell]:
            yield from self._syntax()
        elif self.crash.name:
            yield from self._misspelt()
        else:
            yield from self._types()

    def _syntax(self) -> Iterator[Proposal]:
        cell, last = self.crash.cell, min(self.crash.line, len(self.lines))
        for line in range(last, max(last - 3, 0), -1):
            text, start = self.lines[line - 1].partition("#")[0].rstrip(), self.program.offset(cell, line)
            end, indent = start + len(text), len(text) - len(text.lstrip())
            for ending in (":", ")", "]", ","):
                yield 0, "syntax", Change(cell, end, end, ending)
            for found in re.finditer(r"[)\]]", text):
                yield 1, "syntax", Change(cell, start + found.start(), start + found.end(), "")
            for found in re.finditer(r"(?<=[\d)])(?=[A-Za-z(])", text):
                yield 1, "syntax", Change(cell, start + found.start(), start + found.end(), " * ")
            for width in sorted({len(other) - len(other.lstrip()) for other in self.lines} | {indent + 4}):
                yield 1, "indent", Change(cell, start, start + indent, " " * width)

    def _misspelt(self) -> Iterator[Proposal]:
        program, name = self.program, self.crash.name
        for node in self.here:
            if isinstance(node, ast.Attribute) and node.attr == name:
                yield from ((0, "spelling", program.rename(node, other)) for other in self.crash.similar)
            elif isinstance(node, ast.Constant) and node.value == name:
                texts = {text.value for text in program.all(ast.Constant) if isinstance(text.value, str)} - {name}
                for other in get_close_matches(name, sorted(texts)):
                    yield 0, "spelling", program.put(node, program.text(node).replace(name, other))
            elif isinstance(node, ast.Name) and node.id == name:
                yield from self._undefined(node)
        # A tensor has no `assign`.
        yield from self._variables()

    def _undefined(self, node: ast.Name) -> Iterator[Proposal]:
        program, variables = self.program, self.roles.variables_at(node)
        alike = [
            other
            for other in program.all(ast.Name)
            if other.id == node.id and program.cell_of(other) == self.crash.cell
        ]
        known = [*variables, *self.roles.functions, *program.modules, *vars(builtins)]
        for rank, names in enumerate([get_close_matches(node.id, known), variables]):
            for name in names:
                yield rank, "name" if rank else "spelling", *(program.put(other, name) for other in alike)
        if statement := _IMPORTS.get(node.id):
            module = re.findall(r"\w+", statement)[1]
            for line in (*program.all(ast.Import), *program.all(ast.ImportFrom)):
                if program.text(line) == f"import {module}" and module not in names_read(*filter(None, program.trees)):
                    yield -2, "import", program.put(line, statement)
            first = next(node for node in program.all(ast.stmt) if program.cell_of(node) == self.crash.cell)
            start = program.offset(self.crash.cell, first.lineno)
            yield -1, "import", Change(self.crash.cell, start, start, f"{statement}\n")

    def _types(self) -> Iterator[Proposal]:
        program = self.program
        yield from self._variables()
        for node in self.roles.editable:
            precision = node.value if isinstance(node, ast.Constant) else last_name(node)
            if isinstance(node, ast.Constant | ast.Attribute) and precision in _OTHER_PRECISION:
                yield (
                    0,
                    "dtype",
                    program.put(node, program.text(node).replace(str(precision), _OTHER_PRECISION[str(precision)])),
                )
            if (
                isinstance(node, ast.Call)
                and last_name(node) in ("zeros", "ones")
                and node.args
                and (size := number(node.args[0]))
            ):
                for other in (size - 1, size + 1):
                    yield 2, "shape", program.put(node.args[0], str(other))
        for tape in self.roles.tapes:
            for changes in reindented(self.roles, tape):
                yield 1, "indent", *changes
            if isinstance(maker := tape.items[0].context_expr, ast.Call):
                yield 1, "persistent", program.add_argument(maker, "persistent=True")
        # What the failing line uses may have gone wrong where it was made.
        made = [value for name in sorted(names_read(*self.here)) for value in self.roles.bindings.get(name, [])]
        used = [node for node in self.here if isinstance(node, ast.Name) and node.id in self.roles.variables_at(node)]
        for node in [*made, *used]:
            if not isinstance(getattr(node, "ctx", None), ast.Store):
                yield 3, "dtype", program.rewrite(node, "{}.astype(int)")
                yield 3, "dtype", program.rewrite(node, '{}.astype("float32")')
                for template in ("{}.reshape(-1, 1)", "{}.T", "{}.ravel()"):
                    yield 3, "shape", program.rewrite(node, template)

    def _variables(self) -> Iterator[Proposal]:
        program = self.program
        calls = [call for call in program.all(ast.Call) if call.args]
        variables = [call for call in calls if last_name(call) == "Variable"]
        whole = [call.args[0] for call in variables if isinstance(number(call.args[0]), int)]
        untyped = [call for call in variables if not any(word.arg == "dtype" for word in call.keywords)]
        for cell in range(len(program.sources)):
            if changes := [
                program.put(node, f"{program.text(node)}.0") for node in whole if program.cell_of(node) == cell
            ]:
                yield 0, "dtype", *changes
            if changes := [
                program.add_argument(call, 'dtype="float64"') for call in untyped if program.cell_of(call) == cell
            ]:
                yield 1, "dtype", *changes
        for call in calls:
            if last_name(call) == "constant":
                yield 1, "variable", program.rename(call.func, "Variable")
