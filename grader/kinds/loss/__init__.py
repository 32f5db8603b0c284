"""A loss function: the negative log-likelihood and any penalty, up to a positive factor and a constant."""

import math

import numpy as np

from grader.kinds.base import Kind, bounds_of
from grader.kinds.batch import Batch, Keys, Unusable
from grader.portable.draws import as_arrays, generator
from grader.portable.keys import Key
from grader.portable.records import Array, Field, Point
from grader.portable.shapes import flatten, nest
from grader.records.issue import Dataset


class Loss(Kind):
    mistakes = ("sign_flipped",)
    rule = "curve"

    def fields(self, trials: Batch) -> list[Field]:
        return [Field("loss", "function", probes=list(map(nest, probes(self.dataset, self.part.start))))]

    def keys(self, batch: Batch) -> Keys:
        points = [flatten(probe) for probe in self.part.fields[0].probes]
        likelihood = batch.likelihood
        losses = np.array([likelihood.penalty(likelihood.theta(point)) - likelihood.at(point) for point in points]).T
        return [
            Key({"loss": row.tolist()})
            if np.isfinite(row).all() and np.ptp(row) > 1e-3 * np.abs(row).max()
            else Unusable("the loss is infinite or flat around the start values. Change 'start'")
            for row in losses
        ]


def probes(dataset: Dataset, start: Point) -> list[Point]:
    """Public points, so they depend on the start values and on nothing secret."""
    rng = generator("probes")

    def moved(value: float, low: float, high: float) -> float:
        shift = rng.uniform(-1, 1)
        if math.isfinite(high - low):
            return low + (high - low) / (1 + ((high - low) / (value - low) - 1) * math.exp(-1.5 * shift))
        if math.isfinite(low) or math.isfinite(high):
            end = low if math.isfinite(low) else high
            return end + (value - end) * math.exp(0.7 * shift)
        return value + shift * max(1.5, abs(value) / 4)

    def with_correlations(variances: Array) -> Array:
        correlations = np.corrcoef(rng.normal(size=(len(variances), len(variances) + 5)))
        upper = np.triu(correlations * np.sqrt(np.outer(variances, variances)))
        return upper + np.triu(upper, 1).T

    def probe() -> Point:
        values = as_arrays({name: moved(start[name], *bounds_of(dataset, name)) for name in dataset.domains})
        for name, constraint in dataset.constraints.items():
            array = values[name]
            values[name] = array / array.sum() if constraint == "simplex" else with_correlations(np.diag(array))
        return {name: float(f"{value:.6g}") for name, value in flatten(values).items()}

    return [probe() for _ in range(6 + 2 * len(dataset.domains))]


KIND = Loss
