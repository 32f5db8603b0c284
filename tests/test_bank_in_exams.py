"""Arrays, corners, dependent data and penalties, from exam.toml to the grade. The students are synthetic."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_iris
from support import ROOT, Course, flags, question, recipes, refusal

import grader
from grader import kinds
from grader.folder import open_folder
from grader.keys.tolerance import settings_for


def with_parts(id_, problem, keys, **parts):
    text = f'[[question]]\nid = "{id_}"\nproblem = "{problem}"\nrecipe = false\n{keys}\n'
    for name, own in parts.items():
        text += f'[[question.part]]\nid = "{name}"\npoints = 1\n' + own.replace("; ", "\n") + "\n"
    return text


def value(function):
    return f'ask = "value"; prompt = "Give it."; key = "keys.py:{function}"'


KEYS = """
def odds(estimate):
    return {"odds": estimate["p"][0] / estimate["p"][1]}

def quartile(estimate):
    return {"q": estimate["loc"] + 0.6931471805599453 * estimate["scale"]}

def refitted(fit):
    return {"w": fit().estimate["w1"], "loglik": fit(fixed={"w2": 0}).loglik}
"""
LOSS, INFERENCE = 'ask = "loss"', 'ask = "inference"'
DICE = with_parts(
    "dice",
    "categorical",
    "n = 300\ntruth = { p = [[0.1, 0.2], [0.2, 0.3], [0.5, 0.7]] }",
    a="",
    b=INFERENCE,
    c='ask = "test"; null = { p = [0.3, 0.3, 0.4] }',
    d=value("odds"),
    e=LOSS,
    f='ask = "test"; test = "wald"; null = { p = [0.3, 0.3, 0.4] }',
    g='ask = "test"; null = { "p[0]" = 0.3 }',
    h='ask = "select"; models = ["categorical", { problem = "categorical", fixed = { p = [0.3, 0.3, 0.4] } }]',
)
CLOUD = with_parts(
    "cloud",
    "multivariate_normal",
    "n = 60",
    a="",
    b=INFERENCE,
    c='ask = "test"; null = { mu = [0, 0] }',
    d='ask = "likelihood"; at = { mu = [[1, 2], 0], cov = [[2, 0.5], [0.5, 2]] }',
    e=LOSS,
    f='ask = "test"; test = "wald"; null = { "cov[0,1]" = 0 }',
)
MEDIAN = with_parts(
    "median", "laplace", "n = 20", a="", b=value("quartile"), c=LOSS, d='ask = "select"; models = ["laplace", "normal"]'
)
RIDGE = with_parts(
    "ridge",
    "logistic_regression",
    "n = 150\npredictors = 2\npenalty = { l2 = 2 }",
    a="",
    b=LOSS,
    c='ask = "steps"; steps = 2; optimiser = "newton"',
    d='ask = "steps"; steps = 3; rate = 0.5',
    e=value("refitted"),
    f='ask = "likelihood"; at = { w0 = 0, w1 = 1, w2 = 1 }',
)
EXAM = "format = 2\n" + "".join(
    [
        *(DICE, CLOUD, MEDIAN, RIDGE),
        with_parts(
            "classes",
            "softmax_regression",
            "n = 200\npredictors = 1",
            a="",
            b='ask = "steps"; steps = 1; optimiser = "newton"',
            c='ask = "steps"; steps = 2; rate = 1.0; start = { W = 0.1 }',
            d='ask = "test"; test = "score"; null = { "W[0,0]" = 0 }',
            e=LOSS,
        ),
        with_parts("series", "ar1", "n = 80", a="", b=INFERENCE, c='ask = "test"; null = { phi = 0 }', d=LOSS),
        with_parts("waves", "fourier_regression", "n = 80\npredictors = 2", a="", b=INFERENCE),
        with_parts("two", "categorical", "n = 90\ntruth = { p = [0.3, 0.7] }", a=INFERENCE + '; interval = "profile"'),
        with_parts("coin", "bernoulli", "n = 30\nprior = { p = { beta = [4, 2] } }", a=""),
        with_parts("smoothed", "categorical", "n = 30\nprior = { p = { dirichlet = [2, 2, 2, 3] } }", a=""),
        with_parts("edge", "uniform", "", a="", b='ask = "likelihood"; at = { theta = 15 }'),
        with_parts("irises", "multivariate_normal", 'data = "iris.csv"\nsubsample = 100\nstart = { mu = -9 }', a=""),
    ]
)

STUDENTS = {
    "right": """
