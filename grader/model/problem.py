"""What a problem's author writes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from grader.errors import suggest
from grader.portable.capture import BOUNDS
from grader.portable.draws import Sampler
from grader.portable.records import Array, Data, Point

Tensor = Any
Tensors = dict[str, Tensor]
LogDensity = Callable[[Tensors, Tensors], Tensor]

SUPPORTS: dict[str, tuple[str, Callable[[Array], Any]]] = {
    "real": ("a finite number", np.isfinite),
    "positive": ("above 0", lambda x: x > 0),
    "nonnegative": ("0 or more", lambda x: x >= 0),
    "unit": ("strictly between 0 and 1", lambda x: (x > 0) & (x < 1)),
    "binary": ("0 or 1", lambda x: (x == 0) | (x == 1)),
    "count": ("a whole number, 0 or more", lambda x: (x >= 0) & (x == np.round(x))),
}


@dataclass(frozen=True)
class Parameter:
    domain: str  # real, positive or unit
    truth: Sequence[float]  # the range that each student's true value is drawn from
    start: float

    def __post_init__(self) -> None:
        if self.domain not in BOUNDS:
            raise ValueError(f"unknown domain '{self.domain}'. {suggest(self.domain, BOUNDS)}")
        low, high = BOUNDS[self.domain]
        if not (len(self.truth) == 2 and low < self.truth[0] <= self.truth[1] < high and low < self.start < high):
            raise ValueError(f"give truth=(low, high) and a start, all strictly between {low} and {high}")


@dataclass(frozen=True)
class Problem:
    """A model. See docs/problems.md."""

    parameters: dict[str, Parameter]
    columns: dict[str, str]  # name: support, in the order that `exam.data` gives them
    sample: Sampler
    log_density: LogDensity
    n: int = 1000
    known: Point = field(default_factory=dict)
    # In a regression, the prefix of the leading parameters. The first column holds the predictors, and
    # `log_density` finds their linear combination in params["eta"].
    linear: str | None = None
    starts: Callable[[Data], list[Point]] | None = None
    labellings: Callable[[Point], list[Point]] | None = None
    mistakes: dict[str, Callable[[Point, Data], Point]] = field(default_factory=dict)
    wrong_models: dict[str, LogDensity] = field(default_factory=dict)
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
        if not all(isinstance(parameter, Parameter) for parameter in self.parameters.values()):
            raise ValueError("write each parameter as Parameter(domain, truth=(low, high), start=value)")
        if self.linear and len(self.coefficients) < 2:
            raise ValueError(f"a regression's first parameters must be {self.linear}0, {self.linear}1 and so on")

    @property
    def coefficients(self) -> list[str]:
        return [name for index, name in enumerate(self.parameters) if name == f"{self.linear}{index}"]

    @property
    def domains(self) -> dict[str, str]:
        return {name: parameter.domain for name, parameter in self.parameters.items()}

    def with_predictors(self, count: int) -> "Problem":
        """The same regression on `count` predictors. New slopes are like the last one."""
        if not self.linear:
            return self
        last = self.parameters[self.coefficients[-1]]
        names = [f"{self.linear}{index}" for index in range(count + 1)]
        others = {name: parameter for name, parameter in self.parameters.items() if name not in self.coefficients}
        return replace(self, parameters={name: self.parameters.get(name, last) for name in names} | others)

    def outline(self) -> "Outline":
        return Outline(
            self.name,
            self.columns,
            self.domains,
            {name: list(map(float, parameter.truth)) for name, parameter in self.parameters.items()},
            {name: float(parameter.start) for name, parameter in self.parameters.items()},
            self.known,
            self.n,
            self.linear,
            [name.partition("/")[0] for name in (*self.mistakes, *self.wrong_models)],
        )


@dataclass(frozen=True)
class Outline:
    """A problem without its code. Stored at issue, so that grading needs no problem file."""

    name: str
    columns: dict[str, str]
    domains: dict[str, str]
    truth: dict[str, list[float]]
    start: Point
    known: Point
    n: int
    linear: str | None
    mistakes: list[str]
