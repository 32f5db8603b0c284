"""Counts whose log-mean is linear in x."""

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    x = np.linspace(-1, 1, n)
    return {"x": x, "y": rng.poisson(np.exp(truth["w0"] + truth["w1"] * x))}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    y, eta = data["y"], params["eta"]
    return y * eta - tf.exp(eta) - tf.math.lgamma(y + 1)


problem = Problem(
    parameters={
        "w0": Parameter("real", truth=(0.4, 1.8), start=0.1),
        "w1": Parameter("real", truth=(0.4, 1.6), start=0.1),
    },
    columns={"x": "real", "y": "count"},
    sample=sample,
    log_density=log_density,
    n=2000,
    linear="w",
    starts=lambda data: [{"w0": np.log(data["y"].mean() + 1e-3)}],
    wrong_models={"least_squares": lambda params, data: -tf.square(data["y"] - tf.exp(params["eta"]))},
)