import numpy as np
from scipy import stats
from sklearn.linear_model import LogisticRegression
x = exam.data("dice").astype(int)
counts = np.bincount(x); p = counts / len(x); se = np.sqrt(p * (1 - p) / len(x))
exam.answer("dice.a", p=p)
exam.answer("dice.b", p_se=se, p_low=p - 1.96 * se, p_high=p + 1.96 * se)
g = stats.power_divergence(counts, np.array([0.3, 0.3, 0.4]) * len(x), lambda_=0)
exam.answer("dice.c", stat=g.statistic, p=g.pvalue, reject=g.pvalue < 0.05)
exam.answer("dice.e", loss=lambda p: -(counts[:2] @ np.log(p[:2]) + counts[2] * np.log(1 - p[0] - p[1])))
X = exam.data("cloud")
exam.answer("cloud.a", mu=X.mean(0), cov=np.cov(X.T, bias=True))
exam.answer("cloud.e", loss=lambda mu, cov: -stats.multivariate_normal(mu, cov).logpdf(X).mean())
x = exam.data("median"); low = np.sort(x)[9]
exam.answer("median.a", loc=low, scale=abs(x - low).mean())
exam.answer("median.b", q=low + np.log(2) * abs(x - low).mean())
X, y = exam.data("ridge")
model = LogisticRegression(C=1 / 2, tol=1e-8).fit(X, y)
exam.answer("ridge.a", w0=model.intercept_, w1=model.coef_[0, 0], w2=model.coef_[0, 1])
X, y = exam.data("classes")
model = LogisticRegression(C=1e9, tol=1e-8).fit(X, y)
W = np.vstack([model.intercept_, model.coef_.T])
exam.answer("classes.a", W=W[:, 1:] - W[:, :1])
t, y = exam.data("waves")
b = np.linalg.lstsq(np.cos(np.outer(t, range(3))), y, rcond=None)[0]
exam.answer("waves.a", beta0=b[0], beta1=b[1], beta2=b[2])
exam.answer("coin.a", p=(exam.data("coin").sum() + 3) / (30 + 4))
exam.answer("smoothed.a", p=(np.bincount(exam.data("smoothed").astype(int), minlength=4) + [1, 1, 1, 2]) / 35)
exam.answer("edge.a", theta=max(exam.data("edge")))
X = exam.data("irises")
exam.answer("irises.a", mu=X.mean(0), cov=np.cov(X, rowvar=False))
""",
    "slips": """
import numpy as np
from sklearn.linear_model import LogisticRegression
p = np.sort(np.bincount(exam.data("dice").astype(int)) / 300)[::-1]
exam.answer("dice.a", p=p)
se = np.sqrt(p * (1 - p) / 300)
exam.answer("dice.b", p_se=se, p_low=p - 1.96 * se, p_high=p + 1.96 * se)
exam.answer("dice.d", odds=p[0] / p[1])
X = exam.data("cloud")
exam.answer("cloud.a", mu=X.mean(0), cov=np.corrcoef(X.T))
X, y = exam.data("ridge")
model = LogisticRegression(C=1e9, tol=1e-8).fit(X, y)
exam.answer("ridge.a", w0=model.intercept_, w1=model.coef_[0, 0], w2=model.coef_[0, 1])
X, y = exam.data("classes")
model = LogisticRegression(C=1e9, tol=1e-8).fit(X, y)
exam.answer("classes.a", W=np.vstack([model.intercept_, model.coef_.T])[:, 1:])
x = exam.data("series")
slope, intercept = np.polyfit(x[:-1], x[1:], 1)
exam.answer("series.a", mu=intercept / (1 - slope), phi=slope, sigma=np.std(x[1:] - slope * x[:-1]))
t, y = exam.data("waves")
b = np.linalg.lstsq(np.c_[t**0, np.sin(t), np.sin(2 * t)], y, rcond=None)[0]
exam.answer("waves.a", beta0=b[0], beta1=b[1], beta2=b[2])
exam.answer("edge.a", theta=2 * exam.data("edge").mean())
exam.answer("coin.a", p=exam.data("coin").mean())
""",
    "invalid": """
