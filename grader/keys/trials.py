"""Seeded trial draws, which set a part's tolerance before any student's sample is drawn."""

from functools import cached_property

from grader.keys.drawing import Drawing
from grader.kinds.base import Kind
from grader.kinds.batch import Batch, no_estimate
from grader.records.issue import Calibration

_DRAWS = 101


class Trials:
    def __init__(self, drawing: Drawing, seed: str, issued: Batch | None = None) -> None:
        """An earlier revision's sampler may be gone, so its `issued` samples stand in for the trials."""
        self.drawing, self.seed, self._issued = drawing, seed, issued

    @property
    def count(self) -> int:
        # Large samples vary little from draw to draw, and would fill the memory.
        return min(_DRAWS, max(15, 5 * self.drawing.batch_size)) if self.drawing.dataset.varies else 1

    @cached_property
    def batch(self) -> Batch:
        return self._issued or self.drawing.batch([self.drawing.sample(self.seed, at) for at in range(self.count)])

    @cached_property
    def fitted(self) -> Batch:
        """Those that have an estimate."""
        fits = self.batch.fit()
        if rows := [row for row, fit in enumerate(fits) if fit.estimate]:
            return self.batch.subset(rows)
        why = no_estimate(fits[0]).why
        if self.drawing.table:
            why = f"{why.rpartition('. ')[0]}. Use another sample"
        raise self.drawing.refusal(why, len(fits))

    def calibrate(self, kind: Kind) -> Calibration:
        return Calibration(kind.spread(self.fitted if kind.optimises else self.batch))
