"""Edits of an optimiser's settings: its steps, rate, batches and tolerance."""

import ast
import re
from collections.abc import Iterable, Iterator
from itertools import product

from grader.records.repair import RepairReason
from grader.repairs.program import Change, Edit, inside, last_name, number
from grader.repairs.roles import Roles

_OPTIMISERS = re.compile(r"SGD|Adam\w*|Nadam|RMSprop|Adagrad|Adadelta|GradientDescentOptimizer", re.IGNORECASE)
_STEPS = re.compile(r"epochs|max_?iter|maxfe[uv]n?|maxfun")
_TOLERANCE = re.compile(r"[fgx]?a?tol\w*|min_delta")
_BATCH = re.compile(r"\w*batch\w*|bs", re.IGNORECASE)
_MAX_PLACES = 3  # of one setting that are tried
Literals = list[ast.Constant]


class Tuning:
    def __init__(self, roles: Roles, n: int) -> None:
        self.roles, self.program, self.n = roles, roles.program, n
        self.calls = self.program.all(ast.Call)
        self.steps = self._literals(self._step_counts())
        self.rates = [found for found in self._literals(self._rates(), most=12) if found not in self.steps]

    def further(self) -> Iterator[Edit]:
        """For an optimiser that had not arrived."""
        for change in self._more_steps(10):
            yield _edit("more_steps", "stopped_early", 0, change)
        for place in self._literals(self._tolerances()):
            yield _edit("tighter_tolerance", "stopped_early", 0, self.scaled(place, 1e-4))
        for rank, factor in ((1, 10), (3, 100), (4, 3)):
            for changes in self._new_rates(factor):
                yield _edit("larger_rate", "stopped_early", rank, *changes)

    def calmer(self) -> Iterator[Edit]:
        """For an optimiser that overshoots, or is shaken by its batches."""
        for change in self._whole_batches():
            yield _edit("whole_batches", "not_settled", -1, change)
        for rank, factor in ((2, 0.1), (2, 0.5), (4, 0.01), (5, 0.001)):
            for changes in self._new_rates(factor):
                yield _edit("smaller_rate", "not_settled", rank, *changes)

    def costly(self) -> Iterator[Edit]:
        """Many more steps, alone or with another setting: smaller or fewer steps often need both."""
        for change in self._more_steps(100):
            yield _edit("more_steps", "stopped_early", 0, change)
        firsts = [edit for edit in (*self.calmer(), *self.further()) if edit.kind != "more_steps" and edit.rank <= 2]
        for edit, change in product(firsts, self._more_steps(10)):
            if change.cell == edit.changes[0].cell:
                yield Edit((*edit.changes, change), f"{edit.kind}_and_steps", edit.rank, edit.reason)

    def scaled(self, literal: ast.Constant, factor: float) -> Change:
        value = number(literal) or 0
        if literal in self.steps:
            return self.program.put(literal, str(round(value * factor)))
        return self.program.put(literal, repr(float(f"{value * factor:.6g}")))

    def _more_steps(self, factor: int) -> Iterator[Change]:
        yield from (self.scaled(literal, factor) for literal in self.steps)
        for call in self._keras_fits():
            if not any(word.arg == "epochs" for word in call.keywords) and len(call.args) < 4:
                yield self.program.add_argument(call, f"epochs={10 * factor}")

    def _new_rates(self, factor: float) -> Iterator[list[Change]]:
        changes = [self.scaled(literal, factor) for literal in self.rates]
        # The same rate is often typed once for each parameter.
        if len({(change.cell, change.text) for change in changes}) == 1:
            yield changes
        else:
            yield from ([change] for change in changes[:_MAX_PLACES])
        for call in self.calls:
            default = 0.01 if last_name(call) == "SGD" else 0.001
            has_rate = call.args or any(word.arg in ("learning_rate", "lr") for word in call.keywords)
            if _OPTIMISERS.fullmatch(last_name(call)) and not has_rate:
                yield [self.program.add_argument(call, f"learning_rate={default * factor * max(factor / 10, 1):.6g}")]
            for name in inside([call], ast.Constant) if last_name(call) == "compile" else ():
                if known := {"sgd": ("SGD", 0.01), "adam": ("Adam", 0.001)}.get(str(name.value).lower()):
                    keras = "keras" if "keras" in self.program.modules else "tf.keras"
                    yield [self.program.put(name, f"{keras}.optimizers.{known[0]}({known[1] * factor:.6g})")]

    def _whole_batches(self) -> Iterator[Change]:
        sizes = [value for name, values in self.roles.bindings.items() if _BATCH.fullmatch(name) for value in values]
        sizes += [call.args[0] for call in self.calls if last_name(call) == "batch" and call.args]
        for literal in self._literals(sizes):
            if (number(literal) or 0) < self.n:
                yield self.program.put(literal, str(self.n))
        for call in self._keras_fits():
            if not any(word.arg == "batch_size" for word in call.keywords) and len(call.args) == 2:
                yield self.program.add_argument(call, f"batch_size={self.n}")

    def _keras_fits(self) -> list[ast.Call]:
        is_keras = any(last_name(call) == "compile" for call in self.calls)
        return [call for call in self.calls if is_keras and last_name(call) == "fit"]

    def _step_counts(self) -> Iterator[ast.AST]:
        iterables = [loop.iter for loop in self.roles.loops if isinstance(loop, ast.For)]
        if self.roles.tapes or self.roles.updates:
            iterables += [loop.iter for loop in self.program.all(ast.comprehension)]
        for call in filter(None, map(self.roles.counter, iterables)):
            yield call.args[min(len(call.args), 2) - 1]
        yield from (value for name, values in self.roles.bindings.items() if _STEPS.fullmatch(name) for value in values)
        yield from (side for side in self._limits() if self._size(side) > 1)

    def _tolerances(self) -> Iterator[ast.AST]:
        yield from (side for side in self._limits() if self._size(side) < 1)
        for name, values in self.roles.bindings.items():
            if _TOLERANCE.fullmatch(name):
                yield from values

    def _limits(self) -> list[ast.expr]:
        """What the conditions that end a loop compare with."""
        tests = [loop.test for loop in self.program.all(ast.While)]
        tests += [branch.test for branch in self.program.all(ast.If) if inside(branch.body, ast.Break)]
        return [comparison.comparators[0] for comparison in inside(tests, ast.Compare)]

    def _size(self, node: ast.AST) -> float:
        return max((number(literal) or 0 for literal in self.roles.literals_behind(node)), default=1)

    def _rates(self) -> Iterator[ast.AST]:
        for call in self.calls:
            if _OPTIMISERS.fullmatch(last_name(call)):
                yield from (word.value for word in call.keywords if word.arg in ("learning_rate", "lr"))
                yield from call.args[:1]
        for step in self.roles.updates.values():
            if isinstance(step, ast.BinOp) and isinstance(step.op, ast.Add | ast.Sub):
                step = step.right
            while isinstance(step, ast.BinOp) and isinstance(step.op, ast.Div):
                step = step.left
            if isinstance(step, ast.BinOp) and isinstance(step.op, ast.Mult):
                yield step.left if self.roles.literals_behind(step.left) else step.right

    def _literals(self, settings: Iterable[ast.AST], most: int = _MAX_PLACES) -> Literals:
        return list(dict.fromkeys(found for node in settings for found in self.roles.literals_behind(node)))[:most]


def _edit(kind: str, reason: RepairReason, rank: int, *changes: Change) -> Edit:
    return Edit(changes, kind, rank, reason)
