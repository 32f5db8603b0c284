"""A function that the student writes, such as an estimator, a gradient or a layer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.errors import GraderError
from grader.kinds.base import RELATIVE_TOLERANCE
from grader.kinds.batch import Batch, Keys, Unusable
from grader.kinds.key_functions import KeyFunction
from grader.kinds.sources import describe
from grader.kinds.with_key_function import KeyFunctionSpec, Reference, WithKeyFunction
from grader.model.bank import fault_in
from grader.portable.capture import Fault, probe_arguments, result_numbers
from grader.portable.draws import generator
from grader.portable.keys import Key
from grader.portable.records import Field, Point

_PROBES = 8
_MAX_INPUTS, _MAX_OUTPUTS = 20_000, 2_000  # numbers, over all probes


class FunctionSpec(KeyFunctionSpec):
    inputs: Reference


class Function(WithKeyFunction):
    Spec = FunctionSpec
    mistakes = ("sign_flipped", "factor_of_two", "sum_or_mean")
    key_varies = False
    rule = "function"

    def key_inputs(self) -> dict[str, Any]:
        """The probes are on the sheets, so `inputs` matters only when the part is issued."""
        return self.spec.model_dump(exclude={"inputs"})

    def fields(self, trials: Batch) -> list[Field]:
        probes = self._probes(trials)
        function = KeyFunction(trials, self.spec.key, probes[0])
        results = [function(0, **probe_arguments(probe, _as_numpy)) for probe in probes]
        outputs = [str(name) for name in results[0]] if isinstance(results[0], dict) else []
        numbers = _numbers(function, results, outputs)
        if isinstance(numbers, Unusable):
            raise GraderError(f"{numbers.why}. It was called with the probes of {self.part.name}.")
        if not 0 < sum(map(len, numbers)) <= _MAX_OUTPUTS:
            raise fault_in(function.function, f"must return 1 to {_MAX_OUTPUTS // _PROBES} numbers for a probe.")
        if not np.ptp(np.hstack(numbers)):
            raise fault_in(function.function, "gives one value at every probe, so a constant would pass. Vary them.")
        return [Field("f", "function", probes=probes, sizes=list(map(len, numbers)), outputs=outputs)]

    def tolerances(self, of_spread: Point) -> tuple[Point, Point]:
        return {}, {"f": RELATIVE_TOLERANCE}

    def follows(self, trials: Batch) -> bool:
        return "estimate" in KeyFunction(trials, self.spec.key, self.part.fields[0].probes[0]).wants

    def follow(self, batch: Batch, estimates: Sequence[Point | None]) -> Keys:
        names = self.part.fields[0].probes[0]
        function = KeyFunction(batch, self.spec.key, names)
        wrong = {name: KeyFunction(batch, reference, names) for name, reference in self.spec.mistakes.items()}
        if not any(each.wants for each in [function, *wrong.values()]):
            return [self._key(function, wrong, 0, None)] * len(batch)
        return [self._key(function, wrong, row, estimate) for row, estimate in enumerate(estimates)]

    def _probes(self, trials: Batch) -> list[dict[str, Any]]:
        """They are on the sheets, so they depend on nothing secret."""
        inputs, rng = trials.sources.function(self.spec.inputs), generator("probes", self.part.name)
        try:
            made = [inputs(rng) for _ in range(_PROBES)]
        except Exception as error:
            raise GraderError(f"{describe(error, inputs.__code__.co_filename)}.") from error
        if not all(isinstance(probe, dict) and probe and probe.keys() == made[0].keys() for probe in made):
            raise fault_in(
                inputs, 'must return the same arguments each time, by name, as in {"x": rng.normal(size=5)}.'
            )
        arrays = [{name: np.asarray(value) for name, value in probe.items()} for probe in made]
        listed = [array for probe in arrays for array in probe.values()]
        if not all(
            array.dtype.kind == "U" or (array.dtype.kind in "biuf" and np.isfinite(array).all()) for array in listed
        ):
            raise fault_in(inputs, "must give only finite numbers, arrays of them, or text.")
        if sum(array.size for array in listed) > _MAX_INPUTS:
            raise fault_in(inputs, f"may give {_MAX_INPUTS // _PROBES:,} numbers at most, since sheets hold them.")
        return [{name: array.tolist() for name, array in probe.items()} for probe in arrays]

    def _results(self, function: KeyFunction, row: int, estimate: Point | None) -> list[list[float]] | Unusable:
        field = self.part.fields[0]
        results = [function(row, estimate, **probe_arguments(probe, _as_numpy)) for probe in field.probes]
        numbers = _numbers(function, results, field.outputs)
        if isinstance(numbers, list) and list(map(len, numbers)) != field.sizes:
            return function.fault("must return as many numbers as the sheets ask for. To ask for more, reissue")
        return numbers

    def _key(
        self, function: KeyFunction, wrong: dict[str, KeyFunction], row: int, estimate: Point | None
    ) -> Key | Unusable:
        expected = self._results(function, row, estimate)
        if isinstance(expected, Unusable):
            return expected
        mistakes = {}
        for name, other in wrong.items():
            if isinstance(results := self._results(other, row, estimate), list):
                mistakes[name] = {"f": results}
            elif results.is_fault and not estimate:
                return results
        for name, factors in self._factors(function).items():
            mistakes[name] = {
                "f": [[f * number for number in result] for f, result in zip(factors, expected, strict=True)]
            }
        working = {"problems": sorted(function.problems_fitted), "wants": function.wants}
        return Key({"f": expected}, mistakes=mistakes, working=working)

    def _factors(self, function: KeyFunction) -> dict[str, list[float]]:
        """For each slip that only scales the result, its factor at each probe."""
        probes = self.part.fields[0].probes
        factors = {
            name: [factor] * len(probes)
            for name, factor in (("sign_flipped", -1.0), ("factor_of_two", 2.0), ("factor_of_two/half", 0.5))
        }
        lengths = [max(len(value) if isinstance(value, list) else 0 for value in probe.values()) for probe in probes]
        if "data" in function.wants:
            lengths = [self.dataset.n] * len(probes)
        if min(lengths) > 2:
            factors |= {"sum_or_mean": list(map(float, lengths)), "sum_or_mean/mean": [1 / n for n in lengths]}
        return factors


def _as_numpy(array: Any) -> Any:
    return array[()]


def _numbers(function: KeyFunction, results: list[Any], outputs: list[str]) -> list[list[float]] | Unusable:
    if failed := [result for result in results if isinstance(result, Unusable)]:
        return failed[0]
    try:
        return [result_numbers(result, outputs) for result in results]
    except Fault:
        return function.fault("must return finite numbers, or arrays of them")


KIND = Function
