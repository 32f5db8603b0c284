"""The keys of the final. A key function names the arguments that it wants: data, estimate, known and fit."""

import numpy as np
from scipy import stats


def wait(estimate, known):
    shape, rate = estimate["shape"], estimate["rate"]
    return {"mean": shape / rate, "hang_up": stats.gamma.sf(known["patience"], shape, scale=1 / rate)}


def wait_with_scale(estimate, known):
    """A mistake: it takes the rate for the scale."""
    shape, rate = estimate["shape"], estimate["rate"]
    return {"mean": shape * rate, "hang_up": stats.gamma.sf(known["patience"], shape, scale=rate)}


def covariance_and_zeros(data, estimate, fit):
    size, mu = estimate["size"], estimate["mu"]
    expected_zeros = len(data["x"]) * (size / (size + mu)) ** size
    # With every parameter fixed, `fit` describes that point. So this too follows from the student's own estimate.
    cov = np.linalg.inv(fit(fixed=estimate).information)
    return {"cov": cov, "too_few": expected_zeros < np.sum(data["x"] == 0)}


def poisson_score(x, rate):
    return np.sum(x) / rate - len(x)


def counts_and_rate(rng):
    return {"x": rng.poisson(4, size=rng.randint(5, 12)).astype(float), "rate": round(rng.uniform(1, 8), 2)}


def planning(known):
    information = 1 / (known["p"] * (1 - known["p"]))
    return {"information": information, "size": 1 / (information * known["margin"] ** 2)}
