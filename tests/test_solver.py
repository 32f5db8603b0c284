"""Fits with fixed parameters and with known values that differ between datasets."""

from itertools import combinations

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import grader
from grader.errors import GraderError
from grader.solver.descent import Descent
from grader.solver.fits import solve
from grader.solver.likelihood import Likelihood

BANK = grader.problems()


def logistic_sample(seed):
    rng = np.random.RandomState(seed)
    X = rng.normal(1, 1, (300, 2))
    return {"x": X, "y": 1.0 * (rng.logistic(size=300) < X @ [1, -0.5])}


@pytest.mark.parametrize("held", [list(held) for size in (0, 1, 2) for held in combinations(range(3), size)])
def test_fixed_coefficients_act_as_an_offset(held):
    datasets, values = [logistic_sample(0), logistic_sample(1)], np.array([[0.2, 0.7, -0.3], [0, 1.2, 0]])
    fixed = [{f"w{index}": row[index] for index in held} for row in values]
    fits = solve(BANK["logistic_regression"].with_predictors(2), datasets, {}, fixed=fixed)
    moving = [index for index in range(3) if index not in held]
    for fit, data, row in zip(fits, datasets, values, strict=True):
        X = sm.add_constant(data["x"])
        theirs = sm.GLM(data["y"], X[:, moving], sm.families.Binomial(), offset=X[:, held] @ row[held]).fit(tol=1e-13)
        row[moving], cov = theirs.params, np.zeros((3, 3))
        cov[np.ix_(moving, moving)] = theirs.cov_params()
        assert list(fit.estimate.values()) == pytest.approx(row, abs=1e-7)
        assert np.array(fit.cov) == pytest.approx(cov, rel=1e-4)
        assert list(fit.se.values()) == pytest.approx(np.sqrt(np.diag(cov)), rel=1e-4)
        assert fit.loglik == pytest.approx(theirs.llf)


def test_some_or_all_parameters_fixed():
    x = np.random.RandomState(0).gamma(2, size=50)
    (fit,) = solve(BANK["gamma"], [{"x": x}], {}, fixed={"shape": 1})
    assert fit.estimate == pytest.approx({"shape": 1, "rate": 1 / x.mean()})
    (fit,) = solve(BANK["gamma"], [{"x": x}], {}, fixed={"rate": 2, "shape": 3})
    assert (list(fit.estimate.values()), list(fit.se.values())) == ([3, 2], [0, 0])
    assert fit.loglik == pytest.approx(stats.gamma.logpdf(x, 3, scale=0.5).sum())
    data = {"X": x[:, None], "y": x[::-1]}
    (fit,) = solve(BANK["multiple_regression"].with_predictors(1), [data], {}, fixed={"beta0": 1, "beta1": 2})
    assert fit.estimate["sigma"] == pytest.approx(np.sqrt(np.mean((x[::-1] - 1 - 2 * x) ** 2)))
    with pytest.raises(GraderError, match="Did you mean 'shape'"):
        solve(BANK["gamma"], [{"x": x}], {}, fixed={"shap": 1})


def test_each_dataset_has_its_own_known_values():
    x, sigmas = np.random.RandomState(0).normal(3, 1, (3, 25)), np.array([1.0, 2.0, 5.0])
    datasets, known = [{"x": row} for row in x], [{"sigma": sigma} for sigma in sigmas]
    assert [fit.se["mu"] for fit in solve(BANK["normal_mean"], datasets, known)] == pytest.approx(sigmas / 5)
    likelihood, mu = Likelihood(BANK["normal_mean"], datasets, known), np.array([[1.0], [2.0], [3.0]])
    loglik, gradient, hessian = likelihood.derivatives(mu)
    assert loglik == pytest.approx(stats.norm.logpdf(x, mu, sigmas[:, None]).sum(axis=1))
    assert likelihood.at([{"mu": value} for value in mu[:, 0]]) == pytest.approx(loglik)
    assert gradient[:, 0] == pytest.approx((x - mu).sum(axis=1) / sigmas**2)
    assert hessian[:, 0, 0] == pytest.approx(-25 / sigmas**2)
    assert Descent(likelihood, "float64").advance(mu, 0.5, 1) == pytest.approx(mu + 0.5 * gradient / 25)


def test_derivatives_of_a_regression():
    data, theta = logistic_sample(0), np.array([0.1, 0.2, 0.3])
    ours = Likelihood(BANK["logistic_regression"].with_predictors(2), [data], {}).derivatives(theta[None])
    model = sm.Logit(data["y"], sm.add_constant(data["x"]))
    for found, expected in zip(ours, (model.loglike, model.score, model.hessian), strict=True):
        assert found[0] == pytest.approx(expected(theta))
