"""Rate of a Poisson count."""

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    return {"x": rng.poisson(truth["rate"], n)}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    x, rate = data["x"], params["rate"]
    return x * tf.math.log(rate) - rate - tf.math.lgamma(x + 1)


problem = Problem(
    parameters={"rate": Parameter("positive", truth=(2, 9), start=1)},
    columns={"x": "count"},
    sample=sample,
    log_density=log_density,
    n=5000,
    mistakes={"scale_for_rate": lambda mle, data: {"rate": 1 / mle["rate"]}},
)
