"""Mean of a normal sample whose standard deviation is known."""

import math

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    return {"x": rng.normal(truth["mu"], truth["sigma"], n)}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    z = (data["x"] - params["mu"]) / params["sigma"]
    return -0.5 * tf.square(z) - tf.math.log(params["sigma"]) - 0.5 * math.log(2 * math.pi)


problem = Problem(
    parameters={"mu": Parameter("real", truth=(55, 95), start=50)},
    columns={"x": "real"},
    sample=sample,
    log_density=log_density,
    n=1000,
    known={"sigma": 5.0},
)
