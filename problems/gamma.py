"""Shape and rate of a gamma sample."""

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    return {"x": rng.gamma(truth["shape"], 1 / truth["rate"], n)}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    x, shape, rate = data["x"], params["shape"], params["rate"]
    return shape * tf.math.log(rate) - tf.math.lgamma(shape) + (shape - 1) * tf.math.log(x) - rate * x


def moments(data: Data) -> Point:
    mean, variance = data["x"].mean(), data["x"].var()
    return {"shape": mean**2 / variance, "rate": mean / variance}


problem = Problem(
    parameters={
        "shape": Parameter("positive", truth=(1.5, 4), start=1),
        "rate": Parameter("positive", truth=(1.5, 3.5), start=1),
    },
    columns={"x": "positive"},
    sample=sample,
    log_density=log_density,
    n=5000,
    starts=lambda data: [moments(data)],
    mistakes={
        "scale_for_rate": lambda mle, data: {"rate": 1 / mle["rate"]},
        "method_of_moments": lambda mle, data: moments(data),
    },
)
