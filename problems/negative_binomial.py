"""Size and mean of overdispersed counts."""

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    return {"x": rng.negative_binomial(truth["size"], truth["size"] / (truth["size"] + truth["mu"]), n)}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    x, size, mu = data["x"], params["size"], params["mu"]
    ways = tf.math.lgamma(x + size) - tf.math.lgamma(size) - tf.math.lgamma(x + 1)
    return ways - size * tf.math.log1p(mu / size) + x * tf.math.log(mu / (size + mu))


problem = Problem(
    parameters={
        "size": Parameter("positive", truth=(1.2, 3), start=1),
        "mu": Parameter("positive", truth=(3, 7), start=2),
    },
    columns={"x": "count"},
    sample=sample,
    log_density=log_density,
    n=5000,
    starts=lambda data: [{"mu": data["x"].mean()}],
    mistakes={
        "method_of_moments": lambda mle, data: {"size": mle["mu"] ** 2 / (data["x"].var() - mle["mu"])},
        "dispersion_for_size": lambda mle, data: {"size": 1 / mle["size"]},
    },
)
