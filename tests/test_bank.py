"""Every built-in problem gets these tests by existing. It needs only its SciPy counterpart below."""

import json
import os
import re

import numpy as np
import pytest
from scipy import optimize, special, stats
from support import ROOT, Course, question, recipes, refusal, run, setup_cell

import grader
from grader.model.elements import free_directions
from grader.portable.draws import as_arrays, draw, generator
from grader.runner.trusted.messages import MAX_IMAGES
from grader.solver.fits import solve
from grader.solver.likelihood import Likelihood

BANK = grader.problems()


def eta(p, x, prefix="w"):
    slopes = [value for name, value in p.items() if re.fullmatch(rf"{prefix}[1-9]", name)]
    return p[f"{prefix}0"] + x.reshape(len(x), -1) @ slopes


SCIPY = {
    "normal": lambda p, x: stats.norm.logpdf(x, p["mu"], p["sigma"]),
    "normal_mean": lambda p, x: stats.norm.logpdf(x, p["mu"], 5),
    "bernoulli": lambda p, x: stats.bernoulli.logpmf(x, p["p"]),
    "poisson": lambda p, x: stats.poisson.logpmf(x, p["rate"]),
    "exponential": lambda p, x: stats.expon.logpdf(x, scale=1 / p["rate"]),
    "gamma": lambda p, x: stats.gamma.logpdf(x, p["shape"], scale=1 / p["rate"]),
    "beta": lambda p, x: stats.beta.logpdf(x, p["a"], p["b"]),
    "weibull": lambda p, x: stats.weibull_min.logpdf(x, p["shape"], scale=p["scale"]),
    "negative_binomial": lambda p, x: stats.nbinom.logpmf(x, p["size"], p["size"] / (p["size"] + p["mu"])),
    "censored_exponential": lambda p, x, event: np.where(
        event, stats.expon.logpdf(x, scale=1 / p["rate"]), stats.expon.logsf(x, scale=1 / p["rate"])
    ),
    "normal_mixture": lambda p, x: np.log(
        p["weight"] * stats.norm.pdf(x, p["mu1"], p["sigma"])
        + (1 - p["weight"]) * stats.norm.pdf(x, p["mu2"], p["sigma"])
    ),
    "linear_regression": lambda p, x, y: stats.norm.logpdf(y, eta(p, x, "beta"), 1),
    "multiple_regression": lambda p, X, y: stats.norm.logpdf(y, eta(p, X, "beta"), p["sigma"]),
    "logistic_regression": lambda p, x, y: stats.bernoulli.logpmf(y, special.expit(eta(p, x))),
    "probit_regression": lambda p, x, y: stats.bernoulli.logpmf(y, stats.norm.cdf(eta(p, x))),
    "poisson_regression": lambda p, x, y: stats.poisson.logpmf(y, np.exp(eta(p, x))),
    "uniform": lambda p, x: stats.uniform.logpdf(x, 0, p["theta"]),
    "laplace": lambda p, x: stats.laplace.logpdf(x, p["loc"], p["scale"]),
    "cauchy": lambda p, x: stats.cauchy.logpdf(x, p["loc"], p["scale"]),
    "categorical": lambda p, x: stats.multinomial.logpmf(np.eye(4)[x.astype(int)], 1, p["p"]),
    "multivariate_normal": lambda p, X: stats.multivariate_normal.logpdf(X, p["mu"], p["cov"]),
    "softmax_regression": lambda p, X, y: special.log_softmax(np.c_[0 * y, p["W"][0] + X @ p["W"][1:]], axis=1)[
        np.arange(len(y)), y.astype(int)
    ],
    "ar1": lambda p, x: np.r_[
        stats.norm.logpdf(x[0], p["mu"], p["sigma"] / np.sqrt(1 - p["phi"] ** 2)),
        stats.norm.logpdf(x[1:], p["mu"] + p["phi"] * (x[:-1] - p["mu"]), p["sigma"]),
    ],
    "zero_inflated_poisson": lambda p, x: np.log(
        p["zero"] * (x == 0) + (1 - p["zero"]) * stats.poisson.pmf(x, p["rate"])
    ),
    "fourier_regression": lambda p, t, y: stats.norm.logpdf(y, sum(p[f"beta{k}"] * np.cos(k * t) for k in range(5)), 1),
    "piecewise_linear": lambda p, x, y: stats.norm.logpdf(y, np.where(x < 0, p["left"], p["right"]) * x, 1),
}
SMOOTH = [name for name, problem in BANK.items() if not problem.estimator]
WITH_RECIPE = [name for name in SMOOTH if not BANK[name].constraints]


