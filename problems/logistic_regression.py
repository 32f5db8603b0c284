"""A binary outcome whose log-odds are linear in x."""

import math

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    slopes = [truth[f"w{index}"] for index in range(1, len(truth))]
    x = np.linspace(-1, 1, n) if len(slopes) == 1 else rng.uniform(-1, 1, (n, len(slopes)))
    eta = truth["w0"] + (x.reshape(n, -1) * slopes).sum(axis=1)
    chance = 1 / (1 + np.exp(-eta))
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
    any_predictors=True,
    mistakes={"complement": lambda mle, data: {name: -value for name, value in mle.items()}},
    wrong_models={"least_squares": squared_error, "wrong_link": probit},
)
