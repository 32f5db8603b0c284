"""Decides which edits to try, and in what order. It judges what comes back, outside the sandbox."""

import ast
import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from grader.portable.records import Answer
from grader.records.repair import Direction, Finding, Outcome, Repair, Trial
from grader.repairs.crashes import crash_edits
from grader.repairs.formulas import Formulas
from grader.repairs.program import Edit, Program, last_name, meaning, number
from grader.repairs.roles import Roles
from grader.repairs.slips import Asked, Slips
from grader.repairs.tuning import Tuning

# The budget of one part is in trials and steps, never seconds, so that a regrade finds the same repair.
MAX_TRIALS = 500
MAX_STEPS = 3_000_000  # as the runner counts them, in turns of a NumPy loop
_MAX_TRIAL_STEPS = MAX_STEPS // 4
_MAX_KILLED = 3
# Each try on the other samples is a guess that code could learn from, so few may fail.
_MAX_REFUTED = 8
_COMMON = 4  # the last rank of slips that are tried before the loss is edited
_PATH = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2)  # shares of the student's steps

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Case:
    """One part that lost points."""

    asked: Asked
    answer: Answer  # that the notebook gave
    programs: list[Program]  # the code that the part depends on and, in case that misses something, all of it
    samples: int  # the student's own, and the others
    is_right: Callable[[Answer, int], bool]  # on the sample of that number
    mistakes: Callable[[Answer, int], list[str]]  # those that fit its value, the nearest first


@dataclass(frozen=True)
class _Stage:
    edits: Iterable[Edit]
    optimise: Direction | None = None


class _Spent(Exception):
    """The budget has run out."""


def investigate(case: Case, run: Callable[[Trial], Outcome]) -> Finding:
    search, repair, mistakes = _Search(case, run), None, None
    try:
        if search.reproduce():
            mistakes = search.lasting_mistakes()
            repair = search.find()
    except _Spent:
        log.info("%s: no repair within the budget, after %d trials", case.asked.part, search.trials)
    return Finding(repair, mistakes, search.trials)


