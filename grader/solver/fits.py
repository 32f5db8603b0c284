"""Maximum-likelihood fits of many datasets: an estimate that is certified, or a named refusal."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from grader.model.bank import fault_in
from grader.model.problem import LogDensity, Problem
from grader.portable.records import Array, Data, Mask, Point
from grader.solver.derivatives import FreeLoss
from grader.solver.likelihood import Likelihood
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


def solve(
    problem: Problem,
    datasets: Sequence[Data],
    known: Point,
    log_density: LogDensity | None = None,
    starts: Sequence[Point] | None = None,
) -> list[Fit]:
    """Fit equally long datasets. `log_density` and `starts` replace the problem's own."""
    n = len(next(iter(datasets[0].values())))
    if not (starts or problem.starts) and n >= _THINNING * _ENOUGH and n * len(datasets) > _BATCH_OBSERVATIONS:
        # The first, roughest steps are as well taken on a fraction of the data.
        thinned = [{name: column[::_THINNING] for name, column in data.items()} for data in datasets]
        starts = [fit.estimate or _default_start(problem) for fit in solve(problem, thinned, known, log_density)]
    size = max(1, _BATCH_OBSERVATIONS // n)
    fits = []
    with np.errstate(all="ignore"):
        for first in range(0, len(datasets), size):
            batch = datasets[first : first + size]
            tries = [[start] for start in starts[first : first + size]] if starts else _starts(problem, batch)
            fits += _best_of(Likelihood(problem, batch, known, log_density), tries)
    return fits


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


def _best_of(likelihood: Likelihood, tries: list[list[Point]]) -> list[Fit]:
    objective, names = FreeLoss(likelihood), list(likelihood.problem.parameters)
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
    se = np.linalg.norm(np.linalg.inv(factor), axis=2)
    information = factor.transpose(0, 2, 1) @ factor
    far_out = ~((np.abs(free - np.array(starts)[best, rows]) < _FAR_MOVED) & (np.abs(free) < _FAR_OUT))
    return [
        Fit(
            "converged", _point(names, theta[row]), _point(names, se[row]), -float(loss[row]), information[row].tolist()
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
    if objective.likelihood.linear:
        return "boundary" if objective.bounded.any() else "separation"
    return "not_unique" if objective.likelihood.problem.labellings else "not_converged"


def _point(names: list[str], values: Array) -> Point:
    return dict(zip(names, values.tolist(), strict=True))
