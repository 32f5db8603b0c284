"""Finds runs of statements that may be a gradient step, and gives each a faster branch:

if __sites__[k].step():
    loss, gradients, tape = __sites__[k].results
else:
    ...the statements as written...
    __sites__[k].stepped()
"""

import ast
import copy
import itertools
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from types import CodeType

SITES = "__sites__"

_TRIGGERS = {"GradientTape", "apply_gradients", "apply", "assign", "assign_add", "assign_sub"}
_SIDE_EFFECTS = {"print", "numpy", "append", "item", "float", "update", "update_state", "set_postfix", "write", "time"}
_HOSTS = (ast.For, ast.While, ast.FunctionDef, ast.ClassDef, ast.If, ast.With)
_STRAIGHT = (ast.Assign, ast.AugAssign, ast.Expr, ast.With, ast.For, ast.Delete)
_ARITHMETIC = (ast.Name, ast.Constant, ast.BinOp, ast.BoolOp, ast.UnaryOp, ast.Compare)


@dataclass(frozen=True)
class Region:
    statements: list[ast.stmt]  # without the `if` statements of `conditions`
    conditions: list[CodeType]  # the tests of `if` statements in a tape's block; when one holds, the step is eager
    reads: list[str]
    outputs: list[str]
    used_elsewhere: Callable[[str], bool]  # might other code use this name for the tape that is bound here?


class Rewriter:
    def __init__(self, sources: Callable[[], list[str]], add_site: Callable[[Region], int]) -> None:
        self._sources, self._add_site = sources, add_site

    def rewrite(self, statement: ast.stmt) -> ast.stmt:
        if not isinstance(statement, _HOSTS):
            return statement
        with suppress(RecursionError):
            if _words([statement]) & _TRIGGERS:
                rewritten = copy.deepcopy(statement)
                self._visit(rewritten)
                return rewritten
        return statement

    def _visit(self, statement: ast.stmt, repeats: bool = False) -> None:
        # A decorated function is most often the student's own tf.function.
        if getattr(statement, "decorator_list", None) or not isinstance(statement, _HOSTS):
            return
        repeats = isinstance(statement, ast.For | ast.While | ast.FunctionDef) or (
            repeats and isinstance(statement, ast.If)
        )
        statement.body = self._block(statement.body, repeats, _counters(statement))
        if isinstance(statement, ast.If):
            statement.orelse = self._block(statement.orelse, repeats, set())

    def _block(self, body: list[ast.stmt], repeats: bool, counters: set[str]) -> list[ast.stmt]:
        def is_steady(part: ast.stmt) -> bool:
            usual = _without_ifs(part)
            return _is_straight(usual) and not counters & _names([usual], ast.Load)

        rewritten = []
        for steady, group in itertools.groupby(body, is_steady):
            run = list(group)
            if repeats and steady and _words(run) & _TRIGGERS:
                rewritten.append(self._branch(run, [other for other in body if other not in run]))
            else:
                for inner in run:
                    self._visit(inner, repeats)
                rewritten += run
        return rewritten

    def _branch(self, run: list[ast.stmt], rest: list[ast.stmt]) -> ast.stmt:
        usual = [_without_ifs(part) for part in run]
        conditions = [compile(ast.Expression(inner.test), "<if>", "eval") for part in run for inner in _ifs(part)]
        outputs, read_nearby = sorted(_names(usual, ast.Store) - _names(usual, ast.Del)), _names(rest, ast.Load)
        reads = sorted(_names(usual, ast.Load) | _names(usual, ast.Store))
        index = self._add_site(
            Region(usual, conditions, reads, outputs, lambda name: name in read_nearby or name in self._unbound_reads)
        )
        site = f"{SITES}[{index}]"
        (branch,) = ast.parse(f"if {site}.step(): [{', '.join(outputs)}] = {site}.results\nelse: {site}.stepped()").body
        for node in ast.walk(branch):
            ast.copy_location(node, run[0])
        assert isinstance(branch, ast.If)
        branch.orelse[:0] = run
        return branch

    @cached_property
    def _unbound_reads(self) -> set[str]:
        """Names that the notebook reads somewhere without first binding them by `with ... as name` in that block."""
        found: set[str] = set()

        def scan(block: list[ast.stmt], bound: set[str]) -> None:
            for statement in block:
                inner = [part for part in ast.iter_child_nodes(statement) if isinstance(part, ast.stmt)]
                head = [part for part in ast.iter_child_nodes(statement) if not isinstance(part, ast.stmt)]
                found.update(_names(head, ast.Load) - bound)
                bound = bound - _names([statement], ast.Store)
                if isinstance(statement, ast.With):
                    bound = bound | _names(statement.items, ast.Store)
                scan(inner, bound)

        for source in self._sources():
            try:
                scan(ast.parse(source).body, set())
            except (SyntaxError, ValueError, RecursionError):
                found.update(re.findall(r"\w+", source))
        return found


