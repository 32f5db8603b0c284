"""The likelihood at given values, or which of two values is likelier."""

import math
from typing import Annotated, Any

import numpy as np
import pydantic

from grader.config.schema import Range, Section, Values
from grader.kinds.base import RELATIVE_TOLERANCE, BadKey, Kind, as_ranges, draw_printable, range_ends
from grader.kinds.batch import Batch, Keys, Unusable
from grader.model.elements import grouped
from grader.portable.keys import Key
from grader.portable.records import Field, Point
from grader.portable.shapes import base_name, flatten

_FLOAT32_LOG_LIMIT = 80


class LikelihoodSpec(Section):
    at: dict[str, float | Range] | None = None
    log: bool = True
    compare: Annotated[list[Values], pydantic.Field(min_length=2, max_length=2)] | None = None


class LikelihoodAt(Kind):
    Spec = LikelihoodSpec
    spec: LikelihoodSpec
    mistakes = ("sign_flipped", "mean_for_sum", "wrong_scale")
    point_keys = ("at", "compare")
    needs_exact_density = True

    def check(self) -> None:
        if (self.spec.at is None) == (self.spec.compare is None):
            raise BadKey("ask", "Give either 'at' (one point) or 'compare' (a list of two points).")
        for name, value in (self.spec.at or {}).items():
            if isinstance(value, list) and base_name(name) in self.dataset.constraints:
                raise BadKey("at", f"The elements of {base_name(name)} cannot be drawn one by one. Give numbers.")
        for point in self.spec.compare or range_ends(as_ranges("at", self.spec.at or {})):
            self.check_point("compare" if self.spec.compare else "at", point)

    def fields(self, trials: Batch) -> list[Field]:
        return [Field("choice", "choice", options=2)] if self.spec.compare else [Field("value")]

    def variant(self, rng: np.random.RandomState) -> dict[str, Any]:
        if any(isinstance(value, list) for value in (self.spec.at or {}).values()):
            return {"at": draw_printable(rng, as_ranges("at", self.spec.at or {}))}
        return {}

    def wording(self, variant: dict[str, Any]) -> dict[str, Any]:
        words, domains = super().wording(variant), self.dataset.domains
        if self.spec.compare:
            return words | {"compare": [grouped(point, domains) for point in self.spec.compare]}
        return words | {"at": grouped(words["at"], domains)}

    def tolerances(self, of_spread: Point) -> tuple[Point, Point]:
        return {}, {} if self.spec.compare else {"value": RELATIVE_TOLERANCE}

    def keys(self, batch: Batch) -> Keys:
        if self.spec.compare:
            first, second = (batch.likelihood.at(point).tolist() for point in self.spec.compare)
            return [_likelier(*pair) for pair in zip(first, second, strict=True)]
        points = [flatten(self.wording(sample.variants.get(self.part.name, {}))["at"]) for sample in batch.samples]
        return [_value(log, self.dataset.n, self.spec.log) for log in batch.likelihood.at(points).tolist()]


def _likelier(first: float, second: float) -> Key | Unusable:
    if not (math.isfinite(first) and math.isfinite(second)):
        return Unusable("the data are impossible at one of the points. Change 'compare'")
    if not abs(first - second) > 1e-5 * max(abs(first), abs(second), 1):
        return Unusable("float32 cannot tell the two points' likelihoods apart. Move the points in 'compare'")
    return Key({"choice": 1 if first > second else 2}, working={"logliks": [first, second]})


def _value(log: float, n: int, as_log: bool) -> Key | Unusable:
    if not math.isfinite(log):
        return Unusable("the data are impossible at that point. Change 'at'")
    representable = abs(log) < _FLOAT32_LOG_LIMIT
    if as_log:
        slips = {"sign_flipped": -log, "mean_for_sum": log / n}
        slips |= {"wrong_scale": math.exp(log)} if representable else {}
        expected = log
    elif representable:
        slips, expected = {"wrong_scale": log}, math.exp(log)
    else:
        return Unusable("the likelihood is outside the range of float32. Set log = true, or a small n such as 10")
    stretch = {name: {"value": abs(value / expected) if expected else 1.0} for name, value in slips.items()}
    mistakes = {name: {"value": value} for name, value in slips.items()}
    return Key({"value": expected}, mistakes=mistakes, stretch=stretch, working={"loglik": log})


KIND = LikelihoodAt