def loglik(name, point, data):
    return SCIPY[name](as_arrays(point), **data).sum()


every_problem = pytest.mark.parametrize("name", BANK)


def drawn(name, seed, n=400):
    problem = BANK[name]
    return draw(problem.sample, generator(seed), problem.outline().truth, problem.known, n, problem.constraints)


@every_problem
def test_density_agrees_with_scipy(name):
    truth, data = drawn(name, 0)
    for point in (truth, BANK[name].outline().start):
        ours = Likelihood(BANK[name], [data], BANK[name].known).at(point)[0]
        assert ours == pytest.approx(loglik(name, point, data), rel=1e-11)


@every_problem
def test_sampler_agrees_with_density(name):
    """If it does, twice the gain in log-likelihood from the truth to the estimate is chi-squared."""
    draws = [drawn(name, seed) for seed in range(60)]
    fits = solve(BANK[name], [data for _, data in draws], BANK[name].known)
    gains = [2 * (fit.loglik - loglik(name, truth, data)) for fit, (truth, data) in zip(fits, draws, strict=True)]
    degrees = 2 if name == "uniform" else BANK[name].dimension  # at an edge, the gain is exponential
    assert stats.kstest(gains, stats.chi2(degrees).cdf).pvalue > 0.001


@pytest.mark.parametrize("name", SMOOTH)
@pytest.mark.parametrize("seed", range(2))
def test_solver_agrees_with_an_independent_optimiser(name, seed):
    truth, data = drawn(name, seed)
    (fit,) = solve(BANK[name], [data], BANK[name].known)

    origin, free = np.array(list(truth.values())), free_directions(truth, BANK[name].constraints)

    def loss(shift):
        return -loglik(name, dict(zip(truth, origin + free @ shift, strict=True)), data)

    def gradient(values, h=5e-4):
        steps = np.eye(len(values)) * h
        return np.array(
            [8 * (loss(values + s) - loss(values - s)) - loss(values + 2 * s) + loss(values - 2 * s) for s in steps]
        ) / (12 * h)

    rough = optimize.minimize(loss, np.zeros(free.shape[1]), method="Nelder-Mead").x
    theirs = optimize.root(gradient, rough, tol=1e-13).x
    assert list(fit.estimate.values()) == pytest.approx(origin + free @ theirs, abs=1e-8)
    hessian = np.array([gradient(theirs + s) - gradient(theirs - s) for s in np.eye(len(theirs)) * 1e-4]) / 2e-4
    assert list(fit.se.values()) == pytest.approx(np.sqrt(np.diag(free @ np.linalg.inv(hessian) @ free.T)), rel=1e-4)


@pytest.mark.skipif(not os.environ.get("SWEEPS"), reason="a long sweep; set SWEEPS=1")
@every_problem
def test_the_solution_earns_full_marks_over_200_seeds(name, tmp_path):
    """The solution's own loop, at the sheet's rate and steps. Each student is one seed."""
    course = Course(tmp_path / "exam", question("q", name, "n = 300"), 200)
    for student in course.ids:
        solution = json.loads((course / f"solutions/SOLUTION-{student}.ipynb").read_text())
        # Drawing 200 plots would take most of the time; other tests run the solutions whole.
        solution["cells"] = [cell for cell in solution["cells"] if "pyplot" not in cell["source"]]
        course.hand_in(f"{student}.ipynb", solution)
    assert {student["total"] for student in course.grade().values()} == {10}


@pytest.mark.parametrize("language", ["en", "ko"])
def test_the_whole_bank_renders_and_its_solutions_run(tmp_path, language):
    toml = f'language = "{language}"\n' + "".join(
        question(name, name, 'method = "gradient"' if name in SMOOTH else 'method = "computed"') for name in BANK
    )
    course = Course(tmp_path / "exam", toml, 1, generate=False)
    course.generate("--format", "ipynb,html,pdf")
    for page in ("sheets/s001.html", "solutions/SOLUTION-s001.html"):
        assert not re.search(r"\$|\\[a-z]{2}", (course / page).read_text())
    student = course.grade(course / "solutions/SOLUTION-s001.ipynb")["s001"]
    assert (student["total"], student["flags"]) == (10 * len(BANK), [])
    assert 'class="failure"' not in course.feedback("s001")
    plots = sum(not BANK[name].outline().shapes for name in SMOOTH)
    assert course.feedback("s001").count("<img") == min(plots, MAX_IMAGES)
    if language == "en":
        assert len(recipes(course.sheet("s001"))) == len(WITH_RECIPE)