def _ifs(statement: ast.stmt) -> list[ast.If]:
    """The likes of `if i % 100 == 0: print(loss)` in a `with` block: no `else`, and only arithmetic in the test."""

    def is_arithmetic(test: ast.expr) -> bool:
        return all(isinstance(node, _ARITHMETIC) for node in ast.walk(test) if isinstance(node, ast.expr))

    body = statement.body if isinstance(statement, ast.With) else []
    return [inner for inner in body if isinstance(inner, ast.If) and not inner.orelse and is_arithmetic(inner.test)]


def _without_ifs(statement: ast.stmt) -> ast.stmt:
    ifs = _ifs(statement)
    if not ifs or not isinstance(statement, ast.With):
        return statement
    shorter = copy.copy(statement)
    shorter.body = [inner for inner in statement.body if inner not in ifs]
    return shorter


def _counters(loop: ast.stmt) -> set[str]:
    """Python values that change at every step, such as a decaying rate. Statements that read one stay in Python."""
    if not isinstance(loop, ast.For | ast.While):
        return set()
    changing = [part for part in loop.body if isinstance(part, ast.Assign | ast.AugAssign) and not _is_straight(part)]
    index = [loop.target] if isinstance(loop, ast.For) and _words([loop.iter]) & {"range", "trange"} else []
    return _names([*changing, *index], ast.Store)


def _is_straight(statement: ast.stmt) -> bool:
    """Whether it can be part of a region, judging by syntax alone. The tracer later decides whether it is pure."""
    nodes = list(ast.walk(statement))
    if any(isinstance(node, ast.stmt) and not isinstance(node, _STRAIGHT) for node in nodes):
        return False
    if any(isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load) for node in nodes):
        return False
    if any(isinstance(node, ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await | ast.JoinedStr) for node in nodes):
        return False
    words = _words([statement])
    if isinstance(statement, ast.For):
        # Short loops over the variables are unrolled. The training loop itself is not.
        return not words & {"range", "GradientTape", *_SIDE_EFFECTS}
    if isinstance(statement, ast.Assign | ast.AugAssign) and not any(isinstance(node, ast.Call) for node in nodes):
        # One that reads nothing but its own target, such as `i += 1` or `rate *= 0.99`, stays in Python.
        return bool(_names([statement], ast.Load) - _names([statement], ast.Store))
    return not words & _SIDE_EFFECTS


def _words(statements: Iterable[ast.AST]) -> set[str]:
    calls = [node.func for root in statements for node in ast.walk(root) if isinstance(node, ast.Call)]
    return {getattr(callee, "attr", None) or getattr(callee, "id", "") for callee in calls}


def _names(roots: Iterable[ast.AST], use: type[ast.expr_context]) -> set[str]:
    nodes = [node for root in roots for node in ast.walk(root)]
    private = {id(name) for node in nodes if isinstance(node, ast.comprehension) for name in ast.walk(node.target)}
    return {
        node.id
        for node in nodes
        if isinstance(node, ast.Name) and isinstance(node.ctx, use) and id(node) not in private
    }
