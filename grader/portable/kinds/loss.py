"""A loss function: the negative log-likelihood, up to a positive factor and a constant."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..compare import judgement
from ..draws import generator
from ..keys import Judgement, Key, Settings, Task
from ..records import Field, Point
from . import RELATIVE_TOLERANCE, Batch, Unusable

KEYS: dict[str, Any] = {}
MISTAKES = ("sign_flipped",)
USES = "data"


def complaint(task: Task) -> str | None:
    return None


def same_question(issued: Task, now: Task) -> bool:
    return issued.start == now.start  # the probes surround it


def fields(task: Task) -> list[Field]:
    return [Field("loss", "function", probes=_probes(task))]


def tolerances(task: Task, of_estimates: Point) -> tuple[Point, Point]:
    return {}, {}


def keys(task: Task, batch: Batch) -> list[Key | Unusable]:
    losses = -np.array([batch.log_likelihood(probe) for probe in _probes(task)]).T
    return [
        Key({"loss": row.tolist()})
        if np.isfinite(row).all() and np.ptp(row) > 1e-3 * np.abs(row).max()
        else Unusable("the loss is infinite or flat around the start values. Change 'start'")
        for row in losses
    ]


def judge(values: dict[str, Any], key: Key, settings: Settings) -> Judgement:
    if "loss" not in values:
        return Judgement(0.0, "missing")
    given, expected = _shape(values["loss"]), _shape(key.expected["loss"])
    right = np.linalg.norm(given - expected) <= RELATIVE_TOLERANCE
    flipped = np.linalg.norm(given + expected) <= RELATIVE_TOLERANCE
    return judgement(float(right), "sign_flipped" if flipped else None, settings, {}, {})


def _shape(values: list[float]) -> Any:
    """What remains of a function's values once a constant and a positive factor are taken out."""
    scaled = np.array(values, dtype=float) / (max(map(abs, values)) or 1.0)
    centred = scaled - scaled.mean()
    return centred / (np.linalg.norm(centred) or 1.0)


def _probes(task: Task) -> list[Point]:
    """Public points, so they depend on the start values and on nothing secret."""
    rng = generator("probes")

    def moved(value: float, domain: str) -> float:
        shift = rng.uniform(-1, 1)
        if domain == "unit":
            return 1 / (1 + (1 / value - 1) * math.exp(-1.5 * shift))
        return value * math.exp(0.7 * shift) if domain == "positive" else value + shift * max(1.5, abs(value) / 4)

    return [
        {name: float(f"{moved(task.start[name], domain):.6g}") for name, domain in task.domains.items()}
        for _ in range(6 + 2 * len(task.domains))
    ]
