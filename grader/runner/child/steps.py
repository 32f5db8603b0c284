"""Counts the steps of a trial, ends one that takes too many, and ends a loop whose work has been done for it."""

import ast
import builtins
import itertools
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from grader.records.repair import Direction
from grader.runner.child import own_loss

_COUNTED = "__counted__"
# Roughly what each costs, in turns of a NumPy loop.
_TAPE_STEP, _EAGER_STEP, _KERAS_BATCH, _KERAS_START = 20, 150, 150, 30_000
_ROWS_PER_STEP = 5000


class TooManySteps(BaseException):
    """Not an Exception, so that a student's `except` lets it through."""


class Steps:
    def __init__(self) -> None:
        self.begin(0, None, 0, False)
        vars(builtins).update({_COUNTED: self._counted, own_loss.OPTIMISE: self._optimise})
        if keras := sys.modules.get("keras"):
            keras.Model.fit = self._counted_fit(keras.Model.fit)

    def begin(self, most: int, direction: Direction | None, rows: int, uses_tapes: bool) -> None:
        self.taken, self.optimised = 0, False
        self._most, self._direction = most, direction
        self._size, self._turn = 1 + rows // _ROWS_PER_STEP, _TAPE_STEP if uses_tapes else 1
        # For each loop under way: once its loss is optimised, what sets the variables to the optimum.
        self._loops: list[Callable[[], None] | None] = []

    def instrument(self, tree: ast.Module) -> None:
        if self._direction:
            own_loss.offer_losses(tree)
        ast.fix_missing_locations(_CountLoops().visit(tree))

    def _charge(self, steps: int) -> None:
        self.taken += steps * self._size
        if self.taken > self._most:
            raise TooManySteps

    def _counted(self, turns: Iterable[Any] | None = None) -> Iterator[Any]:
        loops, depth = self._loops, len(self._loops)
        loops.append(None)
        try:
            for turn in itertools.count() if turns is None else turns:
                self._charge(self._turn)
                yield turn
                if loops[depth]:
                    break
        finally:
            # The student's own update has run once since, and may have moved the variables.
            for restore in filter(None, loops[depth:]):
                restore()
            del loops[depth:]

    def _optimise(self, loss: Callable[[], Any]) -> None:
        # A tape outside any loop, as for a Hessian, is no training.
        if self._loops and not self._loops[-1] and (restore := self._optimum(loss)):
            self._loops[-1] = restore

    def _optimum(self, loss: Callable[[], Any]) -> Callable[[], None] | None:
        restore = own_loss.optimise(loss, 1 if self._direction == "down" else -1, lambda: self._charge(_EAGER_STEP))
        if restore:
            self.optimised = True
            restore()
        return restore

    def _counted_fit(self, fit: Callable[..., Any]) -> Callable[..., Any]:
        def counted(
            model: Any,
            x: Any = None,
            y: Any = None,
            batch_size: Any = None,
            epochs: int = 1,
            *rest: Any,
            **options: Any,
        ) -> Any:
            if self._direction and y is not None:
                keras = sys.modules["keras"]
                inputs, targets = (keras.ops.convert_to_tensor(values, "float32") for values in (x, y))
                if self._optimum(lambda: model.compute_loss(inputs, targets, model(inputs))):
                    history = keras.callbacks.History()
                    history.history = {"loss": [0.0]}
                    return history
            batches = 1 if y is None else math.ceil(len(y) / (batch_size or 32))
            self._charge((_KERAS_START + _KERAS_BATCH * epochs * batches) // self._size)
            return fit(model, x, y, batch_size, epochs, *rest, **options)

        return counted


class _CountLoops(ast.NodeTransformer):
    """Short loops over the variables are left alone, so that the loop compiler can still unroll them."""

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        # A decorated function is most often a tf.function, whose loops become part of a graph.
        return node if node.decorator_list else self.generic_visit(node)

    def visit_For(self, node: ast.For | ast.comprehension) -> ast.AST:
        self.generic_visit(node)
        if any(word in ast.unparse(node.iter) for word in ("range(", "count(")):
            node.iter = ast.Call(ast.Name(_COUNTED, ast.Load()), [node.iter], [])
        return node

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        return self.visit_For(node)

    def visit_While(self, node: ast.While) -> ast.AST:
        self.generic_visit(node)
        if node.orelse:
            return node
        leave = ast.If(ast.UnaryOp(ast.Not(), node.test), [ast.Break()], [])
        turns = ast.Call(ast.Name(_COUNTED, ast.Load()), [], [])
        return ast.copy_location(ast.For(ast.Name("__turn__", ast.Store()), turns, [leave, *node.body], []), node)
