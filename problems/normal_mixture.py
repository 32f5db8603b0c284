"""Two normal components with one common standard deviation."""

import math

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    first = rng.uniform(size=n) < truth["weight"]
    return {"x": rng.normal(np.where(first, truth["mu1"], truth["mu2"]), truth["sigma"])}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    x, weight, sigma = data["x"], params["weight"], params["sigma"]
    first = tf.math.log(weight) - 0.5 * tf.square((x - params["mu1"]) / sigma)
    second = tf.math.log1p(-weight) - 0.5 * tf.square((x - params["mu2"]) / sigma)
    return first + tf.math.softplus(second - first) - tf.math.log(sigma) - 0.5 * math.log(2 * math.pi)


def splits(data: Data) -> list[Point]:
    """The likelihood has local peaks, so start from several cuts through the sorted sample."""
    x = np.sort(data["x"])
    starts = []
    for share in (0.5, 0.2, 0.8, 0.02, 0.98, 0.0, 1.0):
        low, high = np.split(x, [min(max(round(share * len(x)), 1), len(x) - 1)])
        spread = np.sqrt((len(low) * low.var() + len(high) * high.var()) / len(x))
        starts.append({"weight": len(low) / len(x), "mu1": low.mean(), "mu2": high.mean(), "sigma": spread})
    return starts


problem = Problem(
    parameters={
        "weight": Parameter("unit", truth=(0.3, 0.7), start=0.5),
        "mu1": Parameter("real", truth=(-3.5, -2), start=-1.5),
        "mu2": Parameter("real", truth=(2, 3.5), start=1.5),
        "sigma": Parameter("positive", truth=(0.7, 1.2), start=1.5),
    },
    columns={"x": "real"},
    sample=sample,
    log_density=log_density,
    n=2000,
    starts=splits,
    labellings=lambda mle: [mle | {"weight": 1 - mle["weight"], "mu1": mle["mu2"], "mu2": mle["mu1"]}],
    mistakes={
        "variance_for_sd": lambda mle, data: {"sigma": mle["sigma"] ** 2},
        "complement": lambda mle, data: {"weight": 1 - mle["weight"]},
    },
)
