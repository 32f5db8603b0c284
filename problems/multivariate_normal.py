"""Mean vector and covariance matrix of normal rows."""

import math

import numpy as np

from grader import Data, Parameter, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Data, n: int) -> Data:
    # Unlike rng.multivariate_normal, whose SVD may choose other signs, this draws the same on every machine.
    noise = rng.normal(size=(n, len(truth["mu"])))
    return {"X": truth["mu"] + noise @ np.linalg.cholesky(truth["cov"]).T}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    centred, cov = data["X"] - params["mu"], params["cov"]
    factor = tf.linalg.cholesky(cov)
    z = tf.linalg.triangular_solve(factor, tf.transpose(centred))
    log_determinant = 2 * tf.reduce_sum(tf.math.log(tf.linalg.diag_part(factor)))
    return -0.5 * (tf.reduce_sum(tf.square(z), axis=0) + log_determinant + cov.shape[0] * math.log(2 * math.pi))


def correlations(mle: Data, data: Data) -> Data:
    sd = np.sqrt(np.diag(mle["cov"]))
    return {"cov": mle["cov"] / np.outer(sd, sd)}


problem = Problem(
    parameters={
        "mu": Parameter("real", truth=[(1, 3), (-3, -1)], start=0),
        "cov": Parameter("covariance", truth=[[(1.5, 3), (0.4, 1)], [(0.4, 1), (1.5, 3)]], start=np.eye(2)),
    },
    columns={"X": "real"},
    sample=sample,
    log_density=log_density,
    n=1000,
    shapes=lambda data: {"mu": data["X"].shape[1:], "cov": data["X"].shape[1:] * 2},
    starts=lambda data: [{"mu": data["X"].mean(axis=0), "cov": np.cov(data["X"].T, bias=True)}],
    mistakes={
        "n_minus_1": lambda mle, data: {"cov": np.cov(data["X"].T)},
        "correlation_for_covariance": correlations,
        "not_centred": lambda mle, data: {"cov": data["X"].T @ data["X"] / len(data["X"])},
    },
)
