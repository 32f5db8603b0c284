"""A loss function: the negative log-likelihood, up to a positive factor and a constant."""

import math

import numpy as np

from grader.kinds.base import Kind
from grader.kinds.batch import Batch, Keys, Unusable
from grader.portable.draws import generator
from grader.portable.keys import Key
from grader.portable.records import Field, Point
from grader.portable.shapes import flatten, nest


class Loss(Kind):
    mistakes = ("sign_flipped",)
    rule = "curve"

    def fields(self, trials: Batch) -> list[Field]:
        return [Field("loss", "function", probes=list(map(nest, probes(self.dataset.domains, self.part.start))))]

    def keys(self, batch: Batch) -> Keys:
        points = [flatten(probe) for probe in self.part.fields[0].probes]
        losses = -np.array([batch.likelihood.at(point) for point in points]).T
        return [
            Key({"loss": row.tolist()})
            if np.isfinite(row).all() and np.ptp(row) > 1e-3 * np.abs(row).max()
            else Unusable("the loss is infinite or flat around the start values. Change 'start'")
            for row in losses
        ]


def probes(domains: dict[str, str], start: Point) -> list[Point]:
    """Public points, so they depend on the start values and on nothing secret."""
    rng = generator("probes")

    def moved(value: float, domain: str) -> float:
        shift = rng.uniform(-1, 1)
        if domain == "unit":
            return 1 / (1 + (1 / value - 1) * math.exp(-1.5 * shift))
        return value * math.exp(0.7 * shift) if domain == "positive" else value + shift * max(1.5, abs(value) / 4)

    return [
        {name: float(f"{moved(start[name], domain):.6g}") for name, domain in domains.items()}
        for _ in range(6 + 2 * len(domains))
    ]


KIND = Loss
