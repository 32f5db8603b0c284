"""Poisson counts with a share of extra zeros."""

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    return {"x": np.where(rng.uniform(size=n) < truth["zero"], 0, rng.poisson(truth["rate"], n))}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    x, zero, rate = data["x"], params["zero"], params["rate"]
    poisson = tf.math.log1p(-zero) + x * tf.math.log(rate) - rate - tf.math.lgamma(x + 1)
    return tf.where(x > 0, poisson, tf.math.log(zero + (1 - zero) * tf.exp(-rate)))


def every_zero_extra(data: Data) -> Point:
    positive = data["x"] > 0
    return {"zero": 1 - positive.mean(), "rate": data["x"].sum() / positive.sum()}


def moments(mle: Point, data: Data) -> Point:
    mean = data["x"].mean()
    rate = mean + data["x"].var() / mean - 1
    return {"zero": 1 - mean / rate, "rate": rate}


problem = Problem(
    parameters={
        "zero": Parameter("unit", truth=(0.2, 0.45), start=0.6),
        "rate": Parameter("positive", truth=(1.5, 3), start=1),
    },
    columns={"x": "count"},
    sample=sample,
    log_density=log_density,
    n=2000,
    starts=lambda data: [every_zero_extra(data)],
    mistakes={
        "every_zero_extra": lambda mle, data: every_zero_extra(data),
        "method_of_moments": moments,
        "complement": lambda mle, data: {"zero": 1 - mle["zero"]},
    },
)
