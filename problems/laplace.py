"""Location and scale of a Laplace sample."""

import math

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    return {"x": rng.laplace(truth["loc"], truth["scale"], n)}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    return -tf.abs(data["x"] - params["loc"]) / params["scale"] - tf.math.log(2 * params["scale"])


def estimator(data: Data) -> Point:
    median = float(np.median(data["x"]))
    return {"loc": median, "scale": np.abs(data["x"] - median).mean()}


def around_the_mean(mle: Point, data: Data) -> Point:
    mean = data["x"].mean()
    return {"loc": mean, "scale": np.abs(data["x"] - mean).mean()}


problem = Problem(
    parameters={
        "loc": Parameter("real", truth=(3, 7), start=2),
        "scale": Parameter("positive", truth=(1.2, 2.6), start=3.5),
    },
    columns={"x": "real"},
    sample=sample,
    log_density=log_density,
    n=1000,
    estimator=estimator,
    mistakes={
        "mean_for_median": around_the_mean,
        "sd_for_scale": lambda mle, data: {"scale": data["x"].std()},
        "method_of_moments": lambda mle, data: {"loc": data["x"].mean(), "scale": data["x"].std() / math.sqrt(2)},
        "median_deviation": lambda mle, data: {"scale": np.median(np.abs(data["x"] - mle["loc"]))},
    },
)
