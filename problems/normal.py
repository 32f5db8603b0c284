"""Mean and standard deviation of a normal sample."""

import math

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    return {"x": rng.normal(truth["mu"], truth["sigma"], n)}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    z = (data["x"] - params["mu"]) / params["sigma"]
    return -0.5 * tf.square(z) - tf.math.log(params["sigma"]) - 0.5 * math.log(2 * math.pi)


problem = Problem(
    parameters={
        "mu": Parameter("real", truth=(3, 7), start=2),
        "sigma": Parameter("positive", truth=(1.2, 2.6), start=3),
    },
    columns={"x": "real"},
    sample=sample,
    log_density=log_density,
    n=10_000,
    starts=lambda data: [{"mu": data["x"].mean(), "sigma": data["x"].std()}],
    mistakes={
        "variance_for_sd": lambda mle, data: {"sigma": mle["sigma"] ** 2},
        "n_minus_1": lambda mle, data: {"sigma": data["x"].std(ddof=1)},
    },
)
