import json
import sys

import numpy as np
import openpyxl
import pytest
import statsmodels.api as sm
from support import Course, question, refusal, run

import grader


def table(tmp_path, **columns):
    path = tmp_path / "data.csv"
    np.savetxt(path, np.column_stack(list(columns.values())), "%.17g", ",", header=",".join(columns), comments="")
    return path


def fit(problem, path, *options):
    return json.loads(run("fit", problem, path, "--json", *options).out)


@pytest.fixture(scope="module")
def course_draw():
    """The course's own draw. NumPy behaviour cannot be switched off again, so it gets a process of its own."""
    import subprocess

    script = (
        "import tensorflow as tf, tensorflow.experimental.numpy as tnp\n"
        "tnp.experimental_enable_numpy_behavior()\ntf.random.set_seed(43052)\n"
        "print(tnp.random.randn(10000).numpy().tolist())"
    )
    return np.array(json.loads(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout))


def test_the_courses_normal_sample(tmp_path, course_draw):
    x = course_draw * 2 + 3
    assert x[:2] == pytest.approx([4.12539849, 5.46696729], abs=5e-9)
    expected = {"mu": 3.0164017983, "sigma": 1.9870583254}
    assert fit("normal", table(tmp_path, x=x))["estimate"] == pytest.approx(expected, abs=5e-11)


def test_the_courses_regression_minimises_the_squared_error(tmp_path, course_draw):
    x = np.arange(1, 10001) / 10000
    y = 0.5 + 2 * x + course_draw
    estimate = fit("linear_regression", table(tmp_path, x=x, y=y))["estimate"]
    assert estimate == pytest.approx({"beta0": 0.531668, "beta1": 1.953071}, abs=5e-7)
    assert list(estimate.values()) == pytest.approx(np.polyfit(x, y, 1)[::-1], abs=1e-10)


def test_the_courses_small_examples(tmp_path):
    assert fit("normal_mean", table(tmp_path, x=[64, 64.5, 65, 65.5, 66]))["estimate"]["mu"] == pytest.approx(65)
    asked = [
        question(f"at{p}", "bernoulli", f'data = "s.csv"\nask = "likelihood"\nlog = false\nat = {{ p = 0.{p} }}')
        for p in (1, 2)
    ]
    course = Course(
        tmp_path / "exam", "".join(asked) + question("mle", "bernoulli", 'data = "s.csv"'), 1, generate=False
    )
    course.write("s.csv", "x\n0\n1\n0\n1\n")
    course.generate()
    grades = course.answer_all({"s001": {"at1": {"value": 0.0081}, "at2": {"value": 0.0256}, "mle": {"p": 0.5}}})
    references = [next(iter(marked["reference"].values())) for marked in grades["s001"]["questions"].values()]
    assert references == pytest.approx([0.0081, 0.0256, 0.5], abs=1e-12)
    assert grades["s001"]["total"] == 30


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("problem", ["logistic_regression", "probit_regression", "poisson_regression"])
def test_regressions_agree_with_statsmodels_however_the_columns_are_scaled(tmp_path, problem, seed):
    rng = np.random.RandomState(seed)
    X = rng.normal(size=(500, 1 + 2 * seed))
    eta = 0.3 + X @ rng.uniform(-0.5, 0.5, X.shape[1])
    y = rng.poisson(np.exp(eta)) if "poisson" in problem else 1.0 * (rng.logistic(size=500) < eta)
    model = {"lo": sm.Logit, "pr": sm.Probit, "po": sm.Poisson}[problem[:2]]
    theirs = model(y, sm.add_constant(X)).fit(disp=0, tol=1e-14)
    scales = 10.0 ** rng.randint(-8, 9, X.shape[1])
    ours = fit(problem, table(tmp_path, y=y, **{f"v{k}": column for k, column in enumerate((X * scales).T)}))
    assert np.array(list(ours["estimate"].values())) * [1, *scales] == pytest.approx(theirs.params, abs=1e-8)
    assert np.array(list(ours["se"].values())) * [1, *scales] == pytest.approx(theirs.bse, rel=1e-5)
    assert ours["loglik"] == pytest.approx(theirs.llf, abs=1e-8)


