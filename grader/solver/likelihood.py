"""One problem's log-likelihood on a batch of equally long datasets, and its derivatives."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.model.bank import fault_in
from grader.model.lazy import tf
from grader.model.problem import LogDensity, Problem, Tensors
from grader.portable.records import Array, Data, Point

Points = Point | Sequence[Point]  # one for all datasets, or one for each


def each(points: Points, count: int) -> list[Point]:
    if isinstance(points, dict):
        return [points] * count
    if len(points) != count:
        raise ValueError(f"{len(points)} points were given for {count} datasets")
    return list(points)


class Likelihood:
    """Parameters are (batch, parameter) arrays in the problem's order. Columns are (batch, n)."""

    def __init__(
        self, problem: Problem, datasets: Sequence[Data], known: Points, log_density: LogDensity | None = None
    ) -> None:
        self.problem, self.datasets = problem, datasets
        points = each(known, len(datasets))
        # A value that all datasets share stays a scalar. Any other is (batch, 1), like a parameter.
        self.known: dict[str, Any] = {}
        for name, value in points[0].items():
            values = np.array([[point[name]] for point in points], float)
            self.known[name] = float(value) if (values == value).all() else values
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

    def theta(self, points: Points) -> Array:
        names = self.problem.parameters
        return np.array([[point[name] for name in names] for point in each(points, len(self.datasets))], float)

    def at(self, point: Points) -> Array:
        return self.terms(tf.constant(self.theta(point)), *self.tensors("float64")).numpy().sum(axis=1)

    def derivatives(self, theta: Array) -> tuple[Array, Array, Array]:
        """Each dataset's log-likelihood, with its gradient and Hessian in the parameters as they are named."""
        point = tf.constant(np.asarray(theta, float))
        with tf.GradientTape(persistent=True) as outer:
            outer.watch(point)
            with tf.GradientTape() as inner:
                inner.watch(point)
                total = tf.reduce_sum(self.terms(point, *self.tensors("float64")), axis=1)
            gradient = inner.gradient(total, point, unconnected_gradients="zero")
            slopes = tf.unstack(gradient, axis=1)
        hessian = np.stack([outer.gradient(slope, point, unconnected_gradients="zero") for slope in slopes], axis=1)
        return total.numpy(), gradient.numpy(), hessian

    def density(self, params: Tensors, columns: Tensors, rows: Any = slice(None)) -> Any:
        """`rows` are the datasets that `params` and `columns` belong to."""
        like = next(iter(columns.values()))
        known = {
            name: tf.constant(value if isinstance(value, float) else value[rows], like.dtype)
            for name, value in self.known.items()
        }
        terms = self.log_density(params | known, columns)
        if not tf.is_tensor(terms) or terms.shape != like.shape[:2]:
            raise fault_in(self.log_density, "must return a tensor with one value per observation. Do not sum it.")
        return terms