import numpy as np
p = np.bincount(exam.data("dice").astype(int)) ** 2 / 30_001
exam.answer("dice.a", p=p)
exam.answer("dice.d", odds=p[0] / p[1])
x = exam.data("median")
exam.answer("median.a", loc=x.mean(), scale=x.std() / 2**0.5)
""",
}


def course_with(path, toml, students, *options):
    course = Course(path / "exam", toml, students, generate=False)
    course.write("keys.py", KEYS)
    np.savetxt(course / "iris.csv", load_iris().data[:, :3], "%g", ",", header="a,b,c", comments="")
    course.generate(*options)
    return course


def text_of(notebook):
    return "\n".join(cell["source"] for cell in notebook["cells"] if "open_sheet" not in cell["source"])


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    course = course_with(tmp_path_factory.mktemp("bank"), EXAM, [*STUDENTS, "solved"], "--format", "ipynb,html")
    for student, code in STUDENTS.items():
        course.submit(student, code)
    course.hand_in("solved.ipynb", (course / "solutions/SOLUTION-solved.ipynb").read_bytes())
    course.grade()
    return course


def test_the_solution_earns_full_marks_in_every_kind_of_part(graded):
    solved = graded.grades()["solved"]
    assert {name: part["verdict"] for name, part in solved["questions"].items() if part["points"] != 1} == {}
    assert flags(solved) == []
    assert 'class="failure"' not in graded.feedback("solved")


def test_textbook_formulas_and_other_libraries_earn_full_marks(graded):
    parts = graded.grades()["right"]["questions"]
    answered = re.findall(r'exam.answer\("(\S+)"', STUDENTS["right"])
    assert {name: parts[name]["points"] for name in answered} == dict.fromkeys(answered, 1)


def test_wrong_code_is_told_its_mistake_and_later_parts_follow(graded):
    expected = {
        "dice.a": "sorted_by_count",
        "dice.b": "follow_through",
        "dice.d": "follow_through",
        "cloud.a": "correlation_for_covariance",
        "ridge.a": "plain_mle",
        "classes.a": "other_reference",
        "waves.a": "sines_for_cosines",
        "edge.a": "twice_the_mean",
        "coin.a": "plain_mle",
        "series.a": "conditional_likelihood",
    }
    parts = graded.grades()["slips"]["questions"]
    assert {name: parts[name]["reason"] for name in expected} == expected
    assert graded.grades()["invalid"]["questions"]["median.a"]["reason"] == "method_of_moments"


def test_nothing_follows_from_probabilities_that_do_not_sum_to_one(graded):
    assert graded.grades()["invalid"]["questions"]["dice.d"]["points"] == 0


def test_the_sheet_prints_arrays_and_penalties(graded):
    sheet = text_of(graded.sheet("right"))
    for words in (
        "`p` = [0.3, 0.3, 0.4]",
        "`cov` = [[2, 0.5], [0.5, 2]]",
        "`W` as an array of shape 2 × 2",
        "squares of `w1`, `w2`, with $\\lambda = 2$",
        "beta prior on `p`, with a = 4 and b = 2",
        "alpha = [2, 2, 2, 3]",
    ):
        assert words in sheet


def test_the_general_solver_stands_once_and_only_in_the_notebook(graded):
    notebook = text_of(json.loads((graded / "solutions/SOLUTION-right.ipynb").read_text()))
    assert notebook.count("def solver(") == 1
    assert notebook.count("def log_density(") == EXAM.count("[[question]]")
    page = (graded / "solutions/SOLUTION-right.html").read_text()
    assert "def solver(" not in page
    assert "is in the notebook" in page


def test_the_shared_notebook_repeats_every_draw(graded, tmp_path):
    copy = object.__new__(Course)
    copy.path = shutil.copytree(graded.path, tmp_path / "exam")
    copy.generate("--shared")
    shared, own = copy.exam("exam"), copy.exam("right")
    shared.sign_in("right")
    for id_ in re.findall(r'\[\[question]]\nid = "(\w+)"', EXAM):
        np.testing.assert_equal(shared.data(id_), own.data(id_))


def test_a_penalty_is_part_of_what_was_issued(graded, tmp_path):
    copy = shutil.copytree(graded.path, tmp_path / "exam")
    (copy / "exam.toml").write_text(EXAM.replace("l2 = 2", "l2 = 3"))
    assert "penalty or prior changed" in refusal("grade", copy)


def test_a_korean_practice_sheet_judges_arrays_and_follows_through(tmp_path, capsys):
    toml = 'format = 2\nmode = "practice"\nlanguage = "ko"\n' + DICE + MEDIAN + RIDGE
    course = course_with(tmp_path, toml, 1)
    assert "벌점 추정값" in text_of(course.sheet("s001"))
    exam = course.exam("s001")
    p = np.sort(np.bincount(exam.data("dice").astype(int)) / 300)[::-1]
    x = exam.data("median")
    exam.answer("dice.a", p=p)
    exam.answer("dice.d", odds=p[0] / p[1])
    exam.answer("median.a", loc=np.sort(x)[10], scale=abs(x - np.median(x)).mean())
    capsys.readouterr()
    exam.check()
    said, messages = capsys.readouterr().out, grader.wording.Wording("ko").messages
    for reason in ("sorted_by_count", "follow_through"):
        assert messages["hints"][reason] in said
    assert re.search(rf"median\.a\s+{messages['notebook']['states']['correct']}", said)


@pytest.mark.parametrize(
    ("problem", "keys", "words"),
    [
        ("uniform", 'ask = "inference"', "a corner or an edge"),
        ("laplace", 'steps = 2\nrate = 0.1\nask = "steps"', "no gradient"),
        ("laplace", 'null = { loc = 0 }\nask = "test"', "chi-squared"),
        ("uniform", 'method = "gradient"', "a corner or an edge"),
        ("laplace", "penalty = { l2 = 1 }", "takes no penalty"),
        ("categorical", 'steps = 2\nrate = 0.1\nask = "steps"', "sum to 1"),
        ("categorical", 'ask = "test"\nnull = { p = 0.25 }\ntest = "score"', "no score"),
        ("categorical", 'ask = "test"\nnull = { p = [0.3, 0.3, 0.3, 0.3] }', "sum to 1.2"),
        ("categorical", 'ask = "test"\nnull = { p = [0.5, 0.5, 0, 0] }', "boundary"),
        ("categorical", 'ask = "test"\nnull = { "p[0]" = 0.6, "p[1]" = 0.6 }', "leave nothing"),
        ("categorical", "start = { p = [0.5, 0.5] }", "in the shape of [0, 0, 0, 0]"),
        ("categorical", "truth = { p = [0.1, 0.5] }", "sum to 0.6"),
        ("categorical", "predictors = 2", "is fixed"),
        ("multivariate_normal", "start = { cov = [[1, 2], [2, 1]] }", "positive definite"),
        ("multivariate_normal", "truth = { mu = [1, 2, 3] }", "sizes that fit"),
        ("multivariate_normal", 'ask = "inference"\ninterval = "profile"', 'Use "wald"'),
        ("multivariate_normal", 'ask = "test"\nnull = { "cov[0,1]" = 0 }', "only as a whole"),
        ("ar1", "truth = { phi = [0.5, 1.2] }", "between -1 and 1"),
        ("ar1", 'ask = "test"\nnull = { phi = 1 }', "boundary"),
        ("ar1", 'data = "x.csv"\nsubsample = 3', "neighbours"),
        ("ar1", 'columns = { x = "gappy" }\ndata = "x.csv"', "with a gap"),
        ("normal", 'start = { mu = "1" }', "Give a number"),
        ("normal", "truth = { mu = [1, 2, 3] }", "a range such as"),
        ("normal", 'penalty = { l2 = 1 }\nask = "inference"', "penalised or MAP"),
        ("normal", "prior = { mu = { beta = [1, 1] } }", "does not suit"),
        ("normal", "penalty = { l1 = 1 }", "l2"),
        ("poisson", "penalty = { l2 = 1 }", "Give a prior instead"),
    ],
)
def test_what_makes_no_sense_is_refused_at_its_line(tmp_path, problem, keys, words):
    toml = question("q1", problem, keys)
    course = Course(tmp_path / "exam", toml, 1, generate=False)
    course.write("x.csv", "x,gappy\n1,1\n2,NA\n4,2\n3,5\n1,2\n")
    message = refusal("generate", course.path)
    assert words in message
    assert f"line {len(toml.splitlines())}" in message


LINE = (ROOT / "problems/linear_regression.py").read_text()


def own_line(path, source, keys):
    course = Course(path / "exam", question("q1", "line", keys), 3, generate=False)
    course.write("problems/line.py", source)
    course.write("templates/line.md.j2", "Fit a line.")
    return course


def test_ten_rows_far_from_zero_are_issued_without_a_recipe(tmp_path):
    course = own_line(tmp_path, LINE.replace("np.arange(1, n + 1) / n", "rng.uniform(20, 30, n)"), "n = 10")
    assert "no recipe" in course.generate().out
    assert recipes(course.sheet("s001")) == []
    course.submit(
        "s001", 'import numpy as np\nb, a = np.polyfit(*exam.data("q1"), 1)\nexam.answer("q1", beta0=a, beta1=b)'
    )
    assert course.grade()["s001"]["total"] == 10
    rescore = f"import sys, grader; grader.grade({str(course.path)!r}); assert 'tensorflow' not in sys.modules"
    subprocess.run([sys.executable, "-c", rescore], check=True, timeout=300)


def test_a_model_that_is_wrong_on_purpose_must_say_so(tmp_path):
    bent = LINE.replace('truth["beta1"] * x +', 'truth["beta1"] * np.abs(x - 0.3) +')
    course = own_line(tmp_path, bent, "n = 50\nrecipe = false")
    assert "misspecified=True" in refusal("generate", course.path)
    course.write("problems/line.py", bent.replace("    n=10_000,", "    misspecified=True,"))
    course.generate()
    course.submit(
        "s001", 'import numpy as np\nb, a = np.polyfit(*exam.data("q1"), 1)\nexam.answer("q1", beta0=a, beta1=b)'
    )
    assert course.grade()["s001"]["total"] == 10


def test_ignoring_a_prior_does_not_pass_by_luck_and_a_weak_one_is_pointed_out(tmp_path):
    prior = "recipe = false\nprior = { p = { beta = [4, 2] } }"
    toml = question("q1", "bernoulli", f"n = 30\n{prior}") + question("weak", "bernoulli", f"n = 5000\n{prior}")
    course = Course(tmp_path / "exam", toml, 30, generate=False)
    said = course.generate().out
    assert "weak: on some samples the plain MLE earns full points too" in said
    assert "q1:" not in said
    with open_folder(course.path) as folder:
        (revision,) = folder.book.issued.revisions()["q1"]
    allowed = settings_for(kinds.of(revision.parts[0], revision.dataset)).atol["p"]
    counts = np.array([course.exam(student).data("q1").sum() for student in course.ids])
    assert (np.abs(counts / 30 - (counts + 3) / 34) > allowed).all()


def test_an_estimate_of_many_numbers_still_gets_a_fair_draw(tmp_path):
    shares = [[0.01, 0.012]] * 20 + [[0.04, 0.05]] * 20
    course = Course(tmp_path / "exam", question("q1", "categorical", f"n = 3000\ntruth = {{ p = {shares} }}"), 2)
    assert course.exam("s002").data("q1").max() == 39
