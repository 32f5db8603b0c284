"""Shows that a problem's density describes its sampler's data, or says where to look. Every draw is seeded."""

import math
import traceback
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtri

from grader.errors import GraderError
from grader.model.faults import fault_in
from grader.model.lazy import tf
from grader.model.problem import SUPPORTS, Problem
from grader.portable.draws import as_arrays, draw_truth, generator
from grader.portable.records import Array, Data, Point
from grader.portable.shapes import base_name
from grader.solver.autodiff import no_gradient
from grader.solver.fits import REFUSALS, Fit, solve
from grader.solver.likelihood import Likelihood

_SAMPLES, _OBSERVATIONS = 4, 20_000
_MOST_DRAWS = 1000  # joined into one large sample
_FALSE_ALARM = 1e-9
_FEW_ROWS = 500


def prove(problem: Problem, ranges: dict[str, list[float]], known: Point, n: int, exact: bool = False) -> None:
    """Raises GraderError, with a line of the author's file, unless fits to large samples find their true values.

    `exact` also checks the density's scale and constants. They leave the estimate alone, but decide standard errors,
    tests and the likelihood's value.
    """
    problem, rng = replace(problem, penalty=()), generator("proof")
    truths = [draw_truth(rng, ranges, problem.constraints) for _ in range(_SAMPLES)]
    with np.errstate(all="ignore"):
        datasets = [_large_sample(problem, rng, truth | known, n) for truth in truths]
        _check_form(problem, datasets, truths, known)
        likelihood = Likelihood(problem, datasets, known)
        at_truth = likelihood.at(truths)
        if not (problem.misspecified or np.isfinite(at_truth).all()):
            found = at_truth[~np.isfinite(at_truth)][0]
            raise _disagreement(problem, f"At the true values it gives {found} for some of the sampler's data.")
        if not problem.estimator:
            _check_for_corner(likelihood, truths, known)
        fits = solve(problem, datasets, known, starts=None if problem.misspecified else truths)
        if problem.estimator and any(fit.status == "not_maximum" for fit in fits):
            raise fault_in(
                problem.estimator,
                f"does not maximise log_density (line {_line(problem.log_density)}): a point nearby has a higher "
                "likelihood. Correct one of them. A density must be above 0 at the very edge, so write <= and not <.",
            )
        rows = [row for row, fit in enumerate(fits) if fit.estimate]
        # A corner can pass for a peak by luck, so most samples must have one.
        if len(rows) <= _SAMPLES / 2:
            raise _no_peak(problem, next(fit for fit in fits if not fit.estimate))
        if problem.misspecified:
            return
        fits, truths = [fits[row] for row in rows], [truths[row] for row in rows]
        likelihood = Likelihood(problem, [datasets[row] for row in rows], known)
        scale, surely_off = (1.0, False) if problem.estimator else _dispersion(likelihood, fits)
        # Twice the gain from the truth to the estimate is chi-squared. At an edge it has two degrees for each element.
        gain = 2 * (np.array([fit.loglik for fit in fits]) - at_truth[rows]).sum()
        if gain > scale * chdtri(2 * problem.dimension * len(rows), _FALSE_ALARM):
            raise _disagreement(problem, _worst_miss(fits, truths, likelihood.n))
        if exact and surely_off:
            raise _disagreement(
                problem, f"The estimates are right, but their standard errors are off by a factor of {scale**0.5:.2g}."
            )
        if exact:
            _check_total(problem, datasets[rows[0]], truths[0], known)


