"""A binary outcome whose log-odds are linear in x."""

import math

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    x = np.linspace(-1, 1, n)
    chance = 1 / (1 + np.exp(-truth["w0"] - truth["w1"] * x))
    return {"x": x, "y": rng.uniform(size=n) < chance}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    eta = params["eta"]
    return data["y"] * eta - tf.math.softplus(eta)


def squared_error(params: Tensors, data: Tensors) -> Tensor:
    return -tf.square(data["y"] - tf.sigmoid(params["eta"]))


def probit(params: Tensors, data: Tensors) -> Tensor:
    return tf.math.log(tf.math.erfc((1 - 2 * data["y"]) * params["eta"] / math.sqrt(2)))


problem = Problem(
    parameters={
        "w0": Parameter("real", truth=(-2, 2), start=0.1),
        "w1": Parameter("real", truth=(2.5, 6), start=0.1),
    },
    columns={"x": "real", "y": "binary"},
    sample=sample,
    log_density=log_density,
    n=2000,
    linear="w",
    mistakes={"complement": lambda mle, data: {name: -value for name, value in mle.items()}},
    wrong_models={"least_squares": squared_error, "wrong_link": probit},
)
