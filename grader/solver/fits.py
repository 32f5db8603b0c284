"""Maximum-likelihood fits of many datasets: an estimate that is certified, or a named refusal."""

from collections.abc import Sequence

import numpy as np

from grader.model.faults import fault_in
from grader.model.problem import LogDensity, Problem, Values
from grader.portable.records import Array, Data, Mask, Point
from grader.solver.derivatives import FreeLoss
from grader.solver.fixing import fixed_point
from grader.solver.likelihood import Likelihood, Points, each
from grader.solver.newton import minimise
from grader.solver.nonsmooth import certify
from grader.solver.result import REFUSALS as REFUSALS
from grader.solver.result import Fit as Fit

# Observations per batch: enough to hide TensorFlow's cost per call, few enough to stay in the processor's cache.
_BATCH_OBSERVATIONS = 200_000
_THINNING, _ENOUGH = 10, 100
# A log or logit that ends this far from its start, or from zero, was running off.
_FAR_MOVED, _FAR_OUT = 12.0, 40.0


def solve(
    problem: Problem,
    datasets: Sequence[Data],
    known: Points,
    log_density: LogDensity | None = None,
    starts: Sequence[Point] | None = None,
    fixed: Values | Sequence[Values] | None = None,
) -> list[Fit]:
    """Fit equally long datasets. `log_density` and `starts` replace the problem's own.

    `fixed` holds parameters at given values, the same parameters for every dataset.
    """
    known = each(known, len(datasets))
    held = [fixed_point(problem, values) if values else {} for values in each(fixed or {}, len(datasets))]
    if any(point.keys() != held[0].keys() for point in held):
        raise ValueError("every dataset must have the same parameters fixed")
    if len(held[0]) == len(problem.domains):
        return _at_fixed(Likelihood(problem, datasets, known, log_density), held)
    by_estimator = problem.estimator and not log_density
    n = len(next(iter(datasets[0].values())))
    from_afar = problem.elementwise and not (starts or problem.starts or by_estimator)
    if from_afar and n >= _THINNING * _ENOUGH and n * len(datasets) > _BATCH_OBSERVATIONS:
        # The first, roughest steps are as well taken on a fraction of the data.
        thinned = [{name: column[::_THINNING] for name, column in data.items()} for data in datasets]
        rough = solve(problem, thinned, known, log_density, fixed=held)
        starts = [fit.estimate or default_start(problem) for fit in rough]
    size = max(1, _BATCH_OBSERVATIONS // n)
    fits = []
    with np.errstate(all="ignore"):
        for first in range(0, len(datasets), size):
            rows = slice(first, first + size)
            likelihood = Likelihood(problem, datasets[rows], known[rows], log_density)
            if by_estimator:
                fits += _by_estimator(likelihood, known[rows], held[rows])
            else:
                tries = [[start] for start in starts[rows]] if starts else _starts(problem, datasets[rows])
                fits += _best_of(likelihood, tries, held[rows])
    return fits


def _by_estimator(likelihood: Likelihood, known: list[Point], fixed: list[Point]) -> list[Fit]:
    problem = likelihood.problem
    points = [
        problem.estimated(data, own) | held for data, own, held in zip(likelihood.datasets, known, fixed, strict=True)
    ]
    moving = [index for index, name in enumerate(problem.domains) if name not in fixed[0]]
    fits = certify(likelihood, likelihood.theta(points), moving)
    if fixed[0] and not all(fit.estimate for fit in fits):
        # The estimator knows nothing of what is fixed, but what is left may be smooth, as a Laplace scale is.
        smooth = _best_of(likelihood, [[point] for point in points], fixed)
        return [fit if fit.estimate else other for fit, other in zip(fits, smooth, strict=True)]
    return fits


def _at_fixed(likelihood: Likelihood, fixed: list[Point]) -> list[Fit]:
    names = list(likelihood.problem.domains)
    zeros = np.zeros((len(names), len(names)))
    return [
        Fit("converged", _point(names, theta), _point(names, zeros[0]), float(loglik), zeros.tolist(), zeros.tolist())
        if np.isfinite(loglik)
        else Fit("not_converged")
        for theta, loglik in zip(likelihood.theta(fixed), likelihood.at(fixed), strict=True)
    ]


def default_start(problem: Problem) -> Point:
    coefficients = problem.elements.get(problem.linear or "", problem.coefficients)
    return problem.outline().start | dict.fromkeys(coefficients, 0.0)


def _starts(problem: Problem, datasets: Sequence[Data]) -> list[list[Point]]:
    default = default_start(problem)
    if not problem.starts:
        return [[default]] * len(datasets)
    tries = [[default | start for start in problem.starting_points(data)] for data in datasets]
    if {len(starts) for starts in tries} != {len(tries[0]) or None}:
        raise fault_in(problem.starts, "must return the same number of points, at least one, for every dataset.")
    return tries


def _best_of(likelihood: Likelihood, tries: list[list[Point]], fixed: list[Point]) -> list[Fit]:
    objective = FreeLoss(likelihood, fixed)
    names = objective.names
    starts = [
        objective.free(np.array([[p[name] for name in names] for p in row], float)) for row in zip(*tries, strict=True)
    ]
    runs, lowest = [], np.full(len(tries), np.inf)
    for start in starts:
        runs.append(run := minimise(objective, start, lowest))
        lowest = np.where(run.certified, np.minimum(lowest, run.loss), lowest)
    # A start that climbed higher without a certificate shows that the certified peak is not the highest.
    best = np.argmin([run.loss - 1e-6 * run.certified - 1e-7 * (run is runs[0]) for run in runs], axis=0)
    rows = np.arange(len(best))
    free, loss, hessian, certified = (
        np.array([getattr(run, part) for run in runs])[best, rows] for part in ("point", "loss", "hessian", "certified")
    )
    hessian[~certified] = np.eye(free.shape[1])
    free_se = np.sqrt(np.diagonal(np.linalg.inv(hessian), axis1=1, axis2=2))
    # A scale that has shrunk to rounding error, or a log that the data do not pin down, is a boundary in disguise.
    degenerate = (free_se < 1e-14 * np.abs(free).max(axis=1, keepdims=True)) | (objective.bounded & (free_se > 100))
    on_edge = certified & degenerate.any(axis=1)
    certified &= ~on_edge
    theta, forward, back = objective.natural(np.where(certified[:, None], free, 0))
    factor = np.linalg.cholesky(hessian).transpose(0, 2, 1)
    root, inverse_root = forward @ np.linalg.inv(factor), factor @ back
    cov, information = root @ root.transpose(0, 2, 1), inverse_root.transpose(0, 2, 1) @ inverse_root
    every, se, loglik = (
        list(likelihood.problem.domains),
        np.linalg.norm(root, axis=2),
        np.asarray(likelihood.penalty(theta)) - loss,
    )
    far_out = ~((np.abs(free - np.array(starts)[best, rows]) < _FAR_MOVED) & (np.abs(free) < _FAR_OUT))
    return [
        Fit(
            "converged",
            _point(every, theta[row]),
            _point(every, se[row]),
            float(loglik[row]),
            information[row].tolist(),
            cov[row].tolist(),
        )
        if certified[row]
        else Fit("boundary" if on_edge[row] else _refusal(objective, row, far_out[row]))
        for row in range(len(best))
    ]


def _refusal(objective: FreeLoss, row: int, far_out: Mask) -> str:
    if objective.collinear[row]:
        return "not_unique"
    if far_out[objective.bounded].any():
        return "boundary"
    if objective.linear or set(objective.names) & set(objective.likelihood.problem.slopes):
        return "boundary" if objective.bounded.any() else "separation"
    return "not_unique" if objective.likelihood.problem.labellings else "not_converged"


def _point(names: list[str], values: Array) -> Point:
    return dict(zip(names, values.tolist(), strict=True))