class _Search:
    def __init__(self, case: Case, run: Callable[[Trial], Outcome]) -> None:
        self.case, self.asked, self._run = case, case.asked, run
        self.trials = self.steps = self.killed = self.refuted = 0
        self.program, self.unedited = case.programs[0], Outcome()
        self.tried = set[tuple[int, str | None, Direction | None]]()
        self.last = Outcome()
        self.at_rest = False

    def reproduce(self) -> bool:
        """An edit proves nothing unless the code is wrong without it, when it is run in the same way."""
        for program in self.case.programs:
            self.program = program
            self.unedited = self.run(None, 0)
            is_complete = self.unedited.answer.values.keys() >= self.case.answer.values.keys()
            if is_complete and not self.case.is_right(self.unedited.answer, 0):
                return True
        return False

    def lasting_mistakes(self) -> list[str] | None:
        """Those that fit on every sample. Nothing is shown by an answer that does not change with the sample."""
        fitting = self.case.mistakes(self.case.answer, 0)
        if not fitting or self.case.samples == 1:
            return None
        others = {sample: self.run(None, sample).answer for sample in range(1, self.case.samples)}
        values = [answer.values for answer in others.values()]
        if not all(values) or all(each == self.unedited.answer.values for each in values):
            return None
        elsewhere = [self.case.mistakes(answer, sample) for sample, answer in others.items()]
        return [name for name in fitting if all(name in names for names in elsewhere)]

    def find(self) -> Repair | None:
        for stage in self._stages():
            for edit in stage.edits:
                if self._is_new(edit, stage.optimise) and self._mends(edit, stage.optimise):
                    return replace(self.program.shown(edit), path=self._path(edit))
        return None

    def run(self, edit: Edit | None, sample: int, optimise: Direction | None = None) -> Outcome:
        if self.trials >= MAX_TRIALS or self.steps >= MAX_STEPS or self.killed >= _MAX_KILLED:
            raise _Spent
        # Only an edit of the steps needs many more than the student took. Any other may have made a loop endless.
        may_be_long = not edit or edit.reason in ("stopped_early", "not_settled") or self.unedited.crash
        most = _MAX_TRIAL_STEPS if may_be_long else min(3 * self.unedited.steps + 20_000, _MAX_TRIAL_STEPS)
        self.last = self._run(
            Trial(self.program.edited(edit) if edit else self.program.sources, sample, most, optimise)
        )
        self.trials += 1
        self.steps += min(self.last.steps, most)
        self.killed += self.last.killed
        return self.last

    def _is_right(self, edit: Edit | None, sample: int, optimise: Direction | None) -> bool:
        return self.case.is_right(self.run(edit, sample, optimise).answer, sample)

    def _mends(self, edit: Edit, optimise: Direction | None) -> bool:
        if not self._is_right(edit, 0, optimise):
            return False
        # An edit that earns points must work with the student's own loop.
        if optimise and edit.reason == "slip":
            return self._mends(edit, None)
        if all(self._is_right(edit, sample, optimise) for sample in range(1, self.case.samples)):
            return True
        self.refuted += 1
        if self.refuted >= _MAX_REFUTED:
            raise _Spent
        return False

    def _is_new(self, edit: Edit, optimise: Direction | None) -> bool:
        cell = edit.changes[0].cell
        after = meaning(self.program.edited(edit)[cell])
        if after in (None, self._meanings[cell]) or (cell, after, optimise) in self.tried:
            return False
        self.tried.add((cell, after, optimise))
        return True

    @cached_property
    def _meanings(self) -> list[str | None]:
        return [meaning(source) for source in self.program.sources]

    @cached_property
    def roles(self) -> Roles:
        return Roles(self.program, self.asked.part)

    @cached_property
    def tuning(self) -> Tuning:
        return Tuning(self.roles, self.asked.n)

    def _stages(self) -> Iterator[_Stage]:
        """The better-paid edits come first, among those that the evidence leaves possible."""
        roles, crash = self.roles, self.unedited.crash
        yield _Stage(_ranked(crash_edits(roles, self.asked, crash, self.unedited.answer)))
        if not all(self.program.trees):
            return
        own: Direction = "up" if roles.climbs else "down"
        optimise, loss_is_right = None, False
        if self.asked.fitted and any("GradientTape" in source or ".fit(" in source for source in self.program.sources):
            loss_is_right = self._is_right(None, 0, own)
            optimise = own if self.last.optimised else None
        if optimise and not loss_is_right and self._is_right(None, 0, "down" if roles.climbs else "up"):
            yield _Stage(self._reversals())
        slips, in_loop, loss, formulas = self._edits()
        if optimise and loss_is_right:
            yield _Stage(self._settings())
            yield _Stage(edit for edit in in_loop if edit.rank <= _COMMON)
            yield _Stage(self._costly_settings())
            yield _Stage(_ranked([*slips, *in_loop]))
            return
        if not optimise or crash:
            yield _Stage(self._settings())
            yield _Stage(edit for edit in in_loop if edit.rank <= _COMMON)
        yield _Stage((edit for edit in slips if edit.rank <= _COMMON), optimise)
        yield _Stage((edit for edit in loss if edit.rank <= _COMMON), optimise)
        yield _Stage((edit for edit in formulas if edit.rank <= _COMMON), optimise)
        # Our optimiser may have seen one batch only, or have found another peak than the student's would.
        yield _Stage(self._settings())
        yield _Stage(self._costly_settings())
        yield _Stage(_ranked([*slips, *([] if optimise else in_loop), *loss, *formulas]), optimise)
        yield _Stage(edit for edit in in_loop if edit.rank <= _COMMON)

    def _edits(self) -> tuple[list[Edit], list[Edit], list[Edit], list[Edit]]:
        """Slips outside the training loop, slips in it, edits of the loss, and edits that supply a formula."""
        roles, crash = self.roles, self.unedited.crash
        wiring, maths = Slips(roles, self.asked), Formulas(roles, self.asked.n)
        slips, in_loop, loss, formulas = list[Edit](), list[Edit](), list[Edit](), list[Edit]()
        for node in roles.editable:
            if node in roles.loss:
                loss += [edit.counts_as("wrong_loss") for edit in maths.of(node)]
                for edit in wiring.of(node):
                    if edit.kind in ("data", "indent", "stopping", "direction"):
                        (slips if edit.kind == "data" else in_loop).append(edit.counts_as("slip"))
                    else:
                        loss.append(edit.counts_as("slip" if crash and edit.kind == "order" else "wrong_loss"))
            else:
                for edit in wiring.of(node):
                    is_in_loop = node in roles.repeated or edit.kind == "left_out"
                    (in_loop if is_in_loop else slips).append(edit.counts_as("slip"))
                if node in roles.model:
                    loss += [replace(edit, rank=edit.rank + 2, reason="wrong_loss") for edit in maths.of(node)]
                elif node not in roles.repeated:
                    formulas += maths.of(node)
        if crash:
            slips.sort(key=lambda edit: not self._is_on(edit, crash.cell, crash.line))
        return _ranked(slips), _ranked(in_loop), _ranked(loss), _ranked(formulas)

    def _is_on(self, edit: Edit, cell: int, line: int) -> bool:
        change = edit.changes[0]
        return change.cell == cell and self.program.sources[cell].count("\n", 0, change.start) + 1 == line

    def _reversals(self) -> list[Edit]:
        """The loss is right but for its sign, so either it or the update must turn round."""
        roles, wiring, maths = self.roles, Slips(self.roles, self.asked), Formulas(self.roles, self.asked.n)
        updates = [edit for node in roles.updates for edit in wiring.of(node) if edit.kind == "direction"]
        results = [node for node in roles.editable if node in roles.loss and isinstance(node, ast.Assign | ast.Return)]
        values = [node.value for node in reversed(results) if node.value]
        signs = [edit for value in values for edit in maths.of(value) if edit.kind == "sign" and edit.rank <= 1]
        signs = [replace(edit, kind="direction") for edit in signs]
        named = [last_name(node.targets[0]).lower() for node in results if isinstance(node, ast.Assign)]
        is_likelihood = any(name.startswith(("loglik", "log_lik", "ll", "logl")) for name in named[-1:])
        update_first = roles.climbs != is_likelihood
        return [edit.counts_as("slip") for edit in (updates + signs if update_first else signs + updates)]

    def _settings(self) -> Iterator[Edit]:
        if not self.asked.fitted or self.at_rest:
            return
        diverged = "not_finite" in self.unedited.answer.faults.values() or self.unedited.crash
        for edit in _ranked([*([] if diverged else self.tuning.further()), *self.tuning.calmer()]):
            before = self.trials
            yield edit
            # A loop that stays put with ten times the rate, or a tenth of it, has arrived.
            if (
                edit.kind.endswith("_rate")
                and self.trials == before + 1
                and _same(self.last.answer, self.unedited.answer)
            ):
                self.at_rest = True
                return

    def _costly_settings(self) -> list[Edit]:
        return _ranked(self.tuning.costly()) if self.asked.fitted and not self.at_rest else []

    def _path(self, mending: Edit) -> list[tuple[int, dict[str, Any]]]:
        """Found by cutting the student's loop short. Keras takes too long to start for that."""
        is_keras = any(".compile(" in source for source in self.program.sources)
        if mending.reason not in ("stopped_early", "not_settled") or len(self.tuning.steps) != 1 or is_keras:
            return []
        literal = self.tuning.steps[0]
        taken = round(number(literal) or 0)
        path: dict[int, dict[str, Any]] = {}
        for share in (0, *_PATH):
            cut = Edit((self.tuning.scaled(literal, share),), "more_steps")
            if round(taken * share) not in path:
                trial = Trial(self.program.edited(cut), 0, _MAX_TRIAL_STEPS)
                path[round(taken * share)] = self._run(trial).answer.values
        path[taken] = self.unedited.answer.values
        return [(steps, values) for steps, values in path.items() if len(values) == len(self.asked.fields)]


def _ranked(edits: Iterable[Edit]) -> list[Edit]:
    return sorted(edits, key=lambda edit: edit.rank)


def _same(first: Answer, second: Answer) -> bool:
    def close(a: Any, b: Any) -> bool:
        if isinstance(a, list) and isinstance(b, list):
            return len(a) == len(b) and all(map(close, a, b))
        return isinstance(a, float) and isinstance(b, float) and abs(a - b) <= 1e-4 * abs(b)

    return bool(second.values) and all(close(first.values.get(name), value) for name, value in second.values.items())
