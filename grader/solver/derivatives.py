"""The loss, gradient and Hessian in free coordinates, where every direction is unbounded and about equally scaled."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.model.bank import fault_in
from grader.model.lazy import tf
from grader.model.problem import Tensors
from grader.portable.records import Array, Point
from grader.solver.likelihood import Likelihood

# A predictor with less than this share of its size left, once the earlier ones are taken out, repeats them.
_COLLINEAR = 1e-12


class FreeLoss:
    """Positive parameters become logs, probabilities logits, and predictors orthonormal columns.

    Parameters in `fixed`, which has a point for each dataset, get no coordinate.
    """

    def __init__(self, likelihood: Likelihood, fixed: Sequence[Point]) -> None:
        self.likelihood, problem = likelihood, likelihood.problem
        self.names = [name for name in problem.parameters if name not in fixed[0]]
        self.fixed = {name: np.array([[point[name]] for point in fixed], float) for name in fixed[0]}
        moving = np.array([name in self.names for name in problem.coefficients], bool)
        self.linear = int(moving.sum())
        domains = np.array([problem.domains[name] for name in self.names])
        self.positive, self.unit = domains == "positive", domains == "unit"
        self.bounded = self.positive | self.unit
        self.to_free_coefficients = np.tile(np.eye(len(domains)), (len(likelihood.datasets), 1, 1))
        self.collinear = np.zeros(len(likelihood.datasets), bool)
        self.design = likelihood.predictors
        self.offset: Any = None  # the share of eta that fixed coefficients give
        if not moving.all():
            held = likelihood.theta([dict.fromkeys(self.names, 0.0) | point for point in fixed])
            self.offset = held[:, :1] + (held[:, None, 1 : len(moving)] @ likelihood.predictors)[:, 0]
        if self.linear:
            predictors = likelihood.predictors if moving[1:].all() else likelihood.predictors[:, moving[1:]]
            self._orthonormalise(predictors, intercept=bool(moving[0]))

    def free(self, theta: Array) -> Array:
        free = np.einsum("bij,bj->bi", self.to_free_coefficients, theta)
        free[:, self.bounded] = np.log(theta[:, self.bounded])
        free[:, self.unit] -= np.log1p(-theta[:, self.unit])
        return free

    def natural(self, free: Array) -> tuple[Any, Any]:
        """The parameters, and the Jacobian of the free coordinates with respect to them."""
        theta = np.linalg.solve(self.to_free_coefficients, np.where(self.bounded, 0, free)[:, :, None])[:, :, 0]
        theta[:, self.positive] = np.exp(free[:, self.positive])
        theta[:, self.unit] = 1 / (1 + np.exp(-free[:, self.unit]))
        slopes = np.where(self.positive, theta, np.where(self.unit, theta * (1 - theta), 1))
        return theta, self.to_free_coefficients / slopes[:, None, :]

    def __call__(self, free: Array, rows: Any) -> tuple[Array, Array, Array]:
        """The negative log-likelihood of the datasets in `rows`, with its gradient and Hessian."""
        linear = self.linear
        if len(rows) == len(self.design):
            rows = slice(None)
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
        links = {"real": lambda value: value, "positive": tf.exp, "unit": tf.sigmoid}
        with tf.GradientTape(persistent=True) as outer:
            outer.watch(inputs)
            with tf.GradientTape() as inner:
                inner.watch(inputs)
                params = {
                    name: links[likelihood.problem.domains.get(name, "real")](value)
                    for name, value in zip(names, inputs, strict=True)
                }
                terms = likelihood.density(params | fixed, columns, rows)
            first = inner.gradient(terms, inputs)
        for name, gradient in zip(names, first, strict=True):
            if gradient is None:
                raise fault_in(likelihood.log_density, f"has no gradient in '{name}'. Use it, through `tf` functions.")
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
        centred = predictors - means
        if linear > n:
            self.collinear[:] = True
            return
        if slopes == 1:
            triangle = np.sqrt(centred @ centred.transpose(0, 2, 1))
            basis = centred / np.maximum(triangle, 1e-300)
        else:
            columns, triangle = np.linalg.qr(centred.transpose(0, 2, 1))
            basis = columns.transpose(0, 2, 1)
        sizes = np.sqrt((triangle**2).sum(axis=1) + n * means[:, :, 0] ** 2)
        self.collinear = (np.abs(np.diagonal(triangle, axis1=1, axis2=2)) <= _COLLINEAR * sizes).any(axis=1)
        triangle[self.collinear] = np.eye(slopes)
        self.design = np.concatenate([ones, basis * np.sqrt(n)], axis=1)
        first = linear - slopes
        self.to_free_coefficients[:, 0, first:linear] = means[:, :, 0]
        self.to_free_coefficients[:, first:linear, first:linear] = triangle / np.sqrt(n)
