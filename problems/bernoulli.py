"""Probability of success in independent trials."""

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    return {"x": rng.uniform(size=n) < truth["p"]}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    x, p = data["x"], params["p"]
    return x * tf.math.log(p) + (1 - x) * tf.math.log1p(-p)


problem = Problem(
    parameters={"p": Parameter("unit", truth=(0.55, 0.92), start=0.3)},
    columns={"x": "binary"},
    sample=sample,
    log_density=log_density,
    n=10_000,
    mistakes={"complement": lambda mle, data: {"p": 1 - mle["p"]}},
)
