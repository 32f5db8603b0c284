"""Any numbers, arrays or booleans that the instructor's key function works out."""

import keyword
from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.errors import GraderError
from grader.kinds.base import RELATIVE_TOLERANCE
from grader.kinds.batch import Batch, Keys, Unusable
from grader.kinds.key_functions import KeyFunction
from grader.kinds.with_key_function import WithKeyFunction
from grader.portable.compare import count_right
from grader.portable.keys import Key, Settings
from grader.portable.records import Field, Point
from grader.portable.shapes import element_names, flatten

_MAX_NUMBERS = 200
_TRIALS = 25
_NEGLIGIBLE = 1e-6  # of a value's size: a standard error this small is rounding, and float32 cannot meet it
# A key that is zero but for rounding, such as an entry of a diagonal matrix, can have no relative tolerance.
_ZERO, _SPREAD_OF_ZERO = 1e-9, 1e-3
_SLIPS = {
    "sign_flipped": lambda value: -value,
    "factor_of_two": lambda value: 2 * value,
    "factor_of_two/half": lambda value: value / 2,
    "reciprocal": lambda value: 1 / value,
}


class Value(WithKeyFunction):
    mistakes = ("true_values", "sign_flipped", "factor_of_two", "reciprocal")
    has_se = True

    def fields(self, trials: Batch) -> list[Field]:
        function = KeyFunction(trials, self.spec.key)
        results = []
        for row in range(min(len(trials), _TRIALS)):
            results.append(fields := _fields(function, function(row)))
            if not isinstance(fields, Unusable):
                return fields
        assert isinstance(results[0], Unusable)
        raise GraderError(f"{results[0].why}. It failed on every trial sample of {self.part.name}.")

    def follows(self, trials: Batch) -> bool:
        function = KeyFunction(trials, self.spec.key)
        for row in range(min(len(trials), _TRIALS)):
            if not isinstance(function(row), Unusable):
                break
        return function.uses_estimate

    def spread(self, trials: Batch) -> Point:
        """By the delta method, for the numbers that depend on the estimate."""
        function = KeyFunction(trials, self.spec.key)
        rows = [pair for row in range(min(len(trials), _TRIALS)) if (pair := self._with_errors(function, row))]
        if not rows:
            return {}
        sizes, errors = np.median(np.abs(rows), axis=0)
        # A tiny value that keeps its sign, such as a likelihood, is no rounding error.
        keeps_sign = np.abs(np.sign(rows)[:, 0].sum(axis=0)) == len(rows)
        spread = {}
        for name, size, error, is_real in zip(self._numbers(), sizes, errors.tolist(), keeps_sign, strict=True):
            if size < _ZERO and not is_real:
                spread[name] = _SPREAD_OF_ZERO
            elif error > _NEGLIGIBLE * size:
                spread[name] = error
        return spread

    def tolerances(self, of_spread: Point) -> tuple[Point, Point]:
        others = [name for name in self._numbers() if name not in of_spread]
        return of_spread, dict.fromkeys(others, RELATIVE_TOLERANCE)

    def follow(self, batch: Batch, estimates: Sequence[Point | None]) -> Keys:
        function = KeyFunction(batch, self.spec.key)
        wrong = {name: KeyFunction(batch, reference) for name, reference in self.spec.mistakes.items()}
        return [self._key(function, wrong, row, estimate) for row, estimate in enumerate(estimates)]

    def unfair(self, key: Key, settings: Settings) -> str | None:
        truth = key.mistakes.get("true_values")
        derived = {name: key.expected[name] for name in self.part.calibration.se}
        if truth and derived and count_right(truth, derived, settings) == len(derived):
            return "the value at the true parameters would pass as an answer. Narrow 'tolerance'"
        return None

    def _numbers(self) -> list[str]:
        numeric = [field for field in self.part.fields if field.type == "number"]
        return [name for field in numeric for name in element_names(field.name, field.shape)]

    def _flat(self, function: KeyFunction, row: int, estimate: Point | None) -> dict[str, Any] | Unusable:
        result = function(row, estimate)
        fields = _fields(function, result)
        if isinstance(fields, Unusable):
            return fields
        if sorted(fields, key=str) != sorted(self.part.fields, key=str):
            asked = ", ".join(f"{field.name}{field.shape or ''}" for field in self.part.fields)
            return function.fault(f"must return what the sheets ask for ({asked}). To ask for more, reissue")
        flat: dict[str, Any] = {}
        for field in self.part.fields:
            value = result[field.name]
            flat |= {field.name: bool(value)} if field.type == "boolean" else flatten({field.name: value})
        return flat

    def _key(
        self, function: KeyFunction, wrong: dict[str, KeyFunction], row: int, estimate: Point | None
    ) -> Key | Unusable:
        expected = self._flat(function, row, estimate)
        if isinstance(expected, Unusable):
            return expected
        batch, mistakes, alternatives, optima = function.batch, {}, [], {}
        for name, other in wrong.items():
            if isinstance(point := self._flat(other, row, estimate), dict):
                mistakes[name] = point
            elif point.is_fault and not estimate:
                return point
        working: dict[str, Any] = {"problems": sorted(function.problems_fitted), "wants": function.wants}
        if function.uses_estimate and not estimate:
            working["estimate"] = reference = batch.fit()[row].estimate
            truth, relabel = batch.samples[row].truth, batch.problem().relabelled
            if truth and isinstance(point := self._flat(function, row, truth), dict):
                mistakes["true_values"] = point
            relabelled = [self._flat(function, row, other) for other in relabel(reference)]
            alternatives = [point for point in relabelled if isinstance(point, dict)]
            optima = self._at_optima(function, row)
        numbers, stretch = self._numbers(), {}
        for name, slip in _SLIPS.items() if numbers and all(expected[number] for number in numbers) else ():
            mistakes[name] = {number: slip(expected[number]) for number in numbers}
            stretch[name] = {number: abs(mistakes[name][number] / expected[number]) for number in numbers}
        return Key(expected, alternatives, mistakes, stretch, optima=optima, working=working)

    def _at_optima(self, function: KeyFunction, row: int) -> dict[str, list[float]]:
        """The range of each number over estimates that are all as likely, such as the medians of an even sample."""
        fit = function.batch.fit()[row]
        ends = [fit.estimate | {name: end} for name, pair in fit.optima.items() for end in pair]
        if not ends:
            return {}
        results = [self._flat(function, row, point) for point in [fit.estimate, *ends]]
        values = {name: [result[name] for result in results if isinstance(result, dict)] for name in self._numbers()}
        return {name: [min(found), max(found)] for name, found in values.items() if min(found) < max(found)}

    def _with_errors(self, function: KeyFunction, row: int) -> list[list[float]] | None:
        """One trial's numbers, and their standard errors."""
        numbers, result = self._numbers(), self._flat(function, row, None)
        if not isinstance(result, dict):
            return None
        if not function.uses_estimate:
            return [[result[name] for name in numbers], [0.0] * len(numbers)]
        fit = function.batch.fit()[row]
        points = [fit.estimate]
        for name, value in fit.estimate.items():
            points += [fit.estimate | {name: value + side * fit.se[name] / 1000} for side in (1, -1)]
        results = [self._flat(function, row, point) for point in points]
        values = np.array([[result[name] for name in numbers] for result in results if isinstance(result, dict)])
        if not numbers or len(values) < len(points):
            return None
        slopes = (values[1::2] - values[2::2]) / (np.array(list(fit.se.values()))[:, None] / 500)
        cov = np.array(fit.cov) if fit.cov else np.diag(np.square(list(fit.se.values())))
        return [values[0].tolist(), np.sqrt(np.abs(np.diag(slopes.T @ cov @ slopes))).tolist()]


def _fields(function: KeyFunction, result: Any) -> list[Field] | Unusable:
    if isinstance(result, Unusable):
        return result
    if not (isinstance(result, dict) and result):
        return function.fault('must return its answers by name, as in `return {"mean": ...}`')
    fields, count = [], 0
    for name, value in result.items():
        if not (isinstance(name, str) and name.isidentifier() and len(name) <= 40) or keyword.iskeyword(name):
            return function.fault(f"returns {name!r}, which Python cannot use as a keyword. Rename it")
        try:
            array = np.asarray(value)
        except ValueError:
            array = np.asarray(None)
        if array.dtype.kind not in "biuf" or array.ndim > 2 or not array.size:
            return function.fault(f"must give a number, a vector, a matrix or a boolean for '{name}'")
        if not np.isfinite(array).all():
            return function.fault(f"gives NaN or infinity for '{name}'")
        count += array.size
        fields.append(
            Field(name, "boolean") if array.dtype == bool and not array.ndim else Field(name, shape=list(array.shape))
        )
    return fields if count <= _MAX_NUMBERS else function.fault(f"may return {_MAX_NUMBERS} numbers at most")


KIND = Value
