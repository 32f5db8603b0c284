"""The loss, gradient and Hessian in free coordinates, where every direction is unbounded and about equally scaled."""

from typing import Any

import numpy as np

from grader.model.bank import fault_in
from grader.model.lazy import tf
from grader.model.problem import Tensors
from grader.portable.records import Array
from grader.solver.likelihood import Likelihood

# A predictor with less than this share of its size left, once the earlier ones are taken out, repeats them.
_COLLINEAR = 1e-12


class FreeLoss:
    """Positive parameters become logs, probabilities logits, and predictors orthonormal columns."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood = likelihood
        domains = np.array(list(likelihood.problem.domains.values()))
        self.positive, self.unit = domains == "positive", domains == "unit"
        self.bounded = self.positive | self.unit
        self.to_free_coefficients = np.tile(np.eye(len(domains)), (len(likelihood.datasets), 1, 1))
        self.collinear = np.zeros(len(likelihood.datasets), bool)
        self.design = likelihood.predictors
        if likelihood.linear:
            self._orthonormalise()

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
        linear = self.likelihood.linear
        if len(rows) == len(self.design):
            rows = slice(None)
        design = self.design[rows]
        columns = {name: column[rows] for name, column in self.likelihood.columns.items()}
        # Each observation depends on the coefficients only through its own eta, so one pass covers them all.
        inputs = [free[:, index, None] for index in range(linear, free.shape[1])]
        if linear:
            inputs.insert(0, (free[:, None, :linear] @ design)[:, 0])
        total, first, second = self._differentiate(
            [tf.constant(values) for values in inputs], {name: tf.constant(c) for name, c in columns.items()}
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

    def _differentiate(self, inputs: list[Any], columns: Tensors) -> tuple[Any, list[Any], list[list[Any]]]:
        likelihood = self.likelihood
        names = ["eta"] * bool(likelihood.linear) + likelihood.others
        links = {"real": lambda value: value, "positive": tf.exp, "unit": tf.sigmoid}
        with tf.GradientTape(persistent=True) as outer:
            outer.watch(inputs)
            with tf.GradientTape() as inner:
                inner.watch(inputs)
                params = {
                    name: links[likelihood.problem.domains.get(name, "real")](value)
                    for name, value in zip(names, inputs, strict=True)
                }
                terms = likelihood.density(params, columns)
            first = inner.gradient(terms, inputs)
        for name, gradient in zip(names, first, strict=True):
            if gradient is None:
                raise fault_in(likelihood.log_density, f"has no gradient in '{name}'. Use it, through `tf` functions.")
        second = [outer.gradient(gradient, inputs, unconnected_gradients="zero") for gradient in first]
        return tf.reduce_sum(terms, axis=1), first, second

    def _orthonormalise(self) -> None:
        predictors, n, linear = self.likelihood.predictors, self.likelihood.n, self.likelihood.linear
        means = predictors.mean(axis=2, keepdims=True)
        centred = predictors - means
        if linear > n:
            self.collinear[:] = True
            return
        if linear == 2:
            triangle = np.sqrt(centred @ centred.transpose(0, 2, 1))
            basis = centred / np.maximum(triangle, 1e-300)
        else:
            columns, triangle = np.linalg.qr(centred.transpose(0, 2, 1))
            basis = columns.transpose(0, 2, 1)
        sizes = np.sqrt((triangle**2).sum(axis=1) + n * means[:, :, 0] ** 2)
        self.collinear = (np.abs(np.diagonal(triangle, axis1=1, axis2=2)) <= _COLLINEAR * sizes).any(axis=1)
        triangle[self.collinear] = np.eye(linear - 1)
        self.design = np.concatenate([np.ones_like(basis[:, :1]), basis * np.sqrt(n)], axis=1)
        self.to_free_coefficients[:, 0, 1:linear] = means[:, :, 0]
        self.to_free_coefficients[:, 1:linear, 1:linear] = triangle / np.sqrt(n)
