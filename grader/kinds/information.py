"""The information at a point that is not the estimate, where textbooks give two answers.

At the estimate the two agree for the usual models. At a student's own estimate or at a null value they differ, and
either is right working.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from grader.kinds.batch import Batch
from grader.model.elements import free_directions
from grader.portable.records import Array, Point
from grader.records.issue import Dataset

_STEP = 1e-4  # relative


def informations(batch: Batch, points: Sequence[Point]) -> tuple[Array, list[Array]]:
    """The score, then the observed information and the one that a formula such as n / sigma² gives at each point.

    They are in the free parameters, which are all the elements unless there is a simplex or a covariance.
    """
    theta = batch.likelihood.theta(points)
    _, score, hessian = batch.likelihood.derivatives(theta)
    free = free_directions(batch.dataset.domains, batch.dataset.constraints)
    with np.errstate(all="ignore"):
        observed = -free.T @ hessian @ free
        return score @ free, [observed, observed + _excess(batch, theta, free)]


def covariance(information: Array, dataset: Dataset) -> Array | None:
    """Of all the elements. None unless the information is positive definite."""
    if not np.isfinite(information).all() or np.linalg.eigvalsh(information)[0] <= 0:
        return None
    free = free_directions(dataset.domains, dataset.constraints)
    return np.asarray(free @ np.linalg.inv(information) @ free.T, float)


def _excess(batch: Batch, theta: Array, free: Array) -> Array:
    """The part of the Hessian that is owed to the score not being zero, by regressing the one on the other.

    In an exponential family an observation's Hessian is linear in its score, so this is exact.
    """
    size, steps = free.shape[1], _STEP * np.maximum(np.abs(theta[:, free.argmax(axis=0)]), 1e-2)
    shifts = [steps[:, [i]] * direction for i, direction in enumerate(free.T)]

    def terms(shift: Array) -> Array:
        return batch.likelihood.each_term(theta + shift)

    scores = np.stack([(terms(h) - terms(-h)) / (2 * steps[:, [i]]) for i, h in enumerate(shifts)], axis=2)
    scores = np.nan_to_num(scores, posinf=0, neginf=0)
    centred = scores - scores.mean(axis=1, keepdims=True)
    weights = (centred @ np.linalg.pinv(centred.transpose(0, 2, 1) @ centred) @ scores.sum(axis=1)[:, :, None])[:, :, 0]
    excess = np.empty((len(theta), size, size))
    for i, j in combinations_with_replacement(range(size), 2):
        a, b = shifts[i], shifts[j]
        second = (terms(a + b) - terms(a - b) - terms(b - a) + terms(-a - b)) / (4 * steps[:, [i]] * steps[:, [j]])
        excess[:, i, j] = excess[:, j, i] = (weights * second).sum(axis=1)
    return excess
