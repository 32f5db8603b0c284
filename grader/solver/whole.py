"""A density that is given one whole dataset at a time, with every array in its own shape.

Authors of vector parameters and time series write `x[1:]` and `X @ W`, which a batch axis would break. Such a density
is traced once with its derivatives, and the trace is run for each dataset.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from grader.model.faults import fault_in
from grader.model.lazy import tf
from grader.model.problem import LogDensity, Problem, Tensors
from grader.portable.records import Array


@dataclass(frozen=True)
class WholeDensity:
    """Hashable, so that all fits of one problem share a trace."""

    log_density: LogDensity
    shapes: tuple[tuple[str, tuple[int, ...]], ...]
    covariances: tuple[str, ...]
    coefficients: tuple[str, ...]  # several numbers, or one array

    def terms(self, theta: Any, predictors: Any, columns: Tensors, known: Tensors) -> Any:
        parts = tf.split(theta, [math.prod(shape) for _, shape in self.shapes])
        params = {name: tf.reshape(part, shape) for (name, shape), part in zip(self.shapes, parts, strict=True)}
        for name in self.covariances:
            params[name] = (params[name] + tf.transpose(params[name])) / 2
        if self.coefficients:
            listed = [params[name] for name in self.coefficients]
            weights = tf.stack(listed) if len(listed) > 1 else listed[0]
            params["eta"] = weights[0] + tf.tensordot(predictors, weights[1:], [[0], [0]])
        n = next(iter(columns.values())).shape[0]
        return check_terms(self.log_density, self.log_density(params | known, dict(columns)), (n,))

    def derivatives(
        self, theta: Array, predictors: Array, columns: dict[str, Array], known: dict[str, Array]
    ) -> tuple[Array, Array, Array]:
        """Each argument has a row for each dataset."""
        arrays = [theta, predictors, *columns.values(), *known.values()]
        traced = _trace(self, tuple(columns), tuple(known), tuple(array.shape[1:] for array in arrays))
        results = [traced(*(tf.constant(array[row], tf.float64) for array in arrays)) for row in range(len(theta))]
        total, gradient, hessian = (np.stack(part) for part in zip(*results, strict=True))
        return total, gradient, hessian


def whole_density(problem: Problem, log_density: LogDensity) -> WholeDensity:
    return WholeDensity(
        log_density,
        tuple((name, parameter.shape) for name, parameter in problem.parameters.items()),
        tuple(name for name, constraint in problem.constraints.items() if constraint == "covariance"),
        (problem.linear,) if problem.linear in problem.parameters else tuple(problem.coefficients),
    )


def check_terms(log_density: LogDensity, terms: Any, shape: tuple[int, ...]) -> Any:
    """`shape` ends in the number of observations, after that of the datasets if there are several."""
    if tf.is_tensor(terms) and terms.shape.is_compatible_with(shape):
        return terms
    found = tuple(terms.shape) if tf.is_tensor(terms) else ()
    if (
        len(found) == len(shape)
        and all(0 <= want - got <= 20 for got, want in zip(found, shape, strict=True))
        and found[-1] != 1
    ):
        cure = "The first observations need terms too. Put theirs in front with tf.concat, or 0 to condition on them."
        if len(shape) > 1:
            cure += " A density that looks at neighbouring observations also needs dependent=True in its Problem."
    elif len(found) > len(shape):
        cure = "Sum each observation's values with tf.reduce_sum(..., axis=-1), and check the shapes that broadcast."
    elif isinstance(terms, np.ndarray):
        cure = "Use `tf` functions in place of NumPy's."
    elif len(found) == len(shape):
        cure = "If it is the same for all of them, add tf.zeros_like of a column."
    else:
        cure = "Do not sum it. If it is the same for all of them, add tf.zeros_like of a column."
    raise fault_in(log_density, f"must return a tensor with one value per observation. {cure}")


@lru_cache(maxsize=32)
def _trace(density: WholeDensity, columns: tuple[str, ...], known: tuple[str, ...], shapes: tuple[Any, ...]) -> Any:
    def derivatives(theta: Any, predictors: Any, *rest: Any) -> tuple[Any, Any, Any]:
        data = (
            dict(zip(columns, rest[: len(columns)], strict=True)),
            dict(zip(known, rest[len(columns) :], strict=True)),
        )

        def along(direction: Any) -> tuple[Any, Any, Any]:
            point = tf.identity(theta)
            total = tf.reduce_sum(density.terms(point, predictors, *data))
            (gradient,) = tf.gradients(total, point, unconnected_gradients="zero")
            return total, gradient, tf.gradients(gradient, point, direction, unconnected_gradients="zero")[0]

        # A loop in the graph keeps the cost of tracing the same for any number of elements.
        totals, gradients, hessian = tf.map_fn(
            along, tf.eye(theta.shape[0], dtype=tf.float64), fn_output_signature=(tf.float64,) * 3
        )
        return totals[0], gradients[0], hessian

    specs = [tf.TensorSpec(shape, tf.float64) for shape in shapes]
    return tf.function(derivatives, autograph=False).get_concrete_function(*specs)
