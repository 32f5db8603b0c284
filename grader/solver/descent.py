"""Plain gradient descent on the mean negative log-likelihood, as students run it.

It moves each element on its own, so it is of no use for a simplex, which it would leave.
"""

from typing import Any

import numpy as np

from grader.model.lazy import tf
from grader.portable.records import Array
from grader.solver.likelihood import Likelihood, Points

_WORTH_TRACING = 20  # steps


class Descent:
    def __init__(self, likelihood: Likelihood, dtype: str) -> None:
        self.likelihood, self.dtype = likelihood, dtype
        self.predictors, self.columns = likelihood.tensors(dtype)
        self._traced_step = tf.function(self._step, autograph=False)

    def begin(self, start: Points) -> Array:
        return self.likelihood.theta(start)

    def advance(self, theta: Array, rate: float, steps: int) -> Array:
        step = self._traced_step if steps >= _WORTH_TRACING else self._step
        current, size = tf.constant(theta, self.dtype), tf.constant(rate, self.dtype)
        for _ in range(steps):
            current = step(current, size, self.predictors, self.columns)
        return current.numpy().astype(np.float64)

    def _step(self, theta: Any, rate: Any, predictors: Any, columns: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(theta)
            loss = -tf.reduce_mean(self.likelihood.terms(theta, predictors, columns), axis=1)
            if self.likelihood.problem.penalty:
                loss += self.likelihood.penalty(theta) / self.likelihood.n
        return theta - rate * tape.gradient(loss, theta)
