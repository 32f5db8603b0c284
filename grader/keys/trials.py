"""Seeded trial draws, which set a part's tolerance before any student's sample is drawn."""

import math
from functools import cached_property

import numpy as np

from grader.keys.drawing import Drawing
from grader.kinds.base import Kind
from grader.kinds.batch import Batch, no_estimate
from grader.model.elements import array_shapes
from grader.portable.draws import generator
from grader.portable.keys import Key, Settings
from grader.portable.near_misses import MAX_REACH, stopped_early
from grader.records.issue import Calibration

_DRAWS = 101
_LUCKY_GUESSES = 0.035  # at most this share of guesses from the truth's range may pass for `stopped_early`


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
        se = kind.spread(self.fitted if kind.optimises else self.batch)
        dataset = kind.dataset
        is_plain = dataset.suits_descent and not (dataset.bounds or dataset.penalty or array_shapes(dataset.domains))
        return Calibration(se, self._reach(kind) if kind.rule == "estimate" and is_plain else 0.0)

    def _reach(self, kind: Kind) -> float:
        """With one parameter every value lies on the path, so only a short last stretch of it can earn credit."""
        dataset = kind.dataset
        if all(low == high for low, high in dataset.truth.values()):
            return MAX_REACH
        lows, highs = np.array(list(dataset.truth.values())).T
        rng, start = generator("guesses"), np.array(list(kind.part.start.values()))
        settings, fits, guesses_each = Settings(domains=dataset.domains, reach=MAX_REACH), self.fitted.fit()[:40], 400
        lucky = []
        for fit in fits:
            guesses = rng.uniform(lows, highs, (guesses_each, len(lows)))
            optimum, se = np.array(list(fit.estimate.values())), np.array(list(fit.se.values()))
            key = Key(fit.estimate, mistakes={"start_values": kind.part.start}, se=fit.se, hessian=fit.hessian)
            hits = guesses[stopped_early(guesses, key, settings)]
            lucky += list(np.linalg.norm((hits - optimum) / se, axis=1) / np.linalg.norm((start - optimum) / se))
        allowed = int(_LUCKY_GUESSES * guesses_each * len(fits))
        return math.floor(1000 * sorted(lucky)[allowed]) / 1000 if len(lucky) > allowed else MAX_REACH
