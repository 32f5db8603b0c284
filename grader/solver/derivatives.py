"""The loss, gradient and Hessian in free coordinates, where every direction is unbounded and about equally scaled."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.model.lazy import tf
from grader.model.problem import Tensors
from grader.portable.records import Array, Mask, Point
from grader.portable.shapes import base_name
from grader.solver.autodiff import differentiate, no_gradient
from grader.solver.likelihood import Likelihood
from grader.solver.links import Interval, links_for

# A predictor with less than this share of its size left, once the earlier ones are taken out, repeats them.
_COLLINEAR = 1e-12


class FreeLoss:
    """Each parameter goes through its link, and predictors become orthonormal columns.

    Elements in `fixed`, which has a point for each dataset, get no coordinate.
    """

    def __init__(self, likelihood: Likelihood, fixed: Sequence[Point]) -> None:
        self.likelihood, problem = likelihood, likelihood.problem
        self.names = [name for name in problem.domains if name not in fixed[0]]
        self.fixed = {name: np.array([[point[name]] for point in fixed], float) for name in fixed[0]}
        self.held = likelihood.theta([dict.fromkeys(self.names, 0.0) | point for point in fixed])
        self.placed = np.array([[name == moving for moving in self.names] for name in problem.domains], float)
        moving = np.array([name in self.names for name in problem.coefficients], bool)
        self.linear = int(moving.sum())
        self.links = links_for(problem, self.names[self.linear :])
        self.bounded = np.array([False] * self.linear + [edge for link in self.links for edge in link.bounded])
        # A simplex's moving elements share what its fixed ones leave.
        self.scale = np.ones((len(fixed), len(self.names)))
        for index, name in enumerate(self.names):
            if problem.constraints.get(base_name(name)) == "simplex":
                self.scale[:, index] -= self.held[:, [base_name(e) == base_name(name) for e in problem.domains]].sum(1)
        self.to_free_coefficients = np.tile(np.eye(self.linear), (len(fixed), 1, 1))
        self.collinear = np.zeros(len(fixed), bool)
        self.design = likelihood.predictors
        self.offset: Any = None  # the share of eta that fixed coefficients give
        if not moving.all():
            self.offset = self.held[:, :1] + (self.held[:, None, 1 : len(moving)] @ likelihood.predictors)[:, 0]
        if self.linear:
            predictors = likelihood.predictors if moving[1:].all() else likelihood.predictors[:, moving[1:]]
            self._orthonormalise(predictors, intercept=bool(moving[0]))
        elif problem.slopes and not (fixed[0] or problem.penalty):
            self.collinear = _orthonormal(likelihood.predictors, likelihood.predictors.mean(axis=2, keepdims=True))[2]

    def free(self, theta: Array) -> Array:
        """`theta` has a column for each of `names`."""
        coefficients, *parts = np.split(theta, np.cumsum([self.linear, *(link.size for link in self.links)])[:-1], 1)
        frees = [link.free(part) for link, part in zip(self.links, parts, strict=True)]
        return np.concatenate([np.einsum("bij,bj->bi", self.to_free_coefficients, coefficients), *frees], axis=1)

    def natural(self, free: Array) -> tuple[Array, Array, Array]:
        """Every element; its Jacobian in the free coordinates; and theirs in the elements."""
        forward = np.zeros((len(free), len(self.names), free.shape[1]))
        back = np.zeros_like(forward).transpose(0, 2, 1)
        forward[:, : self.linear, : self.linear] = np.linalg.inv(self.to_free_coefficients)
        back[:, : self.linear, : self.linear] = self.to_free_coefficients
        row = column = self.linear
        for link in self.links:
            elements, own = slice(row, row + link.size), slice(column, column + len(link.bounded))
            forward[:, elements, own] = link.jacobian(free[:, own]) * self.scale[:, elements, None]
            back[:, own, elements] = np.linalg.pinv(forward[:, elements, own])
            row, column = elements.stop, own.stop
        return self._theta(tf.constant(free), slice(None)).numpy(), self.placed @ forward, back @ self.placed.T

    def __call__(self, free: Array, rows: Any) -> tuple[Array, Array, Array]:
        """The loss of the datasets in `rows`, with its gradient and Hessian. It includes any penalty."""
        if len(rows) == len(self.design):
            rows = slice(None)
        likelihood = self.likelihood
        loss = self._elementwise(free, rows) if likelihood.problem.elementwise else self._chained(free, rows)
        if not likelihood.problem.penalty:
            return loss
        penalty = differentiate(lambda point: likelihood.penalty(self._theta(point, rows)), free)
        return loss[0] + penalty[0], loss[1] + penalty[1], loss[2] + penalty[2]

    def _theta(self, free: Any, rows: Any) -> Any:
        coefficients, *parts = tf.split(free, [self.linear, *(len(link.bounded) for link in self.links)], axis=1)
        values = [link(part) for link, part in zip(self.links, parts, strict=True)]
        if self.linear:
            solved = tf.linalg.triangular_solve(self.to_free_coefficients[rows], coefficients[:, :, None], lower=False)
            values.insert(0, solved[:, :, 0])
        return (tf.concat(values, axis=1) * self.scale[rows]) @ self.placed.T + self.held[rows]

    def _chained(self, free: Array, rows: Any) -> tuple[Array, Array, Array]:
        """The chain rule, by differentiating the log-likelihood's quadratic expansion in the named elements."""
        theta = self._theta(tf.constant(free), rows).numpy()
        total, gradient, hessian = self.likelihood.derivatives(theta, rows)

        def expansion(point: Any) -> Any:
            step = self._theta(point, rows) - theta
            return -total - tf.reduce_sum(step * (gradient + 0.5 * tf.linalg.matvec(hessian, step)), axis=1)

        return differentiate(expansion, free)

    def _elementwise(self, free: Array, rows: Any) -> tuple[Array, Array, Array]:
        linear = self.linear
        design = self.design[rows]
        columns = {name: column[rows] for name, column in self.likelihood.columns.items()}
        # Each observation depends on the coefficients only through its own eta, so one pass covers them all.
        inputs = [free[:, index, None] for index in range(linear, free.shape[1])]
        if linear:
            inputs.insert(0, (free[:, None, :linear] @ design)[:, 0])
        fixed = {name: values[rows] for name, values in self.fixed.items() if name in self.likelihood.others}
        if self.offset is not None and linear:
            inputs[0] += self.offset[rows]
        elif self.offset is not None:
            fixed["eta"] = self.offset[rows]
        total, first, second = self._differentiate(
            [tf.constant(values) for values in inputs],
            {name: tf.constant(values) for name, values in fixed.items()},
            {name: tf.constant(column) for name, column in columns.items()},
            rows,
        )

        def spread(parts: list[Any]) -> Array:
            arrays = [np.asarray(part) for part in parts]
            if linear:
                arrays[0] = (design @ arrays[0][:, :, None])[:, :, 0]
            return np.concatenate(arrays, axis=1)

        hessian = np.empty((*free.shape, free.shape[1]))
        for offset, row in enumerate(second[bool(linear) :]):
            hessian[:, linear + offset] = hessian[:, :, linear + offset] = spread(row)
        if linear:
            hessian[:, :linear, :linear] = (design * np.asarray(second[0][0])[:, None]) @ design.transpose(0, 2, 1)
        return -np.asarray(total), -spread(first), -hessian

    def _differentiate(
        self, inputs: list[Any], fixed: Tensors, columns: Tensors, rows: Any
    ) -> tuple[Any, list[Any], list[list[Any]]]:
        likelihood = self.likelihood
        names = ["eta"] * bool(self.linear) + self.names[self.linear :]
        links = [Interval(1, -np.inf, np.inf)] * bool(self.linear) + self.links
        with tf.GradientTape(persistent=True) as outer:
            outer.watch(inputs)
            with tf.GradientTape() as inner:
                inner.watch(inputs)
                params = {name: link(value) for name, link, value in zip(names, links, inputs, strict=True)}
                terms = likelihood.density(params | fixed, columns, rows)
            first = inner.gradient(terms, inputs)
        for name, gradient in zip(names, first, strict=True):
            if gradient is None:
                raise no_gradient(likelihood.log_density, name)
        second = [outer.gradient(gradient, inputs, unconnected_gradients="zero") for gradient in first]
        return tf.reduce_sum(terms, axis=1), first, second

    def _orthonormalise(self, predictors: Array, intercept: bool) -> None:
        n, linear, slopes = self.likelihood.n, self.linear, predictors.shape[1]
        ones = np.ones((len(predictors), int(intercept), n))
        if not slopes:
            self.design = ones
            return
        # Only an intercept can take up the predictors' means.
        means = predictors.mean(axis=2, keepdims=True) if intercept else np.zeros((len(predictors), slopes, 1))
        if self.likelihood.problem.penalty:
            # A penalty can tell apart predictors that repeat one another.
            basis, triangle = predictors - means, np.eye(slopes)
        else:
            basis, triangle, self.collinear = _orthonormal(predictors, means)
        self.design = np.concatenate([ones, basis], axis=1)
        first = linear - slopes
        self.to_free_coefficients[:, 0, first:] = means[:, :, 0]
        self.to_free_coefficients[:, first:, first:] = triangle


def _orthonormal(predictors: Array, means: Array) -> tuple[Array, Array, Mask]:
    """Uncorrelated predictors of unit size, the triangle that gives back the centred ones, and where none can."""
    batch, slopes, n = predictors.shape
    centred = predictors - means
    if slopes > n:
        return centred, np.tile(np.eye(slopes), (batch, 1, 1)), np.ones(batch, bool)
    if slopes == 1:
        triangle = np.sqrt(centred @ centred.transpose(0, 2, 1))
        basis = centred / np.maximum(triangle, 1e-300)
    else:
        columns, triangle = np.linalg.qr(centred.transpose(0, 2, 1))
        basis = columns.transpose(0, 2, 1)
    sizes = np.sqrt((triangle**2).sum(axis=1) + n * means[:, :, 0] ** 2)
    collinear = (np.abs(np.diagonal(triangle, axis1=1, axis2=2)) <= _COLLINEAR * sizes).any(axis=1)
    triangle[collinear] = np.eye(slopes)
    return basis * np.sqrt(n), triangle / np.sqrt(n), collinear