def _large_sample(problem: Problem, rng: np.random.RandomState, truth: Point, n: int) -> Data:
    """Independent draws are joined, so that a design which depends on n stays as the question has it."""
    size = max(n, _OBSERVATIONS) if problem.dependent else n
    draws = [
        problem.sample(rng, as_arrays(truth), size) for _ in range(min(math.ceil(_OBSERVATIONS / size), _MOST_DRAWS))
    ]
    first = draws[0]
    if (
        not isinstance(first, dict)
        or set(first) != set(problem.columns)
        or any(np.shape(c)[:1] != (size,) for c in first.values())
    ):
        raise fault_in(
            problem.sample, f"must return a dict with n values for each column: {', '.join(problem.columns)}."
        )
    data = {name: np.concatenate([draw[name] for draw in draws]).astype(float) for name in problem.columns}
    for name, support in problem.columns.items():
        description, holds = SUPPORTS[support]
        # A rare value on the edge, from rounding, only makes the question draw again.
        valid = (np.isfinite(data[name]) & holds(data[name])).reshape(len(data[name]), -1).all(axis=1)
        if valid.mean() < 1 - min(1 / n, 0.01) or (problem.dependent and not valid.all()):
            raise fault_in(problem.sample, f"gives values of {name} that are not {description}. Change it, or 'truth'.")
        rows = np.where(valid, np.arange(len(valid)), valid.argmax())
        data = {name: column[rows] for name, column in data.items()}
    return data


def _check_form(problem: Problem, datasets: list[Data], truths: list[Point], known: Point) -> None:
    """Faults that show on a few rows, whatever the distribution."""
    few = [{name: column[:50] for name, column in data.items()} for data in datasets]
    alone = Likelihood(problem, few[:1], known)
    theta = alone.theta(truths[0])
    _check_tensors_only(alone, theta)
    terms = alone.each_term(theta)[0]
    if not problem.dependent:
        order = generator("order").permutation(len(terms))
        shuffled = Likelihood(problem, [{name: column[order] for name, column in few[0].items()}, few[1]], known)
        try:
            apart = np.allclose(shuffled.each_term(shuffled.theta(truths[:2]))[0], terms[order], equal_nan=True)
        except tf.errors.InvalidArgumentError:  # a slice such as x[1:] cut through the datasets
            apart = False
        if not apart:
            raise fault_in(
                problem.log_density,
                "gives an observation a value that depends on the others. If that is meant, as in a time series, "
                "write dependent=True in the Problem. If not, work element by element, without sums or slices.",
            )
    if not problem.estimator and np.isfinite(terms).all():
        gradient = alone.derivatives(theta)[1][0]
        used = {base_name(name) for name, slope in zip(problem.domains, gradient, strict=True) if slope}
        for name in problem.parameters:
            if name not in used and not problem.elementwise:
                raise no_gradient(problem.log_density, name)


def _check_for_corner(likelihood: Likelihood, truths: list[Point], known: Point) -> None:
    """The solver is slow to give up on a corner, so a density that does not curve down is first tried on a few rows."""
    hessians = likelihood.derivatives(likelihood.theta(truths))[2]
    if not (np.diagonal(hessians, axis1=1, axis2=2) >= 0).all(axis=0).any():
        return
    stride = 1 if likelihood.problem.dependent else likelihood.n // _FEW_ROWS + 1
    few = [{name: column[::stride][:_FEW_ROWS] for name, column in data.items()} for data in likelihood.datasets]
    fits = solve(likelihood.problem, few, known, starts=truths)
    if sum(bool(fit.estimate) for fit in fits) <= _SAMPLES / 2:
        raise _no_peak(likelihood.problem, next(fit for fit in fits if not fit.estimate))


def _check_tensors_only(likelihood: Likelihood, theta: Array) -> None:
    """Run eagerly, NumPy takes a tensor's value and silently drops its gradient. In a trace it fails, on its line."""
    data = likelihood.tensors("float64")
    traced = tf.function(lambda point: likelihood.terms(point, *data), autograph=False)
    try:
        traced.get_concrete_function(tf.constant(theta))
    except (NotImplementedError, TypeError, AttributeError) as error:
        function = likelihood.log_density
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == function.__code__.co_filename]
        if not (frames and "symbolic" in str(error).lower()):
            raise
        raise fault_in(
            function,
            "hands a tensor to NumPy, SciPy, math or an `if`, which loses its gradient. Use `tf` functions: "
            "tf.math.log for np.log, tf.exp, tf.sqrt, tf.abs, tf.math.lgamma, and tf.where for a condition.",
            frames[-1].lineno,
        ) from None