def test_every_mistake_has_a_hint_in_every_language():
    from grader import kinds
    from grader.wording import Wording

    names = {name for problem in BANK.values() for name in problem.outline().mistakes}
    names |= {name for kind in kinds.names() for name in kinds.named(kind).mistakes}
    english, korean = Wording("en").messages["hints"], Wording("ko").messages["hints"]
    assert [name for name in names if english[name] == korean[name]] == []


def test_problems_lists_the_bank():
    lines = run("problems").out.splitlines()
    assert [line.split()[0] for line in lines] == sorted(SCIPY)


@pytest.fixture
def own(tmp_path):
    """An exam with the problem from the manual."""
    manual = (ROOT / "docs/problems.md").read_text()
    course = Course(tmp_path / "exam", question("q1", "lognormal"), 2, generate=False)
    for name, content in re.findall(r"^`(\S+/\S+)`:\n\n```\w*\n(.*?)^```", manual, re.MULTILINE | re.DOTALL):
        course.write(name, content)
    course.source = (course / "problems/lognormal.py").read_text()
    return course


def test_the_manuals_problem_works_with_every_kind(own):
    kinds = ['ask = "loss"', 'ask = "inference"', 'ask = "steps"\nsteps = 3\nrate = 0.1']
    kinds += ['ask = "likelihood"\nat = { mu = 1, sigma = 1 }', ""]
    own.write("exam.toml", "".join(question(f"q{number}", "lognormal", kind) for number, kind in enumerate(kinds)))
    own.generate()
    own.hand_in("a.ipynb", (own / "solutions/SOLUTION-s001.ipynb").read_bytes())
    own.submit("s002", 'x = exam.data("q4")\nexam.answer("q4", mu=x.mean(), sigma=x.std())')
    grades = own.grade()
    assert grades["s001"]["total"] == 50
    assert grades["s002"]["questions"]["q4"]["reason"] == "forgot_log"
    assert "Take logarithms first" in own.feedback("s002")
    assert "lognormal" in run("problems", own.path).out
    own.generate("--shared")
    assert "rng.lognormal" in setup_cell(own.sheet("exam"))["source"]


@pytest.mark.parametrize(
    ("old", "new", "words", "at"),
    [
        ("def sample(rng, truth, n):", "def sample(rng, truth, n)", "SyntaxError", "def sample"),
        ("rng.lognormal(", "rng.lognorml(", "AttributeError", "rng.lognorml"),
        ('params["mu"]', 'params["m"]', "KeyError", 'params["m"]'),
        ('"positive", truth', '"postive", truth', "Did you mean 'positive'", "postive"),
        ('{"x": rng', '{"y": rng', "must return a dict", "def sample"),
        ("    return -0.5 *", "    return 1.0\n    -0.5 *", "one value per observation", "def log_density"),
        (' - params["mu"]', "", "no gradient in 'mu'", "def log_density"),
    ],
)
def test_a_mistake_in_a_problem_file_is_reported_with_its_line(own, old, new, words, at):
    assert old in own.source
    source = own.source.replace(old, new, 1)
    own.write("problems/lognormal.py", source)
    line = next(number for number, text in enumerate(source.splitlines(), 1) if at in text)
    message = refusal("generate", own.path)
    assert f"lognormal.py, line {line}:" in message
    assert words in message


def test_a_corrected_density_rebuilds_the_keys_but_a_new_sampler_is_refused(own):
    wrong = own.source.replace(' - params["mu"]', ' - params["mu"] - 1', 1)
    own.write("problems/lognormal.py", wrong)
    assert "disagrees with sample" in refusal("generate", own.path)
    own.write("problems/lognormal.py", own.source)
    own.generate()
    own.write("problems/lognormal.py", wrong)
    assert "disagrees with sample" in own.generate().out
    own.submit("s001", 'import numpy as np\nz = np.log(exam.data("q1"))\nexam.answer("q1", mu=z.mean(), sigma=z.std())')
    assert own.grade()["s001"]["total"] == 5
    assert "q1: its keys may be wrong" in own.said
    own.write("problems/lognormal.py", own.source)
    assert own.grade()["s001"]["total"] == 10
    assert "may be wrong" not in own.said
    own.write("problems/lognormal.py", own.source.replace("rng.lognormal(", "2 * rng.lognormal("))
    assert "the sampler changed" in refusal("generate", own.path)
