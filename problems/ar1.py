"""A stationary first-order autoregression, by its exact likelihood."""

import math

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    deviations = rng.normal(0, truth["sigma"], n)
    deviations[0] /= math.sqrt(1 - truth["phi"] ** 2)
    for t in range(1, n):
        deviations[t] += truth["phi"] * deviations[t - 1]
    return {"x": truth["mu"] + deviations}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    phi, sigma, deviations = params["phi"], params["sigma"], data["x"] - params["mu"]
    first = 0.5 * tf.math.log1p(-(phi**2)) - 0.5 * (1 - phi**2) * tf.square(deviations[:1] / sigma)
    rest = -0.5 * tf.square((deviations[1:] - phi * deviations[:-1]) / sigma)
    return tf.concat([first, rest], axis=0) - tf.math.log(sigma) - 0.5 * math.log(2 * math.pi)


def given_the_first(mle: Point, data: Data) -> Point:
    before, after = data["x"][:-1], data["x"][1:]
    phi = np.mean((before - before.mean()) * after) / before.var()
    noise = after - phi * before
    return {"mu": noise.mean() / (1 - phi), "phi": phi, "sigma": noise.std()}


problem = Problem(
    parameters={
        "mu": Parameter("real", truth=(1.5, 4), start=0.5),
        "phi": Parameter((-1, 1), truth=(0.3, 0.75), start=0),
        "sigma": Parameter("positive", truth=(1.2, 2.2), start=3),
    },
    columns={"x": "real"},
    sample=sample,
    log_density=log_density,
    n=300,
    dependent=True,
    starts=lambda data: [{"mu": data["x"].mean(), "sigma": data["x"].std()}],
    mistakes={
        "conditional_likelihood": given_the_first,
        "intercept_for_mean": lambda mle, data: {"mu": mle["mu"] * (1 - mle["phi"])},
        "marginal_sd": lambda mle, data: {"sigma": data["x"].std()},
        "variance_for_sd": lambda mle, data: {"sigma": mle["sigma"] ** 2},
    },
)
