"""Many students' data for one question, with all that a kind of question may ask about them."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from grader.model.bank import fault_in
from grader.model.problem import Problem
from grader.portable.keys import Key, Task
from grader.portable.kinds import Unusable
from grader.portable.records import Array, Data, Point
from grader.solver.descent import Descent
from grader.solver.fits import REFUSALS, Fit, solve
from grader.solver.likelihood import Likelihood


class Batch:
    def __init__(self, task: Task, problem: Problem | None, drawn: Sequence[tuple[Point, Data]]) -> None:
        self.task, self._problem = task, problem
        self.truths, self.datasets = [truth for truth, _ in drawn], [data for _, data in drawn]

    def __len__(self) -> int:
        return len(self.datasets)

    @property
    def problem(self) -> Problem:
        assert self._problem
        return self._problem

    @cached_property
    def likelihood(self) -> Likelihood:
        return Likelihood(self.problem, self.datasets, self.task.known)

    def log_likelihood(self, at: Point) -> Array:
        return self.likelihood.at(at)

    def descend(self, start: Point, rate: float, steps: int, dtype: str) -> Array:
        descent = Descent(self.likelihood, dtype)
        return descent.advance(descent.begin(start), rate, steps)

    def estimates(self, with_mistakes: bool) -> list[Key | Unusable]:
        fits = solve(self.problem, self.datasets, self.task.known)
        starts = [fit.estimate or self.task.start for fit in fits]
        wrong_fits = {
            name: solve(self.problem, self.datasets, self.task.known, log_density, starts)
            for name, log_density in self.problem.wrong_models.items()
            if with_mistakes
        }
        with np.errstate(all="ignore"):
            return [
                self._key(row, fit, {name: wrong[row] for name, wrong in wrong_fits.items()}, with_mistakes)
                if fit.estimate
                else Unusable(f"there is no estimate: {REFUSALS[fit.status]}. Raise 'n' or change 'truth'")
                for row, fit in enumerate(fits)
            ]

    def _key(self, row: int, fit: Fit, wrong_fits: dict[str, Fit], with_mistakes: bool) -> Key:
        # Passing a slightly moved point through the same function shows how it scales errors.
        nudged = {name: value + fit.se[name] / 100 for name, value in fit.estimate.items()}

        def moved(point: Point, nudged_point: Point) -> Point:
            return {name: 100 * abs(nudged_point[name] - value) for name, value in point.items()}

        relabel = self.problem.labellings or (lambda point: [])
        labellings = list(zip([fit.estimate, *relabel(fit.estimate)], [nudged, *relabel(nudged)], strict=True))
        mistakes, stretch = {}, {}
        if with_mistakes:
            mistakes = {"start_values": self.task.start} | (
                {"true_values": self.truths[row]} if self.task.truth else {}
            )
            mistakes |= {name: wrong.estimate for name, wrong in wrong_fits.items() if wrong.estimate}
            for index, pair in enumerate(labellings):
                slips, nudged_slips = (self._slips(point, self.datasets[row]) for point in pair)
                for name in [name for name in slips if name in nudged_slips]:
                    form = f"{name}/{index}" if index else name
                    mistakes[form] = slips[name]
                    ratios = {p: shift / fit.se[p] for p, shift in moved(slips[name], nudged_slips[name]).items()}
                    stretch[form] = {p: float(f"{ratio:.3g}") for p, ratio in ratios.items() if ratio > 1.01}
        return Key(
            fit.estimate,
            alternatives=[point for point, _ in labellings[1:]],
            mistakes=mistakes,
            stretch={name: ratios for name, ratios in stretch.items() if ratios},
            se=fit.se,
            alternative_se=[moved(*pair) for pair in labellings[1:]],
            hessian=fit.hessian,
        )

    def _slips(self, estimate: Point, data: Data) -> dict[str, Point]:
        changed = {f"swapped/{a},{b}": {a: estimate[b], b: estimate[a]} for a, b in combinations(list(estimate)[:5], 2)}
        logits = {name: np.log(estimate[name] / (1 - estimate[name])) for name in self._named("unit")}
        if positive := self._named("positive"):
            changed["unconstrained"] = logits | {name: np.log(estimate[name]) for name in positive}
            changed["unconstrained/softplus"] = logits | {name: np.log(np.expm1(estimate[name])) for name in positive}
        elif logits:
            changed["unconstrained"] = logits
        for name, mistake in self.problem.mistakes.items():
            changed[name] = mistake({p: np.float64(value) for p, value in estimate.items()}, data)
            if not (isinstance(changed[name], dict) and changed[name].keys() <= estimate.keys()):
                raise fault_in(
                    mistake, f"must return a dict of the parameters that it gets wrong: {', '.join(estimate)}."
                )
        return {
            name: estimate | {parameter: float(value) for parameter, value in point.items()}
            for name, point in changed.items()
            if all(map(math.isfinite, point.values()))
        }

    def _named(self, domain: str) -> list[str]:
        return [name for name, own in self.task.domains.items() if own == domain]
