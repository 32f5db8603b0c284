"""Two lines that meet at the origin, with normal noise of known size."""

import math

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    x = np.linspace(-1, 1, n)
    return {"x": x, "y": np.where(x < 0, truth["left"], truth["right"]) * x + rng.normal(0, truth["sigma"], n)}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    mean = params["right"] * tf.nn.relu(data["x"]) - params["left"] * tf.nn.relu(-data["x"])
    z = (data["y"] - mean) / params["sigma"]
    return -0.5 * tf.square(z) - tf.math.log(params["sigma"]) - 0.5 * math.log(2 * math.pi)


def one_line(mle: Point, data: Data) -> Point:
    return dict.fromkeys(mle, data["x"] @ data["y"] / (data["x"] @ data["x"]))


def own_intercepts(mle: Point, data: Data) -> Point:
    slopes = {}
    for name, side in (("left", data["x"] < 0), ("right", data["x"] >= 0)):
        x = data["x"][side] - data["x"][side].mean()
        slopes[name] = x @ data["y"][side] / (x @ x)
    return slopes


problem = Problem(
    parameters={
        "left": Parameter("real", truth=(0.5, 2), start=0),
        "right": Parameter("real", truth=(2.8, 5), start=0),
    },
    columns={"x": "real", "y": "real"},
    sample=sample,
    log_density=log_density,
    n=1000,
    known={"sigma": 1.0},
    mistakes={
        "one_line": one_line,
        "own_intercepts": own_intercepts,
        "change_of_slope": lambda mle, data: {"right": mle["right"] - mle["left"]},
        "relu_sign": lambda mle, data: {"left": -mle["left"]},
    },
)
