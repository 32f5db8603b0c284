"""Rate of exponential lifetimes, some of them cut short by the end of observation."""

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    lifetime, watched = rng.exponential(1 / truth["rate"], n), rng.exponential(2 / truth["rate"], n)
    return {"x": np.minimum(lifetime, watched), "event": lifetime <= watched}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    return data["event"] * tf.math.log(params["rate"]) - params["rate"] * data["x"]


problem = Problem(
    parameters={"rate": Parameter("positive", truth=(1.5, 5), start=1)},
    columns={"x": "nonnegative", "event": "binary"},
    sample=sample,
    log_density=log_density,
    n=10_000,
    starts=lambda data: [{"rate": 1 / data["x"].mean()}],
    mistakes={
        "scale_for_rate": lambda mle, data: {"rate": 1 / mle["rate"]},
        "ignored_censoring": lambda mle, data: {"rate": 1 / data["x"].mean()},
        "dropped_censored": lambda mle, data: {"rate": 1 / data["x"][data["event"] == 1].mean()},
    },
)
