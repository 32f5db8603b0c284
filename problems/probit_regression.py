"""A binary outcome whose probability is the normal CDF of a line."""

import math

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    slopes = [truth[f"w{index}"] for index in range(1, len(truth))]
    x = np.linspace(-1, 1, n) if len(slopes) == 1 else rng.uniform(-1, 1, (n, len(slopes)))
    eta = truth["w0"] + (x.reshape(n, -1) * slopes).sum(axis=1)
    return {"x": x, "y": rng.normal(size=n) < eta}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    signed = (2 * data["y"] - 1) * params["eta"]
    return tf.math.log(0.5 * tf.math.erfc(-signed / math.sqrt(2)))


def squared_error(params: Tensors, data: Tensors) -> Tensor:
    return -tf.square(data["y"] - 0.5 * tf.math.erfc(-params["eta"] / math.sqrt(2)))


def logistic(params: Tensors, data: Tensors) -> Tensor:
    return -tf.math.softplus((1 - 2 * data["y"]) * params["eta"])


problem = Problem(
    parameters={
        "w0": Parameter("real", truth=(-1, 1), start=0.1),
        "w1": Parameter("real", truth=(1, 3), start=0.1),
    },
    columns={"x": "real", "y": "binary"},
    sample=sample,
    log_density=log_density,
    n=2000,
    linear="w",
    any_predictors=True,
    mistakes={"complement": lambda mle, data: {name: -value for name, value in mle.items()}},
    wrong_models={"least_squares": squared_error, "wrong_link": logistic},
)
