"""What a problem's author writes.

The author's functions get and give arrays. Everywhere else a point is flat, with names such as `p[0]`, and the
methods here translate between the two.
"""

import inspect
import keyword
import math
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from grader.errors import GraderError, suggest
from grader.model.faults import fault_in
from grader.model.outline import Outline as Outline
from grader.model.parameter import CONSTRAINTS
from grader.model.parameter import Parameter as Parameter
from grader.model.penalty import Priors, Term, priors, ridge, shrunk
from grader.portable.draws import Sampler, as_arrays
from grader.portable.records import Array, Data, Point
from grader.portable.shapes import base_name, element_names, flatten

Tensor = Any
Tensors = dict[str, Tensor]
LogDensity = Callable[[Tensors, Tensors], Tensor]
Values = dict[str, Any]  # by parameter: a number or an array

SUPPORTS: dict[str, tuple[str, Callable[[Array], Any]]] = {
    "real": ("a finite number", np.isfinite),
    "positive": ("above 0", lambda x: x > 0),
    "nonnegative": ("0 or more", lambda x: x >= 0),
    "unit": ("strictly between 0 and 1", lambda x: (x > 0) & (x < 1)),
    "binary": ("0 or 1", lambda x: (x == 0) | (x == 1)),
    "count": ("a whole number, 0 or more", lambda x: (x >= 0) & (x == np.round(x))),
}

MAX_ELEMENTS = 400
_USED_BY_SHEETS = ("exam", "data", "np", "tf", "math")


