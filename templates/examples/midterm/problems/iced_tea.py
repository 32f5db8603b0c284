"""A straight line through a few days of sales, at temperatures from 20 to 30."""

import math

import numpy as np

from grader import Parameter, Problem, tf


def sample(rng, truth, n):
    x = np.round(np.linspace(20, 30, n), 1)
    sales = truth["beta0"] + truth["beta1"] * x + rng.normal(0, truth["sigma"], n)
    return {"x": x, "y": np.round(sales, 1)}


def log_density(params, data):
    z = (data["y"] - params["eta"]) / params["sigma"]
    return -0.5 * z**2 - tf.math.log(params["sigma"]) - 0.5 * math.log(2 * math.pi)


problem = Problem(
    parameters={
        "beta0": Parameter("real", truth=(-35, -15), start=0),
        "beta1": Parameter("real", truth=(2, 4), start=0),
    },
    columns={"x": "real", "y": "real"},
    sample=sample,
    log_density=log_density,
    n=10,
    known={"sigma": 1.0},
    linear="beta",  # params["eta"] is then beta0 + beta1 * x
)
