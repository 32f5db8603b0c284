"""Maximum-likelihood fits of many datasets: an estimate that is certified, or a named refusal."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from grader.errors import GraderError, suggest
from grader.model.bank import fault_in
from grader.model.problem import LogDensity, Problem
from grader.portable.capture import BOUNDS
from grader.portable.records import Array, Data, Mask, Point
from grader.solver.derivatives import FreeLoss
from grader.solver.likelihood import Likelihood, Points, each
from grader.solver.newton import minimise

REFUSALS = {
    "separation": "the predictors separate the outcomes, so the likelihood rises without end as coefficients grow",
    "boundary": "the likelihood keeps rising towards the edge of a parameter's range, as when all values are equal",
    "not_unique": "the data cannot tell the parameters apart, as when a predictor is constant or repeats others",
    "not_converged": "no maximum could be certified",
}

# Observations per batch: enough to hide TensorFlow's cost per call, few enough to stay in the processor's cache.
_BATCH_OBSERVATIONS = 200_000
_THINNING, _ENOUGH = 10, 100
# A log or logit that ends this far from its start, or from zero, was running off.
_FAR_MOVED, _FAR_OUT = 12.0, 40.0


@dataclass(frozen=True)
class Fit:
    status: str  # "converged", or one of REFUSALS
    estimate: Point = field(default_factory=dict)
    se: Point = field(default_factory=dict)
    loglik: float | None = None
    hessian: list[list[float]] = field(default_factory=list)  # of the negative log-likelihood
    cov: list[list[float]] = field(default_factory=list)  # in both matrices, a fixed parameter has zeros


def solve(
    problem: Problem,
    datasets: Sequence[Data],
    known: Points,
    log_density: LogDensity | None = None,
    starts: Sequence[Point] | None = None,
    fixed: Points | None = None,
) -> list[Fit]:
    """Fit equally long datasets. `log_density` and `starts` replace the problem's own.

    `fixed` holds parameters at given values, the same parameters for every dataset.
    """
    known, fixed = each(known, len(datasets)), each(fixed or {}, len(datasets))
    _check_fixed(problem, fixed)
    if len(fixed[0]) == len(problem.parameters):
        return _at_fixed(Likelihood(problem, datasets, known, log_density), fixed)
    n = len(next(iter(datasets[0].values())))
    if not (starts or problem.starts) and n >= _THINNING * _ENOUGH and n * len(datasets) > _BATCH_OBSERVATIONS:
        # The first, roughest steps are as well taken on a fraction of the data.
        thinned = [{name: column[::_THINNING] for name, column in data.items()} for data in datasets]
        rough = solve(problem, thinned, known, log_density, fixed=fixed)
        starts = [fit.estimate or _default_start(problem) for fit in rough]
    size = max(1, _BATCH_OBSERVATIONS // n)
    fits = []
    with np.errstate(all="ignore"):
        for first in range(0, len(datasets), size):
            rows = slice(first, first + size)
            tries = [[start] for start in starts[rows]] if starts else _starts(problem, datasets[rows])
            fits += _best_of(Likelihood(problem, datasets[rows], known[rows], log_density), tries, fixed[rows])
    return fits


def _check_fixed(problem: Problem, fixed: list[Point]) -> None:
    domains = problem.domains
    for point in fixed:
        if point.keys() != fixed[0].keys():
            raise ValueError("every dataset must have the same parameters fixed")
        for name, value in point.items():
            if name not in domains:
                raise GraderError(f"{problem.name} has no parameter '{name}' to fix. {suggest(name, domains)}")
            low, high = BOUNDS[domains[name]]
            if not low <= value <= high:
                raise GraderError(f"{name} cannot be fixed at {value:g}. It lies between {low:g} and {high:g}.")


def _at_fixed(likelihood: Likelihood, fixed: list[Point]) -> list[Fit]:
    names = list(likelihood.problem.parameters)
    zeros = np.zeros((len(names), len(names)))
    return [
        Fit("converged", _point(names, theta), _point(names, zeros[0]), float(loglik), zeros.tolist(), zeros.tolist())
        if np.isfinite(loglik)
        else Fit("not_converged")
        for theta, loglik in zip(likelihood.theta(fixed), likelihood.at(fixed), strict=True)
    ]


def _default_start(problem: Problem) -> Point:
    return {name: 0.0 if name in problem.coefficients else p.start for name, p in problem.parameters.items()}


def _starts(problem: Problem, datasets: Sequence[Data]) -> list[list[Point]]:
    default = _default_start(problem)
    if not problem.starts:
        return [[default]] * len(datasets)
    tries = [[default | start for start in problem.starts(data)] for data in datasets]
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
    hessian[~certified] = np.eye(len(names))
    free_se = np.sqrt(np.diagonal(np.linalg.inv(hessian), axis1=1, axis2=2))
    # A scale that has shrunk to rounding error, or a log that the data do not pin down, is a boundary in disguise.
    degenerate = (free_se < 1e-14 * np.abs(free).max(axis=1, keepdims=True)) | (objective.bounded & (free_se > 100))
    on_edge = certified & degenerate.any(axis=1)
    certified &= ~on_edge
    theta, jacobian = objective.natural(np.where(certified[:, None], free, 0))
    factor = np.linalg.cholesky(hessian).transpose(0, 2, 1) @ jacobian
    root = np.linalg.inv(factor)
    every = list(likelihood.problem.parameters)
    placed = np.eye(len(every))[:, [every.index(name) for name in names]]  # gives each fixed parameter zeros
    se = np.linalg.norm(root, axis=2) @ placed.T
    information = placed @ (factor.transpose(0, 2, 1) @ factor) @ placed.T
    cov = placed @ (root @ root.transpose(0, 2, 1)) @ placed.T
    theta = likelihood.theta([point | _point(names, values) for point, values in zip(fixed, theta, strict=True)])
    far_out = ~((np.abs(free - np.array(starts)[best, rows]) < _FAR_MOVED) & (np.abs(free) < _FAR_OUT))
    return [
        Fit(
            "converged",
            _point(every, theta[row]),
            _point(every, se[row]),
            -float(loss[row]),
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
    if objective.linear:
        return "boundary" if objective.bounded.any() else "separation"
    return "not_unique" if objective.likelihood.problem.labellings else "not_converged"


def _point(names: list[str], values: Array) -> Point:
    return dict(zip(names, values.tolist(), strict=True))
