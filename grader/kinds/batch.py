"""Many students' samples for one question, and the reference solver on them.

A built-in kind works on a whole batch, for speed. A key function gets the same for one student.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from grader.kinds.sources import Sources
from grader.model.elements import array_shapes
from grader.model.problem import Problem
from grader.portable.keys import Key
from grader.portable.records import Array, Data, Point
from grader.records.issue import Dataset, Sample
from grader.solver.descent import Descent
from grader.solver.fits import REFUSALS, Fit, solve
from grader.solver.likelihood import Likelihood, Points
from grader.solver.nonsmooth import spread


@dataclass(frozen=True)
class Unusable:
    """This sample makes no fair question, and is drawn again."""

    why: str
    is_fault: bool = False  # the instructor's code failed on it, which they must be told


Keys = list[Key | Unusable]


class Batch:
    def __init__(self, dataset: Dataset, sources: Sources, samples: Sequence[Sample]) -> None:
        self.dataset, self.sources, self.samples = dataset, sources, samples
        self.data = [sample.data for sample in samples]
        self.known = [dataset.known | sample.known for sample in samples]
        self._fits: dict[str, list[Fit]] = {}

    def __len__(self) -> int:
        return len(self.samples)

    def subset(self, rows: Sequence[int]) -> "Batch":
        batch = Batch(self.dataset, self.sources, [self.samples[row] for row in rows])
        batch._fits = {request: [fits[row] for row in rows] for request, fits in self._fits.items()}
        return batch

    def problem(self, name: str | None = None, data: Data | None = None) -> Problem:
        """The question's own problem, or another. On other data, it has as many slopes as they have predictors."""
        is_own = name in (None, self.dataset.problem)
        if is_own and not data:
            return self._own_problem
        problem = self._own_problem if is_own else self.sources.problem(name or "")
        problem = problem.sized_for(_renamed([data or self.data[0]], problem)[0])
        return replace(problem, penalty=[term for term in problem.penalty if term.element in problem.domains])

    @cached_property
    def _own_problem(self) -> Problem:
        return sized_like(self.sources.problem(self.dataset.problem or ""), self.dataset)

    def fit(
        self,
        problem: str | None = None,
        fixed: Points | None = None,
        data: Sequence[Data] | None = None,
        starts: Sequence[Point] | None = None,
    ) -> list[Fit]:
        """One fit for each sample. What is asked of all samples alike is solved only once."""
        name = problem or self.dataset.problem or ""
        request = repr((name, fixed or {})) if not data and isinstance(fixed, dict | None) else ""
        if request in self._fits:
            return self._fits[request]
        model = self.problem(name, data[0] if data else None)
        with self.sources.bank.blaming(name):
            fits = solve(model, _renamed(data or self.data, model), self.known_to(model), starts=starts, fixed=fixed)
        if request:
            self._fits[request] = fits
        return fits

    def known_to(self, problem: Problem) -> list[Point]:
        return [{name: known.get(name, value) for name, value in problem.known.items()} for known in self.known]

    @cached_property
    def likelihood(self) -> Likelihood:
        problem = self.problem()
        return Likelihood(problem, self.data, self.known_to(problem))

    def derivatives(self, problem: str, data: Sequence[Data] | None, at: Point) -> tuple[Array, Array]:
        """The gradient and the Hessian of the first sample's log-likelihood, less any penalty."""
        model = self.problem(problem, data[0] if data else None)
        likelihood = Likelihood(model, _renamed(data or self.data, model), self.known_to(model))
        gradient, hessian = likelihood.penalised_derivatives(likelihood.theta(at))
        return gradient[0], hessian[0]

    def descend(self, start: Point, rate: float, steps: int, dtype: str) -> Array:
        descent = Descent(self.likelihood, dtype)
        return descent.advance(descent.begin(start), rate, steps)

    def estimates(self, fits: Sequence[Fit]) -> list[Point]:
        """For arithmetic on the whole batch. A sample without a fit gets a harmless point, and is dropped later."""
        harmless = self.problem().outline().start
        return [fit.estimate or harmless for fit in fits]

    def free_parameters(self, problem: str | None = None) -> int:
        return self.problem(problem).dimension

    def median_se(self) -> Point:
        """Where labels can swap, either label gets the same value."""
        problem = self.problem()
        fitted = [(fit, sample.truth) for fit, sample in zip(self.fit(), self.samples, strict=True) if fit.estimate]
        if problem.estimator and self.dataset.truth and not (problem.misspecified or problem.labellings):
            return spread([fit.estimate for fit, _ in fitted], [truth for _, truth in fitted])
        by_sample = [[fit.se, *(se for _, se in labellings(fit, problem))] for fit, _ in fitted]
        return {
            name: float(np.median([max(se[name] for se in labelled) for labelled in by_sample]))
            for name in self.dataset.domains
        }


def sized_like(problem: Problem, dataset: Dataset) -> Problem:
    """With as many slopes and elements as the question has, and with its penalty."""
    slopes = [name for name in dataset.domains if re.fullmatch(rf"{problem.linear}[1-9]\d*", name)]
    if slopes and problem.coefficients:
        problem = problem.with_predictors(len(slopes))
    # The author may have edited the parameters since the question was issued.
    own, issued = array_shapes(problem.domains), array_shapes(dataset.domains)
    shapes = {name: shape for name, shape in issued.items() if len(own.get(name, ())) == len(shape)}
    return replace(problem.with_shapes(shapes), penalty=dataset.penalty)


def no_estimate(fit: Fit, of: str = "") -> Unusable:
    return Unusable(f"there is no estimate{of}: {REFUSALS[fit.status]}. Raise 'n' or change 'truth'")


def nudged(fit: Fit) -> Point:
    """Passing this slightly moved estimate through a function shows how the function scales errors."""
    return {name: value + fit.se[name] / 100 for name, value in fit.estimate.items()}


def moved(point: Point, nudged_point: Point) -> Point:
    return {name: 100 * abs(nudged_point[name] - value) for name, value in point.items()}


def labellings(fit: Fit, problem: Problem) -> list[tuple[Point, Point]]:
    """The same fit under other labels, each with its standard errors."""
    pairs = zip(problem.relabelled(fit.estimate), problem.relabelled(nudged(fit)), strict=True)
    return [(point, moved(point, nudged_point)) for point, nudged_point in pairs]


def _renamed(datasets: Sequence[Data], problem: Problem) -> Sequence[Data]:
    """Another regression may call the predictors `X` where this one has `x`."""
    first = next(iter(problem.columns))
    if not problem.linear or first in datasets[0]:
        return datasets
    return [{first: next(iter(data.values()))} | data for data in datasets]
