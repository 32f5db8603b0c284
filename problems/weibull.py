"""Shape and scale of Weibull lifetimes."""

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    return {"x": truth["scale"] * rng.weibull(truth["shape"], n)}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    shape, log_ratio = params["shape"], tf.math.log(data["x"] / params["scale"])
    return tf.math.log(shape / params["scale"]) + (shape - 1) * log_ratio - tf.exp(shape * log_ratio)


problem = Problem(
    parameters={
        "shape": Parameter("positive", truth=(1.3, 3), start=1),
        "scale": Parameter("positive", truth=(2, 4), start=1.5),
    },
    columns={"x": "positive"},
    sample=sample,
    log_density=log_density,
    n=5000,
    starts=lambda data: [{"shape": 1 / np.log(data["x"]).std(), "scale": data["x"].mean()}],
    mistakes={"scale_for_rate": lambda mle, data: {"scale": 1 / mle["scale"]}},
)
