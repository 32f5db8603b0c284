"""Rate of exponential waiting times."""

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    return {"x": rng.exponential(1 / truth["rate"], n)}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    return tf.math.log(params["rate"]) - params["rate"] * data["x"]


problem = Problem(
    parameters={"rate": Parameter("positive", truth=(1.5, 5), start=1)},
    columns={"x": "nonnegative"},
    sample=sample,
    log_density=log_density,
    n=10_000,
    starts=lambda data: [{"rate": 1 / data["x"].mean()}],
    mistakes={"scale_for_rate": lambda mle, data: {"rate": 1 / mle["rate"]}},
)
