"""Maps from unbounded coordinates onto each kind of domain. All work on (batch, size) arrays."""

import math
from abc import ABC, abstractmethod
from contextlib import suppress
from itertools import groupby
from typing import Any

import numpy as np

from grader.model.lazy import tf
from grader.model.problem import Problem
from grader.portable.records import Array
from grader.portable.shapes import base_name


class Link(ABC):
    size: int  # the number of elements
    bounded: list[bool]  # for each free coordinate: is it a log or logit, whose infinity is an edge of the domain?

    @abstractmethod
    def __call__(self, free: Any) -> Any:
        """The elements, as a tensor."""

    @abstractmethod
    def free(self, values: Array) -> Array: ...

    def jacobian(self, free: Array) -> Array:
        point = tf.constant(free)
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(point)
            elements = tf.unstack(self(point), axis=1)
        return np.stack([tape.gradient(element, point) for element in elements], axis=1)


class Interval(Link):
    def __init__(self, size: int, low: float, high: float) -> None:
        self.size, self.low, self.high = size, low, high
        self.bounded = [math.isfinite(low) or math.isfinite(high)] * size

    def __call__(self, free: Any) -> Any:
        if math.isinf(self.low):
            return free if math.isinf(self.high) else self.high - tf.exp(free)
        above = tf.exp(free) if math.isinf(self.high) else (self.high - self.low) * tf.sigmoid(free)
        return self.low + above if self.low else above

    def free(self, values: Array) -> Array:
        if math.isinf(self.low):
            return values if math.isinf(self.high) else np.log(self.high - values)
        above = np.log(values - self.low)
        return above if math.isinf(self.high) else above - np.log(self.high - values)


class Simplex(Link):
    """Log-odds against the first element."""

    def __init__(self, size: int) -> None:
        self.size, self.bounded = size, [True] * (size - 1)

    def __call__(self, free: Any) -> Any:
        return tf.nn.softmax(tf.pad(free, [[0, 0], [1, 0]]))

    def free(self, values: Array) -> Array:
        return np.log(values[:, 1:] / values[:, :1])


class Covariance(Link):
    """The Cholesky factor, with logs on its diagonal."""

    def __init__(self, size: int) -> None:
        self.size, self.side = size, math.isqrt(size)
        self.rows, self.columns = np.tril_indices(self.side)
        self.bounded = (self.rows == self.columns).tolist()

    def __call__(self, free: Any) -> Any:
        diagonal = np.array(self.bounded, float)
        entries = tf.exp(free * diagonal) * diagonal + free * (1 - diagonal)
        factor = tf.reshape(
            entries @ np.eye(self.size)[self.rows * self.side + self.columns], (-1, self.side, self.side)
        )
        return tf.reshape(tf.matmul(factor, factor, transpose_b=True), (-1, self.size))

    def free(self, values: Array) -> Array:
        free = np.full((len(values), len(self.rows)), np.nan)
        for row, matrix in enumerate(values.reshape(-1, self.side, self.side)):
            with suppress(np.linalg.LinAlgError):  # a singular start stays NaN, and counts as the boundary
                free[row] = np.linalg.cholesky(matrix)[self.rows, self.columns]
        free[:, self.bounded] = np.log(free[:, self.bounded])
        return free


def links_for(problem: Problem, elements: list[str]) -> list[Link]:
    """One link for each parameter that has some of `elements`."""
    links: list[Link] = []
    for name, own in groupby(elements, base_name):
        size, parameter = len(list(own)), problem.parameters[name]
        if parameter.domain == "simplex":
            links.append(Simplex(size))
        elif parameter.domain == "covariance":
            links.append(Covariance(size))
        else:
            links.append(Interval(size, *parameter.bounds))
    return links