def _dispersion(likelihood: Likelihood, fits: list[Fit]) -> tuple[float, bool]:
    """The variance of the score over the information, which is 1 for the right density; and is it surely not?"""
    theta, cov = likelihood.theta([fit.estimate for fit in fits]), np.array([fit.cov for fit in fits])
    at_peak, ratios, surely_off = likelihood.each_term(theta), [], False
    for index in range(min(theta.shape[1], 10)):
        step = 0.1 * cov[:, index] / np.sqrt(cov[:, index, index, None])
        above, below = likelihood.each_term(theta + step), likelihood.each_term(theta - step)
        squares, curvatures = ((above - below) / 2) ** 2, 2 * at_peak - above - below
        ratios.append(squares.sum() / curvatures.sum())
        excess = squares - curvatures
        surely_off |= abs(excess.sum()) > 8 * np.linalg.norm(excess) and not 0.85 < ratios[-1] < 1.15
    return float(np.nanmax([*ratios, 1e-12])), bool(surely_off)


def _check_total(problem: Problem, data: Data, truth: Point, known: Point) -> None:
    """With one plain column, the density can be summed or integrated over the sample's own values."""
    x, *others = data.values()
    if others or x.ndim > 1 or problem.dependent:
        return
    values, counts = np.unique(x, return_counts=True)
    if (x == np.round(x)).all() and (counts == 1).sum() < 0.01 * len(x):
        points, widths, expected = values, np.ones(len(values)), 1.0
    elif len(values) == len(x) > 1000:
        cut = len(x) // 100
        inner = values[cut:-cut]
        points, widths, expected = inner[1:], np.diff(inner), 0.98
    else:
        return
    likelihood = Likelihood(problem, [dict.fromkeys(data, points)], known)
    total = float(np.exp(likelihood.each_term(likelihood.theta(truth))[0]) @ widths / expected)
    if not 0.95 < total < 1.05:
        raise fault_in(
            problem.log_density,
            f"is not a whole log-density: its probabilities add up to about {total:.2g}, and not to 1. "
            "Put in every constant, and the terms that hold only the data.",
        )


def _worst_miss(fits: list[Fit], truths: list[Point], n: int) -> str:
    _, name, estimate, truth = max(
        (abs(fit.estimate[name] - value) / fit.se[name], name, fit.estimate[name], value)
        for fit, point in zip(fits, truths, strict=True)
        for name, value in point.items()
    )
    return f"On {n:,} observations drawn with {name} = {truth:.4g}, it estimates {name} = {estimate:.4g}."


def _disagreement(problem: Problem, evidence: str) -> GraderError:
    return fault_in(
        problem.log_density,
        f"disagrees with {problem.sample.__name__} (line {_line(problem.sample)}). {evidence} Check each term of the "
        "density, and what the sampler's arguments mean: NumPy takes a scale, not a rate, and a standard deviation, "
        "not a variance. If the model is meant to be wrong for the data, write misspecified=True in the Problem.",
    )


def _no_peak(problem: Problem, fit: Fit) -> GraderError:
    cure = "Check its signs and terms against the sampler, and that the data can tell the parameters apart."
    if not problem.estimator:
        cure += (
            " If its maximum is at a corner or an edge, as for a Laplace or a uniform, write a function "
            "estimator(data) that returns the estimate, and pass it to the Problem as `estimator`."
        )
    return fault_in(problem.log_density, f"gives no estimate even on large samples: {REFUSALS[fit.status]}. {cure}")


def _line(function: Any) -> int:
    return function.__code__.co_firstlineno
