"""Several classes, whose log-odds against class 0 are linear in the predictors."""

import numpy as np

from grader import Data, Parameter, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Data, n: int) -> Data:
    W = truth["W"]
    X = rng.normal(size=(n, len(W) - 1))
    logits = np.column_stack([np.zeros(n), W[0] + X @ W[1:]])
    # With Gumbel noise added, each class is the largest with its softmax probability.
    return {"X": X, "y": np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    logits = tf.pad(params["eta"], [[0, 0], [1, 0]])
    chosen = tf.one_hot(tf.cast(data["y"], tf.int32), logits.shape[1], dtype=logits.dtype)
    return tf.reduce_sum(chosen * tf.nn.log_softmax(logits), axis=1)


def one_against_the_rest(params: Tensors, data: Tensors) -> Tensor:
    eta = params["eta"]
    chosen = tf.one_hot(tf.cast(data["y"], tf.int32) - 1, eta.shape[1], dtype=eta.dtype)
    return tf.reduce_sum(chosen * eta - tf.math.softplus(eta), axis=1)


def against_the_last(mle: Data, data: Data) -> Data:
    every_class = np.pad(mle["W"], [(0, 0), (1, 0)])
    return {"W": every_class[:, :-1] - every_class[:, -1:]}


def centred(mle: Data, data: Data) -> Data:
    return {"W": mle["W"] - mle["W"].sum(axis=1, keepdims=True) / (mle["W"].shape[1] + 1)}


problem = Problem(
    parameters={
        "W": Parameter(
            "real", truth=[[(0.3, 1), (-1, -0.3)], [(0.8, 2), (-1.5, -0.5)], [(-1.5, -0.5), (0.5, 1.5)]], start=0
        )
    },
    columns={"X": "real", "y": "count"},
    sample=sample,
    log_density=log_density,
    n=1000,
    linear="W",
    shapes=lambda data: {"W": (data["X"].shape[1] + 1, max(int(data["y"].max()), 1))},
    mistakes={
        "other_reference": against_the_last,
        "other_reference/none": centred,
        "intercepts_last": lambda mle, data: {"W": np.roll(mle["W"], -1, axis=0)},
    },
    wrong_models={"one_against_the_rest": one_against_the_rest},
)
