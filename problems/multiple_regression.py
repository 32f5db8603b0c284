"""A linear model in several predictors, with normal noise of unknown size."""

import math

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    slopes = [truth[f"beta{index}"] for index in range(1, len(truth) - 1)]
    X = rng.normal(size=(n, len(slopes)))
    return {"X": X, "y": truth["beta0"] + (X * slopes).sum(axis=1) + rng.normal(0, truth["sigma"], n)}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    z = (data["y"] - params["eta"]) / params["sigma"]
    return -0.5 * tf.square(z) - tf.math.log(params["sigma"]) - 0.5 * math.log(2 * math.pi)


def unbiased(mle: Point, data: Data, lost: int) -> Point:
    n = len(data["y"])
    return {"sigma": mle["sigma"] * math.sqrt(n / (n - lost))}


problem = Problem(
    parameters={
        "beta0": Parameter("real", truth=(1, 3), start=0),
        "beta1": Parameter("real", truth=(0.5, 2.5), start=0),
        "beta2": Parameter("real", truth=(-2.5, -0.5), start=0),
        "beta3": Parameter("real", truth=(-2, 2), start=0),
        "sigma": Parameter("positive", truth=(1, 2), start=3),
    },
    columns={"X": "real", "y": "real"},
    sample=sample,
    log_density=log_density,
    n=2000,
    linear="beta",
    starts=lambda data: [{"beta0": data["y"].mean(), "sigma": data["y"].std()}],
    mistakes={
        "variance_for_sd": lambda mle, data: {"sigma": mle["sigma"] ** 2},
        "n_minus_1": lambda mle, data: unbiased(mle, data, lost=1),
        "n_minus_1/coefficients": lambda mle, data: unbiased(mle, data, lost=len(mle) - 1),
    },
)
