"""Damped Newton on a batch of losses, with a certificate for each minimum.

A small gradient proves nothing: on separated data it vanishes while the estimate runs off to infinity. There the
curvature keeps shrinking from step to step, whereas at a true minimum it stands still. So a minimum is certified when
the Hessian is positive definite, the remaining step is a negligible share of a standard error, and the last step left
the Hessian's determinant unchanged.
"""

from dataclasses import dataclass

import numpy as np

from grader.portable.records import Array, Mask
from grader.solver.derivatives import FreeLoss

_MAX_EVALUATIONS = 300
_PATIENCE = 8  # evaluations, for a start that is still behind another
_NEGLIGIBLE = 1e-10  # squared length of a step, in standard errors
_STEADY = 1e-2  # change in the Hessian's log-determinant
_SINGULAR = 1e-12  # smallest eigenvalue of the Hessian, scaled to a unit diagonal
_LONGEST_BOUNDED_STEP = 3.0  # in a log or a logit


@dataclass(frozen=True)
class Minima:
    point: Array
    loss: Array
    hessian: Array
    certified: Mask


def minimise(objective: FreeLoss, start: Array, to_beat: Array) -> Minima:
    """`to_beat` is the lowest loss that other starts have certified."""
    batch, size = start.shape
    point, step = start.copy(), np.zeros_like(start)
    loss, hessian = np.full(batch, np.inf), np.tile(np.eye(size), (batch, 1, 1))
    log_determinant, decrement = np.full(batch, np.inf), np.full(batch, np.inf)
    certified, active = np.zeros(batch, bool), ~objective.collinear
    for evaluation in range(_MAX_EVALUATIONS):
        if evaluation >= _PATIENCE:
            active &= loss <= to_beat
        rows = np.flatnonzero(active)
        if not rows.size:
            break
        trial = point[rows] + step[rows]
        value, gradient, curvature = objective(trial, rows)
        finite = np.isfinite(value) & np.isfinite(gradient).all(axis=1) & np.isfinite(curvature).all(axis=(1, 2))
        # Near the minimum the gain is below the rounding error of the sum.
        better = finite & (value <= loss[rows] + 1e-11 * np.abs(value) + 1e-6 * (decrement[rows] < 1e-4))
        worse = rows[~better]
        step[worse] /= 2
        active[worse] = (point[worse] + step[worse] != point[worse]).any(axis=1)

        rows, gradient = rows[better], gradient[better]
        point[rows], loss[rows], hessian[rows] = trial[better], value[better], curvature[better]
        newton, definite, determinant = _newton_step(gradient, hessian[rows])
        longest = np.abs(newton[:, objective.bounded]).max(axis=1, initial=_LONGEST_BOUNDED_STEP)
        step[rows] = (point[rows] + newton * (_LONGEST_BOUNDED_STEP / longest)[:, None]) - point[rows]
        remaining = np.abs(np.sum(gradient * step[rows], axis=1))
        steady = np.abs(determinant - log_determinant[rows]) < _STEADY
        certified[rows] = definite & steady & (remaining < _NEGLIGIBLE)
        running_off = (remaining < _NEGLIGIBLE) & (decrement[rows] < _NEGLIGIBLE)
        active[rows] = ~certified[rows] & ~running_off
        log_determinant[rows], decrement[rows] = determinant, remaining
    point[certified] += step[certified]
    # That last step moves the Hessian in its seventh digit, which matters only where a single fit is printed in full.
    if batch == 1 and certified[0]:
        loss, _, hessian = objective(point, [0])
    return Minima(point, loss, hessian, certified)


def _newton_step(gradient: Array, hessian: Array) -> tuple[Array, Mask, Array]:
    """A step that goes downhill even where the Hessian is indefinite; whether it is definite; its log-determinant."""
    scale = np.sqrt(np.maximum(np.abs(np.diagonal(hessian, axis1=1, axis2=2)), 1e-100))
    values, axes = np.linalg.eigh(hessian / scale[:, :, None] / scale[:, None, :])
    sizes = np.maximum(np.abs(values), _SINGULAR)
    step = -np.einsum("bij,bj->bi", axes, np.einsum("bij,bi->bj", axes, gradient / scale) / sizes) / scale
    return step, values[:, 0] > _SINGULAR, np.log(sizes).sum(axis=1) + 2 * np.log(scale).sum(axis=1)
