"""Where each parameter's profile log-likelihood falls to a given height."""

import numpy as np

from grader.kinds.batch import Batch
from grader.portable.records import Array

Ends = dict[str, tuple[float, float]]

_MAX_STEPS = 25
_CLOSE = 1e-6  # in standard errors


def profile_ends(batch: Batch, heights: Array) -> list[Ends | None]:
    """None for a sample whose profile does not reach the height on both sides."""
    ends = {name: [_end(batch, name, heights, side) for side in (-1, 1)] for name in batch.dataset.domains}
    found = np.isfinite(np.vstack(list(ends.values())).sum(axis=0))
    return [
        {name: (float(low[row]), float(high[row])) for name, (low, high) in ends.items()} if found[row] else None
        for row in range(len(batch))
    ]


@np.errstate(all="ignore")
def _end(batch: Batch, name: str, heights: Array, side: int) -> Array:
    """The secant method on the root of the deviance, which is nearly a straight line in the parameter."""
    fits, (lowest, highest) = batch.fit(), batch.problem().bounds[name]
    estimates = batch.estimates(fits)
    peaks = np.array([np.nan if fit.loglik is None else fit.loglik for fit in fits])
    target = np.sqrt(2 * (peaks - heights))
    last, last_root = np.array([estimate[name] for estimate in estimates]), np.zeros(len(fits))
    proposed = last + side * target * np.array([fit.se.get(name, np.nan) for fit in fits])
    found, rows = np.full(len(fits), np.nan), np.flatnonzero(np.isfinite(proposed))
    for _ in range(_MAX_STEPS):
        if not rows.size:
            break
        # A step may go only part of the way to the edge of the parameter's range.
        here = np.clip(proposed[rows], (last[rows] + 4 * lowest) / 5, (last[rows] + 4 * highest) / 5)
        held = [{name: value} for value in here.tolist()]
        profiled = batch.subset(rows.tolist()).fit(fixed=held, starts=[estimates[row] for row in rows])
        logliks = np.array([np.nan if fit.loglik is None else fit.loglik for fit in profiled])
        root = np.sqrt(2 * np.maximum(peaks[rows] - logliks, 0))
        done = np.abs(root - target[rows]) < _CLOSE
        found[rows[done]] = here[done]
        proposed[rows] = here + (target[rows] - root) * (here - last[rows]) / (root - last_root[rows])
        last[rows], last_root[rows] = here, root
        rows = rows[~done & np.isfinite(proposed[rows])]
    centres = np.array([estimate[name] for estimate in estimates])
    return np.where(side * (found - centres) > 0, found, np.nan)
