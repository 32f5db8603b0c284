"""First and second derivatives of a batch of scalar functions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from grader.errors import GraderError
from grader.model.faults import fault_in
from grader.model.lazy import tf
from grader.portable.records import Array


def differentiate(function: Callable[[Any], Any], at: Array) -> tuple[Array, Array, Array]:
    """`function` takes a (batch, size) tensor to one value for each row. Gives those, gradients and Hessians."""
    point = tf.constant(at)
    with tf.GradientTape(persistent=True) as outer:
        outer.watch(point)
        with tf.GradientTape() as inner:
            inner.watch(point)
            value = function(point)
        gradient = inner.gradient(value, point, unconnected_gradients="zero")
        slopes = tf.unstack(gradient, axis=1)
    hessian = np.stack([outer.gradient(slope, point, unconnected_gradients="zero") for slope in slopes], axis=1)
    return value.numpy(), gradient.numpy(), hessian


def no_gradient(log_density: Any, name: str) -> GraderError:
    return fault_in(
        log_density,
        f"has no gradient in '{name}'. Use it, through `tf` functions. If it only sets where the density is 0, as the "
        "end of a uniform does, give the problem an `estimator`.",
    )
