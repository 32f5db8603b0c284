"""Certifies an author's estimator where the optimum is a corner or an edge, and finds the whole set of optima.

No derivative is taken. An estimate is certified when no point nearby, at several distances and in many directions,
has a higher likelihood.
"""

from collections.abc import Sequence

import numpy as np

from grader.portable.draws import as_arrays, constrained, generator
from grader.portable.records import Array, Point
from grader.portable.shapes import flatten
from grader.solver.likelihood import Likelihood
from grader.solver.result import Fit

_DISTANCES = (3, 1, 0.3, 0.1, 0.02, 0.003)  # in widths, over which the log-likelihood falls by a half
_GAIN = 1e-6  # in log-likelihood: no more than a thousandth of a standard error is worth
_ROUNDING = 1e-13  # of a sum of log-densities, relative to its size
_NARROWEST = 1e-3  # in widths: a smooth peak is level to rounding error over less than this
_WIDEST = 2.0**100


def certify(likelihood: Likelihood, theta: Array, moving: list[int]) -> list[Fit]:
    """`moving` has the positions of the elements that are not fixed."""
    around = _Neighbourhood(likelihood, theta)
    axes = np.eye(theta.shape[1])
    widths = np.zeros_like(theta)
    for index in moving:
        widths[:, index] = np.maximum(around.width(axes[index]), around.width(-axes[index]))
    slanted = generator("directions").normal(size=(4 * (len(moving) - 1), len(axes)))
    highest = np.isfinite(around.peak)
    for direction in [*axes[moving], *slanted]:
        for distance in _DISTANCES:
            step = distance * direction * widths
            highest &= np.maximum(around.gain(step), around.gain(-step)) <= _GAIN
    optima: list[dict[str, list[float]]] = [{} for _ in theta]
    names = list(likelihood.problem.domains)
    for index in moving:
        below, above = (around.level(sign * axes[index] * widths) * widths[:, index] for sign in (-1, 1))
        for row in np.flatnonzero(below + above):
            optima[row][names[index]] = [float(theta[row, index] - below[row]), float(theta[row, index] + above[row])]
    fits = []
    for row, point in enumerate(theta):
        if not highest[row]:
            on_edge = not ((around.lows < point) & (point < around.highs)).all() and not np.isfinite(around.peak[row])
            fits.append(Fit("boundary" if on_edge else "not_maximum"))
        elif widths[row].max() > _WIDEST / 2:
            fits.append(Fit("not_unique"))
        else:
            estimate, se = (dict(zip(names, values.tolist(), strict=True)) for values in (point, widths[row]))
            fits.append(Fit("converged", estimate, se, float(around.peak[row]), optima=optima[row]))
    return fits


def spread(estimates: Sequence[Point], truths: Sequence[Point]) -> Point:
    """The root mean square of estimate minus truth, which stands for the standard error in a tolerance."""
    errors = [
        [estimate[name] - truth[name] for name in truths[0]] for estimate, truth in zip(estimates, truths, strict=True)
    ]
    return dict(zip(truths[0], np.sqrt(np.mean(np.square(errors), axis=0)).tolist(), strict=True))


class _Neighbourhood:
    def __init__(self, likelihood: Likelihood, theta: Array) -> None:
        self.likelihood, self.theta = likelihood, theta
        self.lows, self.highs = np.array(list(likelihood.problem.bounds.values())).T
        self.peak = self._loglik(theta)

    def gain(self, step: Array) -> Array:
        """Over the estimate. It is never NaN."""
        theta, problem = self.theta + step, self.likelihood.problem
        if problem.constraints:
            points = (as_arrays(dict(zip(problem.domains, row, strict=True))) for row in theta)
            theta = self.likelihood.theta([flatten(constrained(point, problem.constraints)) for point in points])
        return np.nan_to_num(self._loglik(theta) - self.peak, nan=-np.inf)

    def width(self, axis: Array) -> Array:
        """How far along `axis` the log-likelihood has fallen by a half, to within 1%."""
        near, far = np.full(len(self.theta), 1 / _WIDEST), np.full(len(self.theta), _WIDEST)
        for _ in range(14):
            middle = np.sqrt(near * far)
            inside = self.gain(middle[:, None] * axis) > -0.5
            near, far = np.where(inside, middle, near), np.where(inside, far, middle)
        return far

    def level(self, step: Array) -> Array:
        """The share of `step` over which the log-likelihood stays at its peak."""
        floor = -_ROUNDING * (np.abs(self.peak) + self.likelihood.n)
        is_level = self.gain(_NARROWEST * step) >= floor
        near, far = np.zeros(len(step)), np.ones(len(step))
        for _ in range(36 if is_level.any() else 0):
            middle = (near + far) / 2
            inside = self.gain(middle[:, None] * step) >= floor
            near, far = np.where(inside, middle, near), np.where(inside, far, middle)
        return np.where(is_level, near, 0)

    def _loglik(self, theta: Array) -> Array:
        allowed = ((self.lows <= theta) & (theta <= self.highs)).all(axis=1)
        return np.where(allowed, self.likelihood.each_term(theta).sum(axis=1), -np.inf)
