"""Upper end of a uniform sample that starts at 0."""

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    return {"x": rng.uniform(0, truth["theta"], n)}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    inside = tf.cast(data["x"] <= params["theta"], data["x"].dtype)
    return tf.math.log(inside / params["theta"])


def estimator(data: Data) -> Point:
    return {"theta": data["x"].max()}


problem = Problem(
    parameters={"theta": Parameter("positive", truth=(3, 12), start=20)},
    columns={"x": "nonnegative"},
    sample=sample,
    log_density=log_density,
    n=100,
    estimator=estimator,
    mistakes={
        "twice_the_mean": lambda mle, data: {"theta": 2 * data["x"].mean()},
        "unbiased_maximum": lambda mle, data: {"theta": mle["theta"] * (1 + 1 / len(data["x"]))},
    },
)