@dataclass(frozen=True)
class Problem:
    """A model. See docs/problems.md."""

    parameters: dict[str, Parameter]
    columns: dict[str, str]  # name: support, in the order that `exam.data` gives them
    sample: Sampler
    log_density: LogDensity
    n: int = 1000
    known: Point = field(default_factory=dict)
    # In a regression, the prefix of the leading parameters, or the name of one array with the intercepts first. The
    # first column holds the predictors, and `log_density` finds their linear combination in params["eta"].
    linear: str | None = None
    starts: Callable[[Data], list[Values]] | None = None
    labellings: Callable[[Values], list[Values]] | None = None
    mistakes: dict[str, Callable[[Values, Data], Values]] = field(default_factory=dict)
    wrong_models: dict[str, LogDensity] = field(default_factory=dict)
    any_predictors: bool = False  # `sample` follows the number of slopes; implied by a column X or a basis
    basis: Callable[[Array, int], Array] | None = None  # makes that many predictors from the first column
    shapes: Callable[[Data], dict[str, tuple[int, ...]]] | None = None  # the arrays' shapes on a given table
    dependent: bool = False
    estimator: Callable[..., Values] | None = None
    misspecified: bool = False
    penalty: Sequence[Term] = ()  # set by `penalised`
    name: str = ""  # the bank fills these in from the file
    summary: str = ""

    def __post_init__(self) -> None:
        for support in self.columns.values():
            if support not in SUPPORTS:
                raise ValueError(f"unknown support '{support}'. {suggest(support, SUPPORTS)}")
        names = [*self.parameters, *self.columns, *self.known]
        if not (self.parameters and self.columns and all(map(str.isidentifier, names))):
            raise ValueError("a problem needs parameters and columns, with names that Python can use")
        if len(set(names)) < len(names):
            raise ValueError("parameters, columns and known values need different names")
        for name in [*self.parameters, *self.columns]:
            _check_variable_name(name)
        if not all(isinstance(parameter, Parameter) for parameter in self.parameters.values()):
            raise ValueError("write each parameter as Parameter(domain, truth=(low, high), start=value)")
        if self.linear and self.predictors < 1:
            raise ValueError(f"a regression's first parameters must be {self.linear}0, {self.linear}1 and so on")
        if (self.basis or self.any_predictors) and not self.linear:
            raise ValueError('basis and any_predictors belong to a regression. Name its coefficients: linear="beta"')

    @cached_property
    def elements(self) -> dict[str, list[str]]:
        """By parameter, its flat names."""
        return {name: element_names(name, parameter.shape) for name, parameter in self.parameters.items()}

    @cached_property
    def domains(self) -> dict[str, str]:
        """Every element, in the order of a point: real, positive or unit."""
        return self._by_element(lambda parameter: parameter.element_domains)

    @cached_property
    def bounds(self) -> dict[str, tuple[float, float]]:
        bounds = {element: self.parameters[base_name(element)].bounds for element in self.domains}
        return {
            element: (max(low, 0.0), high) if self.domains[element] == "positive" else (low, high)
            for element, (low, high) in bounds.items()
        }

    @property
    def constraints(self) -> dict[str, str]:
        return {name: str(own.domain) for name, own in self.parameters.items() if own.domain in CONSTRAINTS}

    @property
    def dimension(self) -> int:
        """The number of free parameters, as AIC and degrees of freedom count them."""
        return sum(parameter.dimension for parameter in self.parameters.values())

    @property
    def elementwise(self) -> bool:
        """Can `log_density` be given many datasets at once?"""
        return not (self.dependent or any(parameter.shape for parameter in self.parameters.values()))

    @property
    def coefficients(self) -> list[str]:
        """Empty where the coefficients are one array."""
        return [name for index, name in enumerate(self.parameters) if name == f"{self.linear}{index}"]

    @property
    def predictors(self) -> int:
        if self.linear in self.parameters:
            return sum(self.parameters[self.linear].shape[:1]) - 1
        return max(len(self.coefficients) - 1, 0)

    @property
    def slopes(self) -> list[str]:
        if self.linear in self.parameters:
            elements = self.elements[self.linear]
            return elements[len(elements) // (self.predictors + 1) :]
        return self.coefficients[1:]

    def with_predictors(self, count: int) -> "Problem":
        """The same regression on `count` predictors. New slopes are like the last one."""
        if not self.linear:
            return self
        if self.linear in self.parameters:
            return self.with_shapes({self.linear: (count + 1, *self.parameters[self.linear].shape[1:])})
        last = self.parameters[self.coefficients[-1]]
        names = [f"{self.linear}{index}" for index in range(count + 1)]
        others = {name: parameter for name, parameter in self.parameters.items() if name not in self.coefficients}
        return replace(self, parameters={name: self.parameters.get(name, last) for name in names} | others)

    def with_shapes(self, shapes: dict[str, Any]) -> "Problem":
        for name, shape in shapes.items():
            if math.prod(shape) > MAX_ELEMENTS:
                raise GraderError(
                    f"{name} would have {math.prod(shape):,} elements, and the limit is {MAX_ELEMENTS}. "
                    "Number the classes from 0, or choose fewer columns."
                )
        resized = {name: self.parameters[name].resized(tuple(map(int, shape))) for name, shape in shapes.items()}
        return replace(self, parameters=self.parameters | resized)

    def sized_for(self, data: Data) -> "Problem":
        """With as many predictors, classes or dimensions as a given table has."""
        sized = self
        if self.linear and not self.basis:
            first = data[next(iter(self.columns))]
            sized = self.with_predictors(first.size // len(first))
        return sized.with_shapes(self.shapes(data)) if self.shapes else sized

    def penalised(self, l2: float | None = None, prior: Priors | None = None) -> "Problem":
        """The same problem with a ridge penalty or priors. Settle its size first.

        `l2` adds l2 / 2 times the sum of squares of the slopes, or outside a regression of the real parameters.
        """
        terms = priors(prior or {}, self.domains, self.constraints)
        if l2 is not None:
            confined = [name for name, own in self.parameters.items() if own.domain != "real"]
            terms += ridge(l2, shrunk(self.domains, self.linear, confined))
        if terms and self.estimator:
            raise GraderError(f"{self.name} has no smooth optimum, so it takes no penalty or prior. Remove it.")
        return replace(self, penalty=terms)

    def starting_points(self, data: Data) -> list[Point]:
        """Each may leave parameters out."""
        if not self.starts:
            return [{}]
        points = self.starts(data)
        if not isinstance(points, list | tuple):
            raise fault_in(self.starts, "must return a list of points, such as [{...}].")
        return [self._flat(point, self.starts) for point in points]

    def estimated(self, data: Data, known: Point) -> Point:
        """What `estimator` gives. It gets the known values too, if it has an argument for them."""
        assert self.estimator
        wants_known = "known" in inspect.signature(self.estimator).parameters
        point = self._flat(self.estimator(data, known=known) if wants_known else self.estimator(data), self.estimator)
        if point.keys() != self.domains.keys():
            raise fault_in(self.estimator, f"must return a dict with every parameter: {', '.join(self.parameters)}.")
        return {name: point[name] for name in self.domains}

    def relabelled(self, estimate: Point) -> list[Point]:
        if not self.labellings:
            return []
        return [estimate | self._flat(point, self.labellings) for point in self.labellings(as_arrays(estimate))]

    def slips(self, estimate: Point, data: Data) -> dict[str, Point]:
        """By named mistake, the elements that it changes."""
        values = {name: np.asarray(value)[()] for name, value in as_arrays(estimate).items()}
        return {name: self._flat(mistake(dict(values), data), mistake) for name, mistake in self.mistakes.items()}

    def outline(self) -> Outline:
        intervals = [name for name, parameter in self.parameters.items() if not isinstance(parameter.domain, str)]
        return Outline(
            self.name,
            self.columns,
            self.domains,
            self._by_element(lambda parameter: parameter.ranges.reshape(-1, 2).tolist()),
            self._by_element(lambda parameter: parameter.starts.ravel().tolist()),
            self.known,
            self.n,
            self.linear,
            [name.partition("/")[0] for name in (*self.mistakes, *self.wrong_models)],
            shapes={name: list(parameter.shape) for name, parameter in self.parameters.items() if parameter.shape},
            constraints=self.constraints,
            bounds={
                element: [end if math.isfinite(end) else None for end in self.bounds[element]]
                for name in intervals
                for element in self.elements[name]
            },
            any_predictors=bool(self.linear and (self.any_predictors or self.basis or "X" in self.columns)),
            basis=bool(self.basis),
            dependent=self.dependent,
            smooth=not self.estimator,
        )

    def _by_element(self, listed: Callable[[Parameter], list[Any]]) -> dict[str, Any]:
        return {
            element: value
            for name, parameter in self.parameters.items()
            for element, value in zip(self.elements[name], listed(parameter), strict=True)
        }

    def _flat(self, values: Any, source: Any) -> Point:
        """A point that the author's function `source` returned."""
        if not (isinstance(values, dict) and values.keys() <= self.parameters.keys()):
            raise fault_in(source, f"must return a dict whose keys are parameters: {', '.join(self.parameters)}.")
        shaped = {}
        for name, value in values.items():
            shape = self.parameters[name].shape
            if np.shape(value) != shape and not np.size(value) == math.prod(shape) == 1:
                raise fault_in(source, f"gives {name} the shape {np.shape(value)}, where it has {shape}.")
            shaped[name] = value if np.shape(value) == shape else np.reshape(value, shape)
        return flatten(shaped)


def _check_variable_name(name: str) -> None:
    """Sheets use parameters and columns as variables, and as keywords of `exam.answer`."""
    if keyword.iskeyword(name):
        raise ValueError(f"'{name}' is a Python keyword, so students could not write {name}=. Rename it, as '{name}_'")
    if name in _USED_BY_SHEETS:
        raise ValueError(f"sheets and solutions use the name '{name}' for something else. Rename it, as '{name}_'")
    if (read := unicodedata.normalize("NFKC", name)) != name:
        raise ValueError(f"Python reads '{name}' as '{read}', which has other characters. Use that, or Latin letters")
