"""The two shapes of a beta sample."""

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    return {"x": rng.beta(truth["a"], truth["b"], n)}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    x, a, b = data["x"], params["a"], params["b"]
    log_beta = tf.math.lgamma(a) + tf.math.lgamma(b) - tf.math.lgamma(a + b)
    return (a - 1) * tf.math.log(x) + (b - 1) * tf.math.log1p(-x) - log_beta


def moments(data: Data) -> Point:
    mean = data["x"].mean()
    total = mean * (1 - mean) / data["x"].var() - 1
    return {"a": mean * total, "b": (1 - mean) * total}


problem = Problem(
    parameters={
        "a": Parameter("positive", truth=(1.5, 4.5), start=1),
        "b": Parameter("positive", truth=(1.5, 4.5), start=1),
    },
    columns={"x": "unit"},
    sample=sample,
    log_density=log_density,
    n=5000,
    starts=lambda data: [moments(data)],
    mistakes={"method_of_moments": lambda mle, data: moments(data)},
)
