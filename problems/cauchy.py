"""Location and scale of a Cauchy sample."""

import math

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    return {"x": truth["loc"] + truth["scale"] * rng.standard_cauchy(n)}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    z = (data["x"] - params["loc"]) / params["scale"]
    return -tf.math.log1p(tf.square(z)) - tf.math.log(math.pi * params["scale"])


def quartiles(data: Data) -> Point:
    lower, median, upper = np.percentile(data["x"], [25, 50, 75])
    return {"loc": median, "scale": (upper - lower) / 2}


problem = Problem(
    parameters={
        "loc": Parameter("real", truth=(3, 7), start=2),
        "scale": Parameter("positive", truth=(1.2, 2.6), start=3.5),
    },
    columns={"x": "real"},
    sample=sample,
    log_density=log_density,
    n=2000,
    starts=lambda data: [quartiles(data)],
    mistakes={
        "no_moments": lambda mle, data: {"loc": data["x"].mean(), "scale": data["x"].std()},
        "quartiles": lambda mle, data: quartiles(data),
    },
)
