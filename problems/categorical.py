"""Probabilities of several classes."""

import numpy as np

from grader import Data, Parameter, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Data, n: int) -> Data:
    return {"x": rng.choice(len(truth["p"]), n, p=truth["p"])}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    return tf.gather(tf.math.log(params["p"]), tf.cast(data["x"], tf.int32))


def add_one(mle: Data, data: Data) -> Data:
    n = len(data["x"])
    return {"p": (n * mle["p"] + 1) / (n + len(mle["p"]))}


problem = Problem(
    parameters={"p": Parameter("simplex", truth=(0.1, 0.5), start=[0.25] * 4)},
    columns={"x": "count"},
    sample=sample,
    log_density=log_density,
    n=1000,
    shapes=lambda data: {"p": (max(int(data["x"].max()) + 1, 2),)},
    mistakes={
        "counts_for_shares": lambda mle, data: {"p": mle["p"] * len(data["x"])},
        "sorted_by_count": lambda mle, data: {"p": np.sort(mle["p"])[::-1]},
        "add_one": add_one,
    },
)
