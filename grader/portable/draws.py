"""One student's draw. The shared notebook repeats it, so it relies only on streams that NumPy has frozen."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np

from .records import Array, Data, Point
from .shapes import flatten, nest

Sampler = Callable[[np.random.RandomState, dict[str, Any], int], dict[str, Any]]

_TRIES = 1000  # for a covariance matrix


def generator(*words: object) -> np.random.RandomState:
    digest = hashlib.sha256("\n".join(map(str, words)).encode()).digest()
    return np.random.RandomState(np.frombuffer(digest, "<u4"))


def draw(
    sample: Sampler,
    rng: np.random.RandomState,
    ranges: dict[str, list[float]],
    known: Point,
    n: int,
    constraints: dict[str, str] | None = None,
) -> tuple[Point, Data]:
    """`constraints` names the arrays that are a simplex or a covariance."""
    truth = draw_truth(rng, ranges, constraints or {})
    columns = sample(rng, as_arrays(truth) | known, n)
    return truth, {name: np.asarray(column, dtype=np.float64) for name, column in columns.items()}


def draw_truth(rng: np.random.RandomState, ranges: dict[str, list[float]], constraints: dict[str, str]) -> Point:
    covariances = [name for name, constraint in constraints.items() if constraint == "covariance"]
    for _ in range(_TRIES):
        drawn = {name: float(rng.uniform(low, high)) for name, (low, high) in ranges.items()}
        values = constrained(as_arrays(drawn), constraints)
        if all(is_covariance(values[name]) for name in covariances):
            return flatten(values)
    raise ValueError(f"the ranges of {', '.join(covariances)} give no positive definite matrix")


def constrained(values: dict[str, Any], constraints: dict[str, str]) -> dict[str, Any]:
    """A simplex is scaled to sum to 1, and a covariance mirrors its upper triangle."""
    values = dict(values)
    for name, constraint in constraints.items():
        array = values[name]
        values[name] = array / array.sum() if constraint == "simplex" else np.triu(array) + np.triu(array, 1).T
    return values


def is_covariance(matrix: Array) -> bool:
    symmetric = matrix.ndim == 2 and matrix.shape == matrix.T.shape and np.allclose(matrix, matrix.T)
    return bool(symmetric and np.linalg.eigvalsh(matrix)[0] > 0)


def as_arrays(point: Point) -> dict[str, Any]:
    """A flat point as an author's function gets it."""
    return {name: np.array(value) if isinstance(value, list) else value for name, value in nest(point).items()}


def fingerprint(data: Data) -> float:
    """Tells datasets apart, yet survives another machine's last bits. The weights keep it from being a statistic."""
    values = np.concatenate([np.arcsinh(data[name]).ravel() for name in sorted(data)])
    return round(float(values @ np.cos(np.arange(values.size) ** 2.0)), 6)


def same_draw(data: Data, expected: float) -> bool:
    return abs(fingerprint(data) - expected) < 1e-5
