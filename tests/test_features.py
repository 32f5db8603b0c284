"""Arrays, dependent data, corners and penalties against other libraries; and the proof against an author's slips."""

import json

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from support import ROOT, run

import grader
from grader.errors import GraderError
from grader.model.bank import Bank
from grader.portable.draws import draw, generator
from grader.solver.fits import solve
from grader.solver.proof import prove

BANK = grader.problems()


@pytest.fixture
def fit(tmp_path):
    def fitted(problem, *options, **columns):
        path = tmp_path / "data.csv"
        np.savetxt(path, np.column_stack([*columns.values()]), "%.17g", ",", header=",".join(columns), comments="")
        return json.loads(run("fit", problem, path, "--json", *options).out)

    return fitted


def drawn(name, n=400):
    problem = BANK[name]
    return draw(problem.sample, generator(0), problem.outline().truth, problem.known, n, problem.constraints)[1]


def flat(values):
    return np.concatenate([np.ravel(value) for value in values.values()])


@pytest.mark.parametrize("name", ["uniform", "laplace", "cauchy"])
def test_the_niles_flow_agrees_with_scipy(fit, name):
    x = sm.datasets.nile.load().data["volume"].to_numpy()
    theirs = stats.uniform.fit(x, floc=0) if name == "uniform" else getattr(stats, name).fit(x)
    ours = fit(name, x=x)
    assert flat(ours["estimate"]) == pytest.approx(theirs[1:] if name == "uniform" else theirs, rel=1e-5)
    assert ours["loglik"] == pytest.approx(getattr(stats, name).logpdf(x, *theirs).sum())
    assert ours["optima"] == ({"loc": pytest.approx(np.sort(x)[49:51])} if name == "laplace" else {})


def test_a_mean_vector_and_covariance_of_the_irises(fit):
    X = load_iris().data
    ours = fit("multivariate_normal", **dict(zip("abcd", X.T, strict=True)))
    mean, cov = stats.multivariate_normal.fit(X)
    assert np.array(ours["estimate"]["cov"]) == pytest.approx(cov)
    assert np.array(ours["se"]["cov"]) == pytest.approx(np.sqrt((cov**2 + np.outer(*[np.diag(cov)] * 2)) / 150))
    assert ours["loglik"] == pytest.approx(stats.multivariate_normal.logpdf(X, mean, cov).sum())


def test_party_identification_as_classes_and_as_a_regression(fit):
    votes = sm.datasets.anes96.load().data
    p = np.bincount(votes["PID"].astype(int)) / len(votes)
    ours = fit("categorical", x=votes["PID"])
    assert ours["estimate"]["p"] == pytest.approx(p)
    assert ours["se"]["p"] == pytest.approx(np.sqrt(p * (1 - p) / len(votes)))
    theirs = sm.MNLogit(votes["PID"], sm.add_constant(votes[["age", "educ"]])).fit(disp=0)
    ours = fit("softmax_regression", y=votes["PID"], age=votes["age"], educ=votes["educ"])
    assert np.array(ours["estimate"]["W"]) == pytest.approx(theirs.params.to_numpy(), abs=1e-7)
    assert np.array(ours["se"]["W"]) == pytest.approx(theirs.bse.to_numpy(), rel=1e-5)


def test_ar1_has_the_exact_likelihood(fit):
    x = drawn("ar1")["x"]
    ours, model = fit("ar1", x=x), sm.tsa.ARIMA(x, order=(1, 0, 0))
    mu, phi, sigma = ours["estimate"].values()
    assert [mu, phi, sigma**2] == pytest.approx(model.fit().params, abs=1e-3)
    assert ours["loglik"] == pytest.approx(model.loglike(np.array([mu, phi, sigma**2])))


def test_extra_zeros(fit):
    x = drawn("zero_inflated_poisson")["x"]
    theirs = sm.ZeroInflatedPoisson(x, np.ones(len(x))).fit(disp=0, gtol=1e-9)
    ours = fit("zero_inflated_poisson", x=x)
    assert flat(ours["estimate"]) == pytest.approx([stats.logistic.cdf(theirs.params[0]), np.exp(theirs.params[1])])


def test_cosines_and_two_slopes_are_least_squares(fit):
    t, y = drawn("fourier_regression").values()
    ours = fit("fourier_regression", "--predictors", "2", t=t, y=y)
    assert flat(ours["estimate"]) == pytest.approx(sm.OLS(y, np.cos(np.outer(t, range(3)))).fit().params)
    x, y = drawn("piecewise_linear").values()
    theirs = sm.OLS(y, np.column_stack([np.minimum(x, 0), np.maximum(x, 0)])).fit()
    assert flat(fit("piecewise_linear", x=x, y=y)["estimate"]) == pytest.approx(theirs.params)


def test_penalties_and_priors(fit):
    x, y = drawn("logistic_regression").values()
    theirs = LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-12).fit(x[:, None], y)
    ours = fit("logistic_regression", "--l2", "2", x=x, y=y)
    assert flat(ours["estimate"]) == pytest.approx([*theirs.intercept_, *theirs.coef_[0]])
    data = drawn("categorical", 20)
    (smoothed,) = solve(BANK["categorical"].penalised(prior={"p": {"dirichlet": [2] * 4}}), [data], {})
    assert flat(smoothed.estimate) == pytest.approx((np.bincount(data["x"].astype(int), minlength=4) + 1) / 24)


@pytest.mark.parametrize("name", BANK)
def test_the_bank_passes_the_proof(name):
    problem = BANK[name]
    prove(problem, problem.outline().truth, problem.known, problem.n, exact=True)


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("normal", "- tf.math.log(", "- 2 * tf.math.log(", "disagrees with sample"),
        ("exponential", '1 / truth["rate"]', 'truth["rate"]', "disagrees with sample"),
        ("exponential", "tf.math.log(", "np.log(", "line 13: log_density hands a tensor to NumPy"),
        ("exponential", '{"rate": Parameter', '{"lambda": Parameter', "is a Python keyword"),
        ("poisson", " - tf.math.lgamma(x + 1)", "", "every constant"),
        ("laplace", "    estimator=estimator,\n", "", "estimator"),
        ("uniform", "    estimator=estimator,\n", "", "estimator"),
        ("laplace", 'float(np.median(data["x"]))', 'data["x"].mean()', "does not maximise"),
        ("ar1", "tf.concat([first, rest], axis=0)", "rest", "first observations need terms"),
        ("ar1", "    dependent=True,\n", "", "dependent=True"),
    ],
)
def test_an_authors_slip_is_refused_with_its_line(tmp_path, name, old, new, words):
    source = (ROOT / f"problems/{name}.py").read_text()
    assert old in source
    (tmp_path / "problems").mkdir()
    (tmp_path / "problems/own.py").write_text(source.replace(old, new, 1))
    bank = Bank(tmp_path)
    with pytest.raises(GraderError, match=r"own\.py, line \d+") as refused, bank.blaming("own"):
        problem = bank.load("own")
        prove(problem, problem.outline().truth, problem.known, problem.n, exact=True)
    assert words in str(refused.value)
