"""One problem's log-likelihood on a batch of equally long datasets, and its derivatives."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from grader.model.faults import fault_in
from grader.model.lazy import tf
from grader.model.penalty import expression
from grader.model.problem import LogDensity, Problem, Tensors
from grader.portable.records import Array, Data, Point
from grader.solver.autodiff import differentiate
from grader.solver.whole import WholeDensity, check_terms, whole_density

Points = Point | Sequence[Point]  # one for all datasets, or one for each

_WORTH_TRACING = 10  # datasets, where the density takes them one at a time


def each(points: Points, count: int) -> list[Point]:
    if isinstance(points, dict):
        return [points] * count
    if len(points) != count:
        raise ValueError(f"{len(points)} points were given for {count} datasets")
    return list(points)


class Likelihood:
    """Points are (batch, element) arrays in the order of `problem.domains`. Columns are (batch, n)."""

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
        if problem.basis:
            first = np.stack([problem.basis(column, problem.predictors) for column in first])
            if first.shape[1:] != (self.n, problem.predictors):
                raise fault_in(problem.basis, "must return a row for each observation, and `count` columns.")
        # (batch, predictor, n), and empty unless this is a regression
        self.predictors = first.reshape(len(first), self.n, -1).transpose(0, 2, 1)[:, : problem.predictors]

    def tensors(self, dtype: str) -> tuple[Any, Tensors]:
        columns = {name: tf.constant(column, dtype) for name, column in self.columns.items()}
        return tf.constant(self.predictors, dtype), columns

    def terms(self, theta: Any, predictors: Any, columns: Tensors, rows: Any = slice(None)) -> Any:
        """The log-density of every observation, as a tensor. The arguments belong to the datasets in `rows`."""
        if not self.problem.elementwise:
            known = {name: tf.constant(values, theta.dtype) for name, values in self._known_by_row(rows).items()}
            arguments = (theta, predictors, columns, known)
            return tf.map_fn(lambda one: self.whole.terms(*one), arguments, fn_output_signature=theta.dtype)
        parts = tf.unstack(theta[:, :, None], axis=1)
        params = dict(zip(self.others, parts[self.linear :], strict=True))
        if self.linear:
            slopes = zip(parts[1 : self.linear], tf.unstack(predictors, axis=1), strict=True)
            params["eta"] = sum((slope * column for slope, column in slopes), parts[0])
        return self.density(params, columns, rows)

    def theta(self, points: Points) -> Array:
        names = self.problem.domains
        return np.array([[point[name] for name in names] for point in each(points, len(self.datasets))], float)

    def at(self, point: Points) -> Array:
        return self.each_term(self.theta(point)).sum(axis=1)

    def each_term(self, theta: Array) -> Array:
        if not self.problem.elementwise and len(theta) >= _WORTH_TRACING:
            return self._traced_terms(tf.constant(theta)).numpy()
        return self.terms(tf.constant(theta), *self._doubles).numpy()

    def penalty(self, theta: Any) -> Any:
        """What a penalised problem adds to each dataset's negative log-likelihood."""
        names = list(self.problem.domains)
        source = expression(self.problem.penalty, lambda name: f"theta[:, {names.index(name)}]")
        return eval(source or "0.0", {"tf": tf, "theta": theta})

    def derivatives(self, theta: Array, rows: Any = slice(None)) -> tuple[Array, Array, Array]:
        """Each dataset's log-likelihood, with its gradient and Hessian in the elements as they are named."""
        theta, predictors = np.asarray(theta, float), self.predictors[rows]
        columns = {name: column[rows] for name, column in self.columns.items()}
        if not self.problem.elementwise:
            return self.whole.derivatives(theta, predictors, columns, self._known_by_row(rows))
        data = tf.constant(predictors), {name: tf.constant(column) for name, column in columns.items()}
        return differentiate(lambda point: tf.reduce_sum(self.terms(point, *data, rows), axis=1), theta)

    def penalised_derivatives(self, theta: Array) -> tuple[Array, Array]:
        """The gradient and the Hessian of each dataset's log-likelihood, less any penalty."""
        _, gradient, hessian = self.derivatives(theta)
        if not self.problem.penalty:
            return gradient, hessian
        _, slope, curvature = differentiate(self.penalty, theta)
        return gradient - slope, hessian - curvature

    def density(self, params: Tensors, columns: Tensors, rows: Any = slice(None)) -> Any:
        """One call of an elementwise density, on the datasets in `rows`."""
        like = next(iter(columns.values()))
        known = {
            name: tf.constant(value if isinstance(value, float) else value[rows], like.dtype)
            for name, value in self.known.items()
        }
        return check_terms(self.log_density, self.log_density(params | known, columns), tuple(like.shape[:2]))

    @cached_property
    def whole(self) -> WholeDensity:
        return whole_density(self.problem, self.log_density)

    @cached_property
    def _doubles(self) -> tuple[Any, Tensors]:
        return self.tensors("float64")

    @cached_property
    def _traced_terms(self) -> Any:
        data = self._doubles
        return tf.function(lambda theta: self.terms(theta, *data), autograph=False)

    def _known_by_row(self, rows: Any) -> dict[str, Array]:
        return {name: np.broadcast_to(value, (len(self.datasets), 1))[rows, 0] for name, value in self.known.items()}
