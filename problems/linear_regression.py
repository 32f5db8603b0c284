"""A straight line with normal noise of known size."""

import math

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    x = np.arange(1, n + 1) / n
    return {"x": x, "y": truth["beta0"] + truth["beta1"] * x + rng.normal(0, truth["sigma"], n)}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    z = (data["y"] - params["eta"]) / params["sigma"]
    return -0.5 * tf.square(z) - tf.math.log(params["sigma"]) - 0.5 * math.log(2 * math.pi)


def x_on_y(mle: Point, data: Data) -> Point:
    x, y = data["x"], data["y"]
    slope = mle["beta1"] * x.var() / y.var()
    return {"beta0": x.mean() - slope * y.mean(), "beta1": slope}


problem = Problem(
    parameters={
        "beta0": Parameter("real", truth=(-2, 0.7), start=1),
        "beta1": Parameter("real", truth=(1.5, 5), start=1),
    },
    columns={"x": "real", "y": "real"},
    sample=sample,
    log_density=log_density,
    n=10_000,
    known={"sigma": 1.0},
    linear="beta",
    mistakes={"x_on_y": x_on_y},
)
