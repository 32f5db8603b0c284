"""Finds a learning rate and a step count that the sheet can suggest, by running them on the hardest trial draws."""

import math

import numpy as np

from grader.keys.trials import Trials
from grader.kinds.batch import Batch, labellings
from grader.portable.draws import generator
from grader.portable.keys import Settings
from grader.portable.records import Array, Point
from grader.records.issue import Recipe
from grader.solver.descent import Descent

_FIRST_STEPS = 100
# What a step may cost in the grader. An eager step takes about twice this, which the spare steps allow for.
_SECONDS_PER_STEP, _SECONDS_PER_OBSERVATION = 4e-4, 1e-8
_ROUND_NUMBERS = [digit * 10.0**power for power in range(-12, 10) for digit in (1, 2, 5)]


def find_recipe(trials: Trials, start: Point, settings: Settings, cell_seconds: float) -> Recipe | None:
    """One that reaches every hard trial's estimate in float32, with half the steps to spare."""
    batch, n = trials.fitted, trials.drawing.dataset.n
    curvatures = np.linalg.eigvalsh([fit.hessian for fit in batch.fit()]) / n
    traits = np.column_stack([[list(fit.estimate.values()) for fit in batch.fit()], curvatures[:, [0, -1]]])
    hard = batch.subset(sorted({*traits.argmin(axis=0).tolist(), *traits.argmax(axis=0).tolist()}))
    target, extremes = _Target(hard, start, settings), Descent(_corners(trials).likelihood, "float32")
    most = min(int(cell_seconds / (_SECONDS_PER_STEP + n * _SECONDS_PER_OBSERVATION)), 100_000)
    # Descent is stable up to twice this rate, which leaves room for draws that are harder than any trial.
    stable = [rate for rate in _ROUND_NUMBERS if rate * curvatures.max() <= 1]
    for rate in reversed(stable[-6:]):
        if target.steps_expected(rate) > most:
            break
        # Far from the optimum the loss can be much steeper. The first steps must survive that, with a margin.
        if not np.isfinite(extremes.advance(extremes.begin(start), 1.5 * rate, _FIRST_STEPS)).all():
            continue
        if steps := target.steps_needed(rate, most):
            return Recipe(float(f"{rate:.1g}"), steps)
    return None


class _Target:
    """The estimates that descent must reach."""

    def __init__(self, batch: Batch, start: Point, settings: Settings) -> None:
        self.batch, self.descent = batch, Descent(batch.likelihood, "float32")
        self.start = self.descent.begin(start)
        problem = batch.problem()
        targets = [[fit.estimate, *(point for point, _ in labellings(fit, problem))] for fit in batch.fit()]
        self.optima = np.array([[list(point.values()) for point in points] for points in targets])
        self.allowed = np.array([[list(settings.tolerance(point).values()) for point in points] for points in targets])

    def gaps(self, theta: Array) -> Array:
        """For each trial, in tolerances."""
        return (np.abs(theta[:, None] - self.optima) / self.allowed).max(axis=2).min(axis=1)

    def steps_expected(self, rate: float) -> float:
        """If the loss were quadratic. It spares running a rate that has no chance."""
        values, axes = np.linalg.eigh([fit.hessian for fit in self.batch.fit()])
        flattest = axes[:, :, 0]
        along = np.sum((self.start - self.optima[:, 0]) * flattest, axis=1, keepdims=True) * flattest
        gaps = np.maximum(np.abs(along / self.allowed[:, 0]).max(axis=1), math.e)
        return float(np.max(2 * np.log(gaps) * self.batch.dataset.n / (rate * values[:, 0])))

    def steps_needed(self, rate: float, most: int) -> int | None:
        theta, taken = self.start, 0
        for steps in (int(number) for number in _ROUND_NUMBERS if 100 <= number <= most):
            previous, theta = theta, self.descent.advance(theta, rate, steps // 2 - taken)
            taken = steps // 2
            short = ~(self.gaps(theta) <= 0.5)
            if not short.any():
                return steps if (self.gaps(self.descent.advance(theta, rate, steps - taken)) <= 0.5).all() else None
            stuck = steps > 1000 and (self.gaps(theta) >= self.gaps(previous))[short].any()
            if stuck or not np.isfinite(theta).all():
                break
        return None


def _corners(trials: Trials) -> Batch:
    """Draws with true values at the ends of their ranges. A large class comes nearer to those than the trials."""
    rng, drawing, samples = generator("corners"), trials.drawing, []
    truth = drawing.dataset.truth
    for attempt in range(min(2 ** (len(truth) + 2), 64, len(trials.fitted))):
        corner = {name: [float(rng.choice(ends))] * 2 for name, ends in truth.items()}
        samples.append(drawing.with_truth(corner).sample(trials.seed, attempt))
    return drawing.batch(samples)
