"""One problem's log-likelihood on a batch of equally long datasets, and its derivatives."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.model.bank import fault_in
from grader.model.lazy import tf
from grader.model.problem import LogDensity, Problem, Tensors
from grader.portable.records import Array, Data, Point


class Likelihood:
    """Parameters are (batch, parameter) arrays in the problem's order. Columns are (batch, n)."""

    def __init__(
        self, problem: Problem, datasets: Sequence[Data], known: Point, log_density: LogDensity | None = None
    ) -> None:
        self.problem, self.datasets, self.known = problem, datasets, known
        self.log_density = log_density or problem.log_density
        self.columns = {name: np.stack([data[name] for data in datasets]) for name in problem.columns}
        first = next(iter(self.columns.values()))
        self.n = first.shape[1]
        self.linear = len(problem.coefficients)
        self.others = list(problem.parameters)[self.linear :]
        # (batch, predictor, n), and empty unless this is a regression
        self.predictors = first.reshape(len(first), self.n, -1).transpose(0, 2, 1)[:, : max(self.linear - 1, 0)]

    def tensors(self, dtype: str) -> tuple[Any, Tensors]:
        columns = {name: tf.constant(column, dtype) for name, column in self.columns.items()}
        return tf.constant(self.predictors, dtype), columns

    def terms(self, theta: Any, predictors: Any, columns: Tensors) -> Any:
        """The log-density of every observation, as a tensor."""
        parts = tf.unstack(theta[:, :, None], axis=1)
        params = dict(zip(self.others, parts[self.linear :], strict=True))
        if self.linear:
            slopes = zip(parts[1 : self.linear], tf.unstack(predictors, axis=1), strict=True)
            params["eta"] = sum((slope * column for slope, column in slopes), parts[0])
        return self.density(params, columns)

    def at(self, point: Point) -> Array:
        theta = np.tile([float(point[name]) for name in self.problem.parameters], (len(self.datasets), 1))
        return self.terms(tf.constant(theta), *self.tensors("float64")).numpy().sum(axis=1)

    def density(self, params: Tensors, columns: Tensors) -> Any:
        like = next(iter(columns.values()))
        known = {name: tf.constant(value, like.dtype) for name, value in self.known.items()}
        terms = self.log_density(params | known, columns)
        if not tf.is_tensor(terms) or terms.shape != like.shape[:2]:
            raise fault_in(self.log_density, "must return a tensor with one value per observation. Do not sum it.")
        return terms
