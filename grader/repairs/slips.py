"""Edits of the wiring: a name, an index, an order, a shape, the data, the indentation. None supplies a formula."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from statistics import NormalDist

from grader.repairs.program import Change, Edit, inside, last_name, number
from grader.repairs.roles import Loop, Roles

_TRANSFORMS = ("exp", "sigmoid", "expit", "softplus", "tanh", "softmax")
_RESULTS = {"x": ("fun", "jac", "success"), "params": ("bse", "pvalues", "tvalues")}
_USUAL_LEVELS = (0.8, 0.9, 0.95, 0.98, 0.99)
Proposal = tuple[int, str, *tuple[Change, ...]]


@dataclass(frozen=True)
class Asked:
    """What the sheet says about a part. All of it is public."""

    part: str
    question: str  # whose data it uses
    fields: list[str]
    n: int
    fitted: bool  # the answer follows from the optimum of a loss, however that is reached
    numbers: list[float] = field(default_factory=list)  # that the question states, such as a known sigma
    level: float | None = None


class Slips:
    def __init__(self, roles: Roles, asked: Asked) -> None:
        self.roles, self.program, self.asked = roles, roles.program, asked
        called = [call for call in self.program.all(ast.Call) if last_name(call) in _TRANSFORMS]
        self.transforms = list(dict.fromkeys(self.program.text(call.func) for call in called if call in roles.loss))
        self.handed_in = {word.value for call in roles.answers for word in call.keywords}

    def of(self, node: ast.AST) -> Iterator[Edit]:
        for rank, kind, *changes in self._proposals(node):
            yield Edit(tuple(changes), kind, rank)

    def _proposals(self, node: ast.AST) -> Iterator[Proposal]:
        program = self.program
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            yield from self._name(node)
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
            yield from self._index(node)
        elif isinstance(node, ast.Tuple | ast.List) and 2 <= len(node.elts) <= 5:
            for first, second in combinations(node.elts, 2):
                yield 1 if isinstance(node.ctx, ast.Store) else 3, "order", *program.swap(first, second)
        elif isinstance(node, ast.Call):
            yield from self._call(node)
        elif isinstance(node, ast.Constant):
            yield from self._constant(node)
        elif isinstance(node, ast.Attribute):
            for wanted, others in _RESULTS.items():
                if node.attr in others:
                    yield 0, "name", program.rename(node, wanted)
        elif isinstance(node, Loop):
            yield from self._loop(node)
        if isinstance(node, ast.List) and isinstance(node.ctx, ast.Load) and node.elts:
            yield from self._left_out(node)
        if isinstance(node, ast.expr):
            yield from self._transformed(node)
            yield from self._shape(node)
        if node in self.roles.updates:
            yield from self._update(node)

    def _name(self, node: ast.Name) -> Iterator[Proposal]:
        names = self.roles.variables_at(node)
        if node.id not in names or getattr(self.program.parent(node), "func", None) is node:
            return
        for name in names:
            if name != node.id:
                is_sibling = name in self.roles.siblings.get(node.id, ())
                rank = 0 if name in self.roles.unread else 3 if is_sibling else 7
                yield rank - int(node in self.handed_in), "name", self.program.put(node, name)

    def _index(self, node: ast.Subscript) -> Iterator[Proposal]:
        text, stem = self.program.text(node.slice), ast.unparse(node.value)
        alike = [other.slice for other in self.program.all(ast.Subscript) if ast.unparse(other.value) == stem]
        options = [self.program.text(other) for other in alike if isinstance(other, ast.Constant)]
        # Which of the observations to take is a matter of the estimator.
        if node not in self.roles.loss and ("sort" in stem or isinstance(node.slice, ast.Slice)):
            return
        if re.fullmatch(r"-?\d+", text):
            options = [str(int(text) + 1), str(int(text) - 1), "0", "-1", *options]
        elif isinstance(node.slice, ast.Slice):
            options += ["1:", ":-1", ":"]
        elif not isinstance(node.slice, ast.Constant):
            return
        for option in dict.fromkeys(options):
            yield 1 if node in self.handed_in else 2, "index", self.program.put(node.slice, option)

    def _call(self, call: ast.Call) -> Iterator[Proposal]:
        program, name = self.program, last_name(call)
        if call in self.roles.answers:
            for first, second in combinations([word.value for word in call.keywords[:6]], 2):
                yield 0, "order", *program.swap(first, second)
            return
        if name == "data" and call.args and isinstance(call.args[0], ast.Constant):
            quote = program.text(call.args[0])[-1]
            yield -1, "data", program.put(call.args[0], f"{quote}{self.asked.question}{quote}")
        if name in ("round", "int", "around") and call.args:
            yield 0, "rounding", program.rewrite(call, "{}", call.args[0])
        if name == "range" and call.args:
            if len(call.args) == 2:
                yield 2, "range", program.put(call.args[0], "0")
            if not (self.asked.fitted and self.program.parent(call) in self.roles.loops):
                yield 2, "range", program.rewrite(call.args[-1], "{} + 1")
                yield 3, "range", program.rewrite(call.args[-1], "{} - 1")
        elif 2 <= len(call.args) <= 4:
            for first, second in combinations(call.args, 2):
                yield 4, "order", *program.swap(first, second)
        if name in ("mean", "sum", "std", "var") and not call.keywords:
            yield 5, "shape", program.add_argument(call, "axis=0")
        if name == "cov" and not call.keywords:
            yield 1, "shape", program.add_argument(call, "rowvar=False")

    def _constant(self, node: ast.Constant) -> Iterator[Proposal]:
        program, value, parent = self.program, number(node), self.program.parent(node)
        if value is None or isinstance(parent, ast.Subscript):
            return
        if isinstance(parent, ast.keyword) and parent.arg == "axis":
            yield 1, "shape", program.put(node, "1" if value == 0 else "0")
            return
        for stated in self.asked.numbers:
            yield 4, "stated_number", program.put(node, f"{stated:.10g}")
        if self.asked.level:
            for usual in _USUAL_LEVELS:
                for used, wanted in zip(_forms(usual), _forms(self.asked.level), strict=True):
                    if abs(value - used) < 0.003 * used:
                        yield -1, "level", program.put(node, f"{wanted:.5g}")
        is_setting = all(
            isinstance(outer, ast.Tuple | ast.List | ast.keyword | ast.Call | ast.stmt | ast.Module)
            for outer in program.ancestors(node)
        )
        if (
            is_setting
            and self.asked.fitted
            and self.roles.loss
            and node not in self.roles.loss
            and isinstance(parent, ast.Tuple | ast.List)
        ):
            yield 6, "setting", program.put(node, f"-{program.text(node)}")
            yield 6, "setting", program.put(node, f"{value * 100:g}")

    def _loop(self, loop: Loop) -> Iterator[Proposal]:
        """A statement on the wrong side of the end of a block."""
        if isinstance(loop, ast.While):
            for test in inside([loop.test], ast.Compare):
                flipped = "<" if isinstance(test.ops[0], ast.Gt | ast.GtE) else ">"
                yield 2, "stopping", self.program.operator(test.left, test.comparators[0], flipped)
            for line in inside(loop.body, ast.Assign):
                if last_name(line.targets[0]) in {last_name(node) for node in ast.walk(loop.test)}:
                    yield 2, "stopping", self.program.rewrite(line.value, "abs({})")
        for test in inside(
            [branch.test for branch in inside(loop.body, ast.If) if inside(branch.body, ast.Break)], ast.Compare
        ):
            yield 2, "stopping", self.program.rewrite(test.left, "abs({})")
        for block in (loop, *(tape for tape in self.roles.tapes if tape in loop.body)):
            for changes in reindented(self.roles, block):
                yield 1, "indent", *changes
        for total in loop.body:
            if isinstance(total, ast.Assign) and loop not in self.roles.loops:
                yield 3, "accumulate", self.program.operator(total.targets[0], total.value, "+=")

    def _left_out(self, listed: ast.List) -> Iterator[Proposal]:
        present = {last_name(item) for item in listed.elts}
        for name in self.roles.variables_at(listed):
            if name not in present and all(name in self.roles.siblings.get(other, ()) for other in present):
                end = self.program.span(listed.elts[-1])[1]
                yield 2, "left_out", Change(self.program.cell_of(listed), end, end, f", {name}")

    def _transformed(self, node: ast.expr) -> Iterator[Proposal]:
        """The loss takes the exp, say, of what was fitted, and so must the answer."""
        parent = self.program.parent(node)
        is_result = isinstance(parent, ast.Assign | ast.Return) and parent.value is node and node not in self.roles.loss
        is_plain = isinstance(node, ast.Name | ast.Attribute | ast.Subscript) or last_name(node) == "numpy"
        if node in self.handed_in or (is_result and is_plain):
            for transform in self.transforms:
                yield 0, "transform", self.program.rewrite(node, f"{transform}({{}})")
        if node in self.handed_in and isinstance(node, ast.Name | ast.Attribute):
            for index in range(min(len(self.asked.fields), 4)):
                yield 5, "index", self.program.rewrite(node, f"{{}}[{index}]")

    def _shape(self, node: ast.expr) -> Iterator[Proposal]:
        """A column less a row is a square, and no error says so."""
        has_columns = any(
            re.search(r"@|matmul|reshape|None\]|newaxis|Dense", source) for source in self.program.sources
        )
        parent = self.program.parent(node)
        if has_columns and isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Sub) and number(node) is None:
            yield -1, "shape", self.program.rewrite(node, "{}[:, None]")
            yield -1, "shape", self.program.rewrite(node, "{}[:, 0]")
        if isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.MatMult) and parent.left is node:
            if last_name(node) == "T" and isinstance(node, ast.Attribute):
                yield 4, "shape", self.program.rewrite(node, "{}", node.value)
            elif isinstance(parent.right, ast.Attribute) and parent.right.attr == "T":
                yield 2, "shape", *self.program.swap(node, parent.right)
            else:
                yield 4, "shape", self.program.rewrite(node, "{}.T")

    def _update(self, statement: ast.AST) -> Iterator[Proposal]:
        program, step = self.program, self.roles.updates[statement]
        for call in inside([statement], ast.Call):
            if last_name(call).startswith("assign"):
                for other in ("assign_sub", "assign_add"):
                    yield -1, "direction", program.rename(call.func, other)
        if isinstance(statement, ast.AugAssign):
            symbol = "-=" if isinstance(statement.op, ast.Add) else "+="
            yield -1, "direction", program.operator(statement.target, statement.value, symbol)
        for move in (step, program.parent(step)):
            if isinstance(move, ast.BinOp) and isinstance(move.op, ast.Add | ast.Sub):
                yield (
                    -2,
                    "direction",
                    program.operator(move.left, move.right, "-" if isinstance(move.op, ast.Add) else "+"),
                )
        if self.roles.tapes and isinstance(statement, ast.Assign | ast.AugAssign):
            target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
            method = "assign_add" if self.roles.climbs else "assign_sub"
            yield -1, "in_place", program.put(statement, f"{program.text(target)}.{method}({program.text(step)})")


def reindented(roles: Roles, block: ast.For | ast.While | ast.With) -> Iterator[list[Change]]:
    """The block takes in the statements that follow it, or lets go of its last one."""
    program, cell = roles.program, roles.program.cell_of(block)
    lines = program.sources[cell].split("\n")
    outer, inner = (lines[node.lineno - 1][: node.col_offset] for node in (block, block.body[0]))
    around = getattr(program.parent(block), "body", [])
    if inner.strip() or block not in around:
        return

    def moved(statements: list[ast.stmt], old: str, new: str) -> list[Change]:
        numbers = range(statements[0].lineno, (statements[-1].end_lineno or 0) + 1)
        starts = [program.offset(cell, line) for line in numbers if lines[line - 1].strip()]
        return [Change(cell, start, start + len(old), new) for start in starts]

    following = around[around.index(block) + 1 :]
    for count in range(1, min(len(following), 4) + 1):
        if count == 1 or following[count - 1] in roles.updates:
            yield moved(following[:count], outer, inner)
    if len(block.body) > 1:
        yield moved(block.body[-1:], inner, outer)


def _forms(level: float) -> list[float]:
    """The numbers by which code may state a confidence level."""
    return [NormalDist().inv_cdf((1 + level) / 2), (1 + level) / 2, (1 - level) / 2, level, 1 - level]