def test_nearly_collinear_and_offset_columns(tmp_path):
    rng = np.random.RandomState(0)
    a, b = rng.randint(-1000, 1000, (2, 300)).astype(float)
    y = 3 + a + b + rng.normal(size=300)
    plain = np.linalg.lstsq(np.column_stack([np.ones(300), a, b]), y)[0]
    # Both changes are exact in binary, so the right answer follows from the well-conditioned fit.
    estimate = fit("multiple_regression", table(tmp_path, u=a + 2**24, v=a + b / 2**24, y=y))["estimate"]
    assert estimate["beta2"] == pytest.approx(plain[2] * 2**24, rel=1e-7)
    assert estimate["beta1"] + estimate["beta2"] == pytest.approx(plain[1], rel=1e-6)
    assert estimate["sigma"] == pytest.approx(np.std(y - plain[0] - plain[1] * a - plain[2] * b), rel=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_the_mixture_fit_is_the_highest_peak_that_em_finds_from_many_starts(tmp_path, seed):
    rng = np.random.RandomState(seed)
    x = rng.normal(0, 4, 3)[rng.choice(3, 80, p=rng.dirichlet([1, 1, 1]))] + rng.standard_t(4, 80)
    means, weights, sigma = rng.choice(x, (60, 2, 1)), np.full((60, 2, 1), 0.5), x.std() / 2
    for _ in range(300):
        joint = weights * np.exp(-0.5 * ((x - means) / sigma) ** 2) / (sigma * np.sqrt(2 * np.pi)) + 1e-300
        shares = joint / joint.sum(axis=1, keepdims=True)
        weights, means = shares.mean(axis=2, keepdims=True), (shares @ x / shares.sum(axis=2))[..., None]
        sigma = np.sqrt((shares * (x - means) ** 2).sum(axis=(1, 2), keepdims=True) / len(x))
    highest = np.log(joint.sum(axis=1)).sum(axis=1).max()
    assert fit("normal_mixture", table(tmp_path, x=x))["loglik"] >= highest - 1e-7


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize("problem", ["normal", "normal_mean", "exponential", "gamma", "weibull", "normal_mixture"])
def test_the_unit_of_measurement_changes_no_fit(tmp_path, problem, scale):
    x = np.random.RandomState(1).gamma(np.tile([4, 30], 100))
    options = ["--known", f"sigma={scale}"] * (problem == "normal_mean")
    plain = fit(problem, table(tmp_path, x=x), *["--known", "sigma=1"] * (problem == "normal_mean"))
    scaled = fit(problem, table(tmp_path, x=x * scale), *options)
    assert scaled["loglik"] + 200 * np.log(scale) == pytest.approx(plain["loglik"], abs=1e-7)


@pytest.mark.parametrize(
    ("problem", "columns", "name"),
    [
        ("logistic_regression", {"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]}, "separation"),
        ("logistic_regression", {"x": [1, 2, 2, 4], "y": [0, 0, 1, 1]}, "separation"),
        ("logistic_regression", {"x": np.arange(5000), "y": np.arange(5000) > 17}, "separation"),
        ("logistic_regression", {"x": [1, 2, 3], "y": [1, 1, 1]}, "separation"),
        ("probit_regression", {"x": [1, 2, 3, 4], "y": [1, 1, 0, 0]}, "separation"),
        ("poisson_regression", {"x": [0, 0, 1, 1], "y": [0, 0, 3, 1]}, "separation"),
        ("bernoulli", {"x": [0] * 9}, "boundary"),
        ("bernoulli", {"x": [1] * 9}, "boundary"),
        ("poisson", {"x": [0] * 9}, "boundary"),
        ("normal", {"x": [3] * 9}, "boundary"),
        ("normal", {"x": [0.1] * 7}, "boundary"),
        ("normal", {"x": [5]}, "boundary"),
        ("gamma", {"x": [0.1] * 7}, "boundary"),
        ("beta", {"x": [0.1] * 7}, "boundary"),
        ("weibull", {"x": [0.1] * 7}, "boundary"),
        ("negative_binomial", {"x": [2, 3] * 9}, "boundary"),
        ("censored_exponential", {"x": [1, 2], "event": [0, 0]}, "boundary"),
        ("multiple_regression", {"x": [1, 2, 3, 7], "y": [0.3, 0.6, 0.9, 2.1]}, "boundary"),
        ("linear_regression", {"x": [0.1] * 3, "y": [1, 2, 3]}, "not_unique"),
        ("linear_regression", {"x": [1], "y": [1]}, "not_unique"),
        ("multiple_regression", {"a": [1, 2, 3, 5], "b": [0.3, 0.6, 0.9, 1.5], "y": [1, 3, 2, 2]}, "not_unique"),
    ],
)
def test_data_without_an_estimate_get_a_named_refusal(tmp_path, problem, columns, name):
    outcome = run("fit", problem, table(tmp_path, **columns), "--json", expect=2)
    assert f"({name})" in outcome.err
    assert not outcome.out


@pytest.mark.parametrize("seed", range(40))
def test_separation_is_refused_exactly_when_it_is_there(tmp_path, seed):
    rng = np.random.RandomState(seed)
    x = rng.randint(0, 6, 9) * 10.0 ** rng.randint(-3, 4)
    y = rng.logistic(size=9) < 4 * (x - x.mean()) / x.std()
    overlap = y.any() and not y.all() and x[y].min() < x[~y].max() and x[~y].min() < x[y].max()
    assert run("fit", "logistic_regression", table(tmp_path, x=x, y=y), expect=None).code == (0 if overlap else 2)


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfx,y\r\n1.5,2\r\n2.5,5\r\n4,5.5\r\n",
        b"My data\n\nX;Y\n1,5;2\n\n2,5;5\n4;5,5\n;\n",
        b'"","y","x"\n"1",2,1.5\n"2",5,2.5\n"3",5.5,4\n',
        "x\ty\n1.5\t2\n2.5\t5\n4\t5.5".encode("utf-16"),
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    (tmp_path / "saved.csv").write_bytes(content)
    expected = fit("linear_regression", table(tmp_path, x=[1.5, 2.5, 4], y=[2, 5, 5.5]))
    assert fit("linear_regression", tmp_path / "saved.csv") == expected


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["x"], [1.25], [2], [5.75]):
        book.active.append(row)
    book.save(tmp_path / "data.xlsx")
    assert grader.fit("normal", tmp_path / "data.xlsx").estimate["mu"] == pytest.approx(3)


@pytest.mark.parametrize(
    ("problem", "content", "words"),
    [
        ("normal", "1\n2\n3\n", "no header"),
        ("normal", "x\n", "no observations"),
        ("normal", "x\n1\nNA\n", "row 3: 'NA'"),
        ("normal", "x\n1,234\n2,345\n", "ambiguous"),
        ("linear_regression", "x;y\n1.234;1\n900;2\n", "ambiguous"),
        ("linear_regression", "x,y,note\n1,1,a\n2,3,b\n", "or remove it"),
        ("bernoulli", "x\n0\n2\n", "row 3: '2' in column x is not 0 or 1"),
        ("linear_regression", "x,y\n1,\n2,3\n", "row 2"),
        ("linear_regression", "y\n1\n2\n", "no predictor"),
        ("nromal", "x\n1\n", "Did you mean 'normal'"),
    ],
)
def test_bad_tables_are_refused_with_the_place(tmp_path, problem, content, words):
    (tmp_path / "data.csv").write_text(content)
    assert words in refusal("fit", problem, tmp_path / "data.csv")


PASSENGERS = """Name,Survived,Age,"Fare, paid",Cabin
"Doe, A",0,22,7.25,
B,1,38,71.3,C85
C,1,NA,7.9,
D,1,35,5.1,C123
E,0,35,80.5,
F,0,,8.4,
G,0,54,51.8,E46
H,1,2,21,
I,?,27,11.1,
"""


@pytest.mark.parametrize("role", ["X", "x"])
def test_chosen_columns_leave_out_rows_with_a_gap(tmp_path, role, caplog):
    (tmp_path / "real.csv").write_text(PASSENGERS)
    clean = table(tmp_path, y=[0, 1, 1, 0, 0, 1], a=[22, 38, 35, 35, 54, 2], b=[7.25, 71.3, 5.1, 80.5, 51.8, 21])
    options = ["--column", "y=survived", "--column", f'{role}=age, "Fare, paid"']
    assert fit("logistic_regression", tmp_path / "real.csv", *options) == fit("logistic_regression", clean)
    assert "left out 3 rows" in caplog.text
    assert grader.fit("normal", tmp_path / "real.csv", column={"x": "Age"}).estimate["mu"] == pytest.approx(213 / 7)


@pytest.mark.parametrize(
    ("problem", "choices", "words"),
    [
        ("normal", ["x=agee"], "no column 'agee'. Did you mean 'age'"),
        ("normal", ["x=age,survived"], "x is one column"),
        ("normal", ["z=age"], "no column 'z' to fill"),
        ("normal", ["x=name"], "is not a number"),
        ("bernoulli", ["x=age"], "row 2: '22' in column Age is not 0 or 1"),
        ("logistic_regression", ["y=survived"], "no column 'x'"),
        ("logistic_regression", ["y=survived", "X=age,survived"], "chosen twice"),
    ],
)
def test_a_bad_choice_of_columns_is_explained(tmp_path, problem, choices, words):
    (tmp_path / "real.csv").write_text(PASSENGERS)
    assert words in refusal("fit", problem, tmp_path / "real.csv", *(f"--column={choice}" for choice in choices))
