"""One parameter of a problem: a number, a vector or a matrix, and the values that it may take."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from grader.errors import suggest
from grader.portable.capture import BOUNDS
from grader.portable.draws import is_covariance
from grader.portable.records import Array

CONSTRAINTS = ("simplex", "covariance")  # the domains that tie an array's elements to one another


@dataclass(frozen=True)
class Parameter:
    domain: str | tuple[float, float]  # real, positive, unit, an interval, or one of CONSTRAINTS
    truth: Any  # (low, high), the range of each student's true value; an array may have a pair for each element
    start: Any
    shape: Any = None  # by default, that of `truth` and `start`

    def __post_init__(self) -> None:
        if isinstance(self.domain, str):
            if self.domain not in (domains := [*BOUNDS, *CONSTRAINTS]):
                raise ValueError(f"unknown domain '{self.domain}'. {suggest(self.domain, domains)}")
        elif np.shape(self.domain) != (2,) or not self.domain[0] < self.domain[1]:
            raise ValueError("write an interval as (low, high), such as (-1, 1) or (2, math.inf)")
        if np.shape(self.truth)[-1:] != (2,):
            raise ValueError("give truth=(low, high), or for an array such a pair in the place of each element")
        shapes = [np.shape(self.truth)[:-1], np.shape(self.start), self.shape or ()]
        try:
            object.__setattr__(self, "shape", np.broadcast_shapes(*shapes))
        except ValueError:
            raise ValueError(f"truth has ranges for the shape {shapes[0]}, and start has {shapes[1]}") from None
        (low, high), lows, highs = self.bounds, self.ranges[..., 0], self.ranges[..., 1]
        if not np.all((low < lows) & (lows <= highs) & (highs < high) & (low < self.starts) & (self.starts < high)):
            raise ValueError(f"give truth=(low, high) and a start, all strictly between {low} and {high}")
        if self.domain == "simplex" and not (len(self.shape) == 1 and math.isclose(self.starts.sum(), 1)):
            raise ValueError("a simplex is a vector that sums to 1. Give such a start, as in [0.25, 0.25, 0.5]")
        if self.domain == "covariance" and not (is_covariance(self.starts) and is_covariance((lows + highs) / 2)):
            raise ValueError("a covariance's start, and the middle of its truth, are symmetric positive definite")

    @property
    def ranges(self) -> Array:
        return np.broadcast_to(np.asarray(self.truth, float), (*self.shape, 2))

    @property
    def starts(self) -> Array:
        return np.broadcast_to(np.asarray(self.start, float), self.shape)

    @property
    def bounds(self) -> tuple[float, float]:
        """What holds for every element."""
        if isinstance(self.domain, str):
            return BOUNDS[{"simplex": "unit", "covariance": "real"}.get(self.domain, self.domain)]
        return float(self.domain[0]), float(self.domain[1])

    @property
    def element_domains(self) -> list[str]:
        """For each element, the narrowest of real, positive and unit that holds it."""
        if self.domain == "covariance":
            return ["positive" if row == column else "real" for row, column in np.ndindex(*self.shape)]
        low, high = self.bounds
        return ["real" if low < 0 else "positive" if high > 1 else "unit"] * math.prod(self.shape)

    @property
    def dimension(self) -> int:
        """How many of its elements can vary freely."""
        if self.domain == "covariance":
            return self.shape[0] * (self.shape[0] + 1) // 2
        return math.prod(self.shape) - 1 if self.domain == "simplex" else math.prod(self.shape)

    def resized(self, shape: tuple[int, ...]) -> "Parameter":
        """New elements are like the last ones."""
        if shape == self.shape:
            return self
        if self.domain == "covariance":
            identity = np.eye(shape[0])
            return Parameter(self.domain, identity[:, :, None] * self.ranges[0, 0], identity * self.starts[0, 0])
        like = np.ix_(*(np.minimum(np.arange(new), old - 1) for new, old in zip(shape, self.shape, strict=True)))
        start = self.starts[like] / self.starts[like].sum() if self.domain == "simplex" else self.starts[like]
        return replace(self, truth=self.ranges[like], start=start, shape=shape)
