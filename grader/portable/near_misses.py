"""Simulated paths of an optimiser. No grade depends on them."""

from __future__ import annotations

import numpy as np

from .keys import Key, Settings
from .records import Array, Mask

MAX_REACH = 0.25
# In standard errors.
_SWING = 1.0
# How far from a simulated path an answer may lie, as a share of the way that it has left. The simulation is exact at
# the optimum and rough far from it.
_PATH_WIDTH_NEAR, _PATH_WIDTH_FAR = 0.1, 0.25
# Where one direction is this much flatter than the next, every path ends along it, and is known more exactly.
_VALLEY = 4


def stopped_early(answers: Array, key: Key, settings: Settings) -> Mask:
    """For each row: is it most of the way from the start, on a path that an optimiser takes?"""
    optimum, se = np.array(list(key.expected.values())), np.array(list(key.se.values()))
    start = np.array([key.mistakes["start_values"][name] for name in key.expected])
    with np.errstate(over="ignore", invalid="ignore"):
        errors = (answers - optimum) / se
        left = np.linalg.norm(errors, axis=1)
    close = left <= settings.reach * np.linalg.norm((start - optimum) / se)
    if close.any():
        paths = _paths(start - optimum, np.array(key.hessian), _slopes(key, settings)) / se
        off_path = np.linalg.norm(errors[close, None] - paths, axis=2).min(axis=1)
        flattest, *others = np.linalg.eigvalsh(key.hessian)
        near = _PATH_WIDTH_NEAR / (2 if others and others[0] > _VALLEY * flattest else 1)
        width = np.where(np.abs(errors[close]).max(axis=1) <= _SWING, near, _PATH_WIDTH_FAR)
        close[close] = off_path <= width * left[close]
    return close


def _paths(offset: Array, hessian: Array, slopes: Array) -> Array:
    """Points, relative to the optimum, that gradient flow passes on the quadratic model of the loss.

    Optimisers differ in each coordinate's speed: equal in plain descent, set by the reparametrisation when a log or
    logit is fitted, and set by the first gradients in Adam.
    """
    evened = 1 / np.maximum(np.abs(hessian @ offset), 1e-12)
    plain = np.ones(len(offset))
    speeds = np.array([plain, slopes**2, evened, evened * np.abs(offset) + 1e-12, evened / (np.abs(offset) + 1e-12)])
    roots = np.sqrt(speeds)
    rates, axes = np.linalg.eigh(roots[:, :, None] * hessian * roots[:, None, :])
    rates = np.maximum(rates, 1e-300)
    times = np.concatenate([np.geomspace(0.02, 1, 40), np.arange(1.1, 10, 0.1)])
    decay = np.exp(-np.minimum(rates / rates[:, :1], 1e6)[:, None, :] * times[:, None])
    modes = np.einsum("sij,si->sj", axes, offset / roots)
    return (np.einsum("sij,stj->sti", axes, decay * modes[:, None]) * roots[:, None]).reshape(-1, len(offset))


def _slopes(key: Key, settings: Settings) -> Array:
    return np.array(
        [
            {"real": 1.0, "positive": value, "unit": value * (1 - value)}[settings.domains[name]]
            for name, value in key.expected.items()
        ]
    )
