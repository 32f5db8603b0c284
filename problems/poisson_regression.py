"""Counts whose log-mean is linear in x."""

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    slopes = [truth[f"w{index}"] for index in range(1, len(truth))]
    x = np.linspace(-1, 1, n) if len(slopes) == 1 else rng.uniform(-1, 1, (n, len(slopes)))
    eta = truth["w0"] + (x.reshape(n, -1) * slopes).sum(axis=1)
    return {"x": x, "y": rng.poisson(np.exp(eta))}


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
    any_predictors=True,
    starts=lambda data: [{"w0": np.log(data["y"].mean() + 1e-3)}],
    wrong_models={"least_squares": lambda params, data: -tf.square(data["y"] - tf.exp(params["eta"]))},
)
