"""One student's draw. The shared notebook repeats it, so it relies only on streams that NumPy has frozen."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np

from .records import Data, Point

Sampler = Callable[[np.random.RandomState, Point, int], dict[str, Any]]


def generator(*words: object) -> np.random.RandomState:
    digest = hashlib.sha256("\n".join(map(str, words)).encode()).digest()
    return np.random.RandomState(np.frombuffer(digest, "<u4"))


def draw(
    sample: Sampler, rng: np.random.RandomState, ranges: dict[str, list[float]], known: Point, n: int
) -> tuple[Point, Data]:
    truth = {name: float(rng.uniform(low, high)) for name, (low, high) in ranges.items()}
    columns = sample(rng, truth | known, n)
    return truth, {name: np.asarray(column, dtype=np.float64) for name, column in columns.items()}


def fingerprint(data: Data) -> float:
    """Tells datasets apart, yet survives another machine's last bits. The weights keep it from being a statistic."""
    values = np.concatenate([np.arcsinh(data[name]).ravel() for name in sorted(data)])
    return round(float(values @ np.cos(np.arange(values.size) ** 2.0)), 6)


def same_draw(data: Data, expected: float) -> bool:
    return abs(fingerprint(data) - expected) < 1e-5
