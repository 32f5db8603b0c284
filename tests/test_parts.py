"""Questions in parts: the newer kinds, follow-through, pools, real data and written answers."""

import base64
import csv
import json
import random
import re
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats
from support import ROOT, Course, code, flags, markdown, question, refusal, run

from grader.portable.chi_squared import quantile, upper_tail

KEYS = """import numpy as np
def cv(estimate):
    return {"cv": estimate["sigma"] / estimate["mu"]}
def log_mean(estimate):
    return {"log_mean": np.log(estimate["mu"])}
def from_fit(fit):
    return {"upper": fit().estimate["mu"] + 2 * fit().estimate["sigma"], "se": fit().se["mu"]}
def summary(data, fit):
    x = data["x"]
    return {"quartiles": np.percentile(x, [25, 75]), "skewed": x.mean() > np.median(x), "half": fit(data={"x": x[:50]}).estimate["mu"]}
def layer(W, b, x):
    return np.maximum(W @ x + b, 0)
def layer_inputs(rng):
    return {"W": rng.normal(size=(3, 4)), "b": rng.normal(size=3), "x": rng.normal(size=4)}
def gradient(mu, sigma, data):
    z = (data["x"] - mu) / sigma
    return {"mu": -z.mean() / sigma, "sigma": (1 - (z**2).mean()) / sigma}
def point(rng):
    return {"mu": rng.uniform(3, 7), "sigma": rng.uniform(1, 3)}
"""


def part(id_, ask, extra=""):
    return f'[[question.part]]\nid = "{id_}"\nask = "{ask}"\npoints = 6\n{extra}\n'


def head(id_="q", problem="normal", extra="n = 100"):
    return f'[[question]]\nid = "{id_}"\nrecipe = false\n' + f'problem = "{problem}"\n' * bool(problem) + extra + "\n"


def make(path, toml, students=1, generate=True, keys=KEYS):
    course = Course(path / "exam", "format = 2\n" + toml, students, generate=False)
    course.write("keys.py", keys)
    if generate:
        course.generate()
    return course


OPTIONS = 'prompt = "?"\noptions = ["v", "w", "x", "y", "z"]\n'
TOML = head() + "".join(
    [
        part("a", "estimate"),
        part("cv", "value", 'prompt = "?"\nkey = "keys.py:cv"'),
        part("own", "value", 'prompt = "?"\nkey = "keys.py:cv"\nfollow_through = false'),
        part("fitted", "value", 'prompt = "?"\nkey = "keys.py:from_fit"'),
        part("summary", "value", 'prompt = "?"\nkey = "keys.py:summary"'),
        part("wald", "inference"),
        part("profile", "inference", 'interval = "profile"\ntolerance = { atol = 0.002 }'),
        part("lr", "test", "null = { sigma = 1 }"),
        part("select", "select", 'models = ["normal", { problem = "normal", fixed = { sigma = 1 } }]'),
        part("newton", "steps", 'optimiser = "newton"\nsteps = 1\nstart = { mu = 5, sigma = 1 }\nrate = 0.1'),
        part("layer", "function", 'prompt = "?"\nkey = "keys.py:layer"\ninputs = "keys.py:layer_inputs"'),
        part("gradient", "function", 'prompt = "?"\nkey = "keys.py:gradient"\ninputs = "keys.py:point"'),
        part("all", "choice", OPTIONS + "correct = [1, 3]"),
    ]
).replace("null = { sigma = 1 }", "null = { sigma = 1.6 }")
TOML = TOML.replace("n = 100", "n = 100\ntruth = { mu = [4.5, 5.5], sigma = [1.8, 1.9] }")
START = """import numpy as np
from scipy import optimize, stats
x = exam.data("q")
n, m, s = len(x), x.mean(), x.std()
ll = lambda mu, sigma: stats.norm.logpdf(x, mu, sigma).sum()
G = 2 * (ll(m, s) - ll(m, 1.6))
p = stats.chi2.sf(G, 1)
aic = np.array([4 - 2 * ll(m, s), 2 - 2 * ll(m, 1)])
def estimate(mu, sigma):
    exam.answer("q.a", mu=mu, sigma=sigma)
def wald(m, s, z=1.96):
    a, b = s / n**0.5, s / (2 * n)**0.5
    return dict(mu_se=a, mu_low=m - z * a, mu_high=m + z * a, sigma_se=b, sigma_low=s - z * b, sigma_high=s + z * b)
def profile(drop):
    half = s * np.expm1(2 * drop / n)**0.5
    ends = [optimize.brentq(lambda v: ll(m, s) - ll(m, v) - drop, *range_) for range_ in ((0.1, s), (s, 50))]
    return wald(m, s) | dict(mu_low=m - half, mu_high=m + half, sigma_low=ends[0], sigma_high=ends[1])
r = x - 5
g, H = np.array([-r.mean(), 1 - (r**2).mean()]), np.array([[1, 2 * r.mean()], [2 * r.mean(), 3 * (r**2).mean() - 1]])
step = lambda d: dict(zip(["mu", "sigma"], [5, 1] - 0.1 * d))
"""
TAPE = """import tensorflow as tf
def f(mu, sigma):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.math.log(sigma) + (x - mu)**2 / (2 * sigma**2))
    return [float(slope) for slope in tape.gradient(loss, [mu, sigma])]
answer(f=f)"""
SUMMARY = "skewed=m > np.median(x), half=x[:50].mean())"
# part, code, points of 6, reason
ANSWERS = [
    ("cv", "answer(cv=s / m)", 6, None),
    ("cv", "answer(cv=m / s)", 0, "reciprocal"),
    ("fitted", "s = x.std(ddof=1)\nestimate(m, s)\nanswer(upper=m + 2 * s, se=s / 10)", 6, None),
    ("fitted", "s = 0.8 * s\nestimate(m, s)\nanswer(upper=m + 2 * s, se=s / 10)", 6, "follow_through"),
    ("lr", "estimate(m, 1.6001)\nanswer(stat=0.0, p=1.0, reject=False)", 0, None),
    ("cv", "estimate(m, s**2)\nanswer(cv=s**2 / m)", 6, "follow_through"),
    ("cv", "estimate(m, s**2)\nanswer(cv=s / m)", 6, None),
    ("cv", "estimate(m, s**2)\nanswer(cv=s**3 / m)", 0, None),
    ("cv", "estimate(4, 1)\nanswer(cv=0.25)", 0, None),
    ("cv", "estimate(2, 3)\nanswer(cv=1.5)", 0, None),
    ("cv", "estimate(m + 1, 1.6)\nanswer(cv=1.6 / (m + 1))", 0, None),
    ("cv", "estimate(m, -0.3)\nanswer(cv=-0.3 / m)", 0, None),
    ("own", "estimate(m, s**2)\nanswer(cv=s**2 / m)", 0, None),
    ("summary", "answer(quartiles=np.percentile(x, [[25], [75]]), " + SUMMARY, 6, None),
    ("summary", "answer(quartiles=[np.percentile(x, 25), 0], " + SUMMARY, 4.5, None),
    ("summary", "answer(quartiles=np.percentile(x, [25, 50, 75]), " + SUMMARY, 3, "array_shape"),
    ("wald", "answer(**wald(m, s))", 6, None),
    ("wald", "estimate(m, x.std(ddof=1))\nanswer(**wald(m, x.std(ddof=1)))", 6, "follow_through"),
    ("wald", "estimate(m, s**2)\nanswer(**wald(m, s**2))", 6, "follow_through"),
    ("wald", "estimate(m + 1.5, s)\nanswer(**wald(m + 1.5, s))", 6, "follow_through"),
    ("profile", "answer(**profile(1.920729))", 6, None),
    ("profile", "answer(**profile(3.841459))", 2, "factor_of_two"),
    ("profile", "answer(**wald(m, s))", 2, "wald_for_profile"),
    ("lr", "answer(stat=G, p=p, reject=p < 0.05)", 6, None),
    ("lr", "answer(stat=G, p=p, reject=p > 0.05)", 4, "wrong_decision"),
    ("lr", "answer(stat=G / 2, p=p, reject=p < 0.05)", 0, "factor_of_two"),
    ("lr", "answer(stat=-G, p=1, reject=False)", 0, "sign_flipped"),
    ("lr", "p = stats.chi2.sf(G, 2)\nanswer(stat=G, p=p, reject=p < 0.05)", 4, "wrong_df"),
    ("lr", "answer(stat=G, p=1 - p, reject=p < 0.05)", 4, "wrong_tail"),
    ("lr", "answer(p=p, reject=p < 0.05)", 0, "incomplete"),
    ("lr", "answer(stat=G, p=p, reject='yes')", 4, "boolean"),
    ("select", "answer(choice=1, scores=aic)", 6, None),
    ("select", "answer(choice=1, scores=list(aic - n * np.log(2 * np.pi)))", 6, None),
    ("select", "answer(choice=2, scores=aic)", 3, "chose_highest"),
    ("select", "answer(choice=1, scores=aic - [4, 2])", 0, "no_penalty"),
    ("select", "answer(choice=1, scores=aic + (np.log(n) - 2) * np.array([2, 1]))", 0, "other_criterion"),
    ("select", "answer(choice=1, scores=aic / 2)", 0, "factor_of_two"),
    ("select", "answer(choice=1, scores=[0, 1])", 0, None),
    ("newton", "answer(**step(np.linalg.solve(H, g)))", 6, None),
    ("newton", "answer(**step(g))", 0, "no_hessian"),
    ("layer", "answer(f=lambda W, b, x: np.clip(W.dot(x) + b, 0, None)[:, None])", 6, None),
    ("layer", "import tensorflow as tf\nanswer(f=lambda W, b, x: tf.nn.relu(tf.linalg.matvec(W, x) + b))", 6, None),
    ("layer", "answer(f=lambda W, b, x: W @ x + b)", 0, None),
    ("layer", "answer(f=lambda W, b, x: (W @ x + b).max())", 0, "result_size"),
    ("layer", "answer(f=lambda a: a)", 0, "function"),
    ("gradient", TAPE, 6, None),
    ("gradient", TAPE.replace("float(slope)", "slope"), 6, None),
    ("gradient", TAPE.replace("reduce_mean", "reduce_sum"), 0, "sum_or_mean"),
    ("gradient", TAPE.replace("float(slope)", "-float(slope)"), 0, "sign_flipped"),
    ("all", "answer(choice=[3, 1])", 6, None),
    ("all", "answer(choice=np.array([1, 3, 4]))", 4, "wrong_option"),
    ("all", "answer(choice=3)", 3, "missed_option"),
    ("all", "answer(choice={1, 2, 3, 4, 5})", 0, "wrong_option"),
    ("all", "answer(choice=[1, 6])", 0, "choices"),
]


@pytest.fixture(scope="module")
def answered(tmp_path_factory):
    course = make(tmp_path_factory.mktemp("parts"), TOML, [f"a{index}" for index in range(len(ANSWERS))])
    for index, (id_, source, *_) in enumerate(ANSWERS):
        course.submit(f"a{index}", START, source.replace("answer(", f"exam.answer('q.{id_}', "))
    course.grade()
    return course


@pytest.mark.parametrize("index", range(len(ANSWERS)))
def test_points_and_reason(answered, index):
    id_, source, points, reason = ANSWERS[index]
    marked = answered.grades()[f"a{index}"]["questions"][f"q.{id_}"]
    assert (marked["points"], marked["reason"]) == (points, reason), source


def test_rescoring_with_follow_through_needs_no_tensorflow(answered):
    script = "import sys, grader; print(grader.grade(sys.argv[1]).ran, 'tensorflow' in sys.modules)"
    before = answered.grades()
    assert subprocess.check_output([sys.executable, "-c", script, answered.path], text=True).split() == ["0", "False"]
    assert answered.grades() == before


def test_the_chi_squared_tail_agrees_with_scipy():
    rng = random.Random(0)
    for _ in range(300):
        df, stat, level = rng.randint(1, 30), 10 ** rng.uniform(-3, 3), rng.uniform(0.5, 0.999)
        assert upper_tail(stat, df) == pytest.approx(stats.chi2.sf(stat, df), rel=1e-9)
        assert quantile(level, df) == pytest.approx(stats.chi2.ppf(level, df), rel=1e-9)


def test_lone_intervals_may_rest_on_the_unbiased_deviation_but_not_on_a_wrong_one(tmp_path):
    course = make(tmp_path, question("q", "normal", 'ask = "inference"\nn = 200\nrecipe = false'), 2)
    course.submit("s001", START, 'exam.answer("q", **wald(m, x.std(ddof=1)))')
    course.submit("s002", START, 'exam.answer("q", **wald(m, 1.5 * s))')
    assert [student["total"] for student in course.grade().values()] == [10, 0]


def test_a_score_test_accepts_the_textbooks_expected_information(tmp_path):
    toml = question("q", "bernoulli", 'ask = "test"\ntest = "score"\nnull = { p = 0.4 }\nn = 60')
    course = make(tmp_path, toml, 2)
    for student, variance in (("s001", "0.24"), ("s002", "(x.mean() * 0.36 + (1 - x.mean()) * 0.16)")):
        stat = f"60 * (x.mean() - 0.4)**2 / {variance}"
        course.submit(
            student,
            f'from scipy.stats import chi2\nx = exam.data("q")\nS = {stat}',
            'exam.answer("q", stat=S, p=chi2.sf(S, 1), reject=S > 3.841)',
        )
    assert [student["total"] for student in course.grade().values()] == [10, 10]


def test_no_statistic_lies_within_tolerance_of_the_threshold(tmp_path):
    keys = 'ask = "test"\nnull = { mu = 70 }\ntruth = { mu = 71 }\nn = 100\ntolerance = { atol = 0.5 }'
    course = make(tmp_path, question("q", "normal_mean", keys), 60)
    found = np.array([4 * (course.exam(student).data("q").mean() - 70) ** 2 for student in course.ids])
    assert np.abs(found - 3.8415).min() > 0.5
    assert found.min() < 3.84 < found.max()


VALUE = head() + part("a", "estimate") + part("b", "value", 'prompt = "?"\nkey = "keys.py:log_mean"')


def test_a_key_function_that_fails_on_a_students_value_holds_that_part_alone(tmp_path):
    course = make(tmp_path, VALUE, 2)
    course.submit("s001", START, 'estimate(-m, s)\nexam.answer("q.b", log_mean=9.5)')
    course.submit("s002", START, 'estimate(2 * m, s)\nexam.answer("q.b", log_mean=np.log(2 * m))')
    grades = course.grade()
    assert (grades["s001"]["total"], flags(grades["s001"])) == (None, ["no_key"])
    assert "keys.py, line 4: log_mean gives NaN" in grades["s001"]["flags"][0]["detail"]
    assert grades["s002"]["questions"]["q.b"]["reason"] == "follow_through"


def test_a_corrected_key_function_reaches_every_sheet_and_one_bad_sample_stops_nobody(tmp_path):
    course = make(tmp_path, VALUE, 2, keys=KEYS.replace("np.log(", "np.log10("))
    work = 'exam.answer("q.b", log_mean=np.log(m))'
    course.submit("s001", START, work)
    course.generate("--reissue", "q")
    course.submit("s002", START, work)
    assert [student["total"] for student in course.grade().values()] == [0, 0]
    course.write("keys.py", KEYS)
    assert [student["total"] for student in course.grade().values()] == [6, 6]
    mean = course.exam("s002").data("q").mean()
    course.write(
        "keys.py",
        KEYS.replace(
            "def log_mean(estimate):", f"def log_mean(estimate):\n    assert abs(estimate['mu'] - {mean}) > 1e-9"
        ),
    )
    assert [student["total"] for student in course.grade().values()] == [6, None]
    assert "no key for s002" in course.said
    course.write("keys.py", KEYS.replace('{"log_mean"', '{"other"'))
    assert "must return what the sheets ask for (log_mean)" in refusal("grade", course.path)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("np.log(", "np.lg(", "keys.py, line 5: AttributeError"),
        ("log_mean(estimate):", "log_mean(estimate)", "keys.py, line 4: SyntaxError"),
        ("log_mean(estimate)", "log_mean(estimates)", "line 4: log_mean asks for 'estimates'"),
        ("def log_mean", "def log_means", "Did you mean 'log_means'"),
        ('{"log_mean": np.log(estimate["mu"])}', "1.0", "line 4: log_mean must return its answers by name"),
        ('{"log_mean"', '{"lambda"', "cannot use as a keyword"),
        ("np.log(", "__import__('sys').exit(", "keys.py, line 5: SystemExit"),
    ],
)
def test_a_mistake_in_a_key_function_is_reported_with_its_line(tmp_path, old, new, words):
    course = make(tmp_path, VALUE, generate=False, keys=KEYS.replace(old, new))
    assert words in refusal("generate", course.path)


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        (head() + part("a", "test", "null = { sigma = 0 }"), ["line 11", "part a", "boundary"]),
        (head() + part("a", "test", "nul = { mu = 0 }"), ["line 11", "Did you mean 'null'"]),
        (head() + part("a", "test", 'null = { mu = 0 }\ntest = "t"'), ["line 12", "'lr', 'wald' or 'score'"]),
        (head() + part("a", "estimate", "n = 5"), ["line 11", "belongs to the question"]),
        (head(extra="points = 3") + part("a", "estimate"), ["line 6", "[[question.part]]"]),
        (head() + part("a", "estimate") + part("A", "loss"), ["line 13", "used twice"]),
        (head() + part("a", "value", 'prompt = "?"\nkey = "keys:cv"'), ["line 12", "keys.py:mean_wait"]),
        (head() + part("a", "value", 'prompt = "?"\nkey = "key.py:cv"'), ["line 12", "no file"]),
        (head() + part("a", "select", 'models = ["normal", "poisson"]'), ["line 11", "whole number"]),
        (head() + part("a", "select", 'models = ["normal", "gama"]'), ["line 11", "Did you mean 'gamma'"]),
        (head() + part("a", "written", 'prompt = "?"\nrubric = ["fine"]'), ["line 12", "text and its points"]),
        (head() + part("a", "written", 'prompt = """\nOne\n{{ y.sum() }}"""'), ["line 13", "'y' is undefined"]),
        (head() + part("a", "written", "prompt = '$x^{{a}b}$'"), ["line 11", "LaTeX"]),
        (head() + part("a", "written", 'prompt = "$\\lambda$"'), ["line 11", "single quotes"]),
        (head() + part("a", "written", 'prompt = "![a](gone.png)"'), ["line 11", "no picture"]),
        (head(extra="known = { cut = [1, 2] }") + part("a", "estimate"), ["line 6", "must appear in a prompt"]),
        (head(extra="subsample = 5") + part("a", "estimate"), ["line 6", "real data"]),
        (question("a", "normal") + '[[pool]]\nquestions = ["a", "b"]', ["line 8", "no question 'b'"]),
        (question("a", "normal") + VALUE + '[[pool]]\nquestions = ["a", "q"]', ["worth the same", "a 10, q 12"]),
    ],
)
def test_a_mistake_in_a_part_names_the_line_and_the_cure(tmp_path, toml, words):
    message = refusal("generate", make(tmp_path, toml, generate=False).path)
    assert [word for word in words if word not in message] == [], message


def test_a_format_1_prompt_is_not_jinja(tmp_path):
    course = Course(tmp_path / "exam", question("q", None, "ask = 'written'\nprompt = '$x^{{2}}$ {# and #}'"), 1)
    assert "$x^{{2}}$ {# and #}" in json.dumps(course.sheet("s001"))


CLAIMS = "".join(question(id_, None, f'ask = "choice"\nprompt = "{id_}?"\ncorrect = true') for id_ in "abcd")
POOL = CLAIMS + '[[pool]]\nquestions = ["b", "c", "d"]\npick = 2\n'


def test_pools_ask_each_their_own_and_a_void_scales_those_who_had_it(tmp_path):
    course = make(tmp_path, POOL, 12)
    papers = {student: course.exam(student).questions for student in course.ids}
    assert {"".join(paper) for paper in papers.values()} == {"abc", "abd", "acd"}
    grades = course.answer_all(
        {id_: {name: {"choice": name != "a"} for name in paper} for id_, paper in papers.items()}
    )
    assert {id_: list(student["questions"]) for id_, student in grades.items()} == papers
    assert {(student["total"], student["max"]) for student in grades.values()} == {(20, 30)}
    with open(course / "results/grades.csv", encoding="utf-8-sig") as table:
        assert all([name for name in "abcd" if row[name]] == papers[row["id"]] for row in csv.DictReader(table))
    course.edit('"b?"', '"b?"\nvoid = true')
    for id_, student in course.grade().items():
        assert (student["total"], student["max"]) == (15 if "b" in papers[id_] else 20, 30)
    assert "scaled from 20 to 30 points" in course.said
    course.write("exam.toml", "format = 2\n" + POOL.replace("pick = 2", "pick = 1"))
    course.generate()
    assert {id_: list(student["questions"]) for id_, student in course.grade().items()} == papers


def test_shuffled_options_are_judged_as_each_sheet_shows_them(tmp_path):
    course = make(tmp_path, question("q", None, 'ask = "choice"\nshuffle = true\n' + OPTIONS + "correct = 2"), 12)

    def place(student, option):
        return int(re.search(rf"(\d)\. {option}\\n", json.dumps(course.sheet(student)))[1])

    assert len({place(student, "w") for student in course.ids}) > 2
    grades = course.answer_all({student: {"q": {"choice": place(student, "x")}} for student in course.ids})
    assert {student["total"] for student in grades.values()} == {0}
    course.edit("correct = 2", "correct = [2, 3]")  # both turn out to be right
    assert {student["total"] for student in course.grade().values()} == {10}


def test_parts_can_be_withdrawn_and_an_old_sheet_is_judged_by_its_own(tmp_path):
    course = make(tmp_path, VALUE, 2)
    course.submit("s001", START, 'estimate(m, s)\nexam.answer("q.b", log_mean=0.1)')
    course.write("exam.toml", head() + part("a", "estimate"))
    assert (course.grade()["s001"]["total"], course.grades()["s001"]["max"]) == (6, 6)
    course.write("exam.toml", VALUE + part("c", "loss"))
    assert "--reissue q" in refusal("generate", course.path)
    course.generate("--reissue", "q")
    student = course.grade()["s001"]
    assert (list(student["questions"]), student["total"], flags(student)) == (["q.a", "q.b"], 9, ["old_sheet"])


def test_real_data_with_chosen_columns_gaps_and_a_subsample(tmp_path):
    keys = 'data = "t.csv"\ncolumns = { y = "Final mark", X = ["hours", "sleep"] }\nsubsample = 40\nrecipe = false'
    course = make(tmp_path, question("q", "multiple_regression", keys), 2, generate=False)
    rng = np.random.default_rng(0)
    rows = [[f"Synthetic {at}", *rng.normal(5, 2, 3).round(3), ""] for at in range(100)]
    rows[3][1], rows[7][3] = "NA", ""
    course.write(
        "t.csv", "name,hours,sleep,Final mark,note\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    )
    assert "left out 2 of the rows" in course.generate().out
    (X, y), (other, _) = (course.exam(student).data("q") for student in course.ids)
    assert len({*map(tuple, np.c_[X, y].tolist())} & {tuple(row[1:4]) for row in rows}) == len(y) == 40
    assert not np.array_equal(X, other)
    assert course.grade(course / "solutions")["s002"]["total"] == 10
    run("init", tmp_path / "next", "--from", course.path)
    assert (tmp_path / "next/t.csv").exists()


def test_a_copy_of_an_exam_has_its_keys_and_pictures(tmp_path):
    run("init", tmp_path / "old", "--example", "final")
    run("init", tmp_path / "new", "--from", tmp_path / "old")
    example = {path.name for path in (ROOT / "templates/examples/final").iterdir() if path.is_file()}
    assert example <= {path.name for path in (tmp_path / "new").iterdir()}


def test_a_written_answer_is_what_the_student_put_under_its_heading(tmp_path):
    toml = head() + part("a", "written", 'prompt = "Why?"') + part("b", "written", 'prompt = "How?"')
    course = make(tmp_path, toml, ["blank", "cells", "in_heading", "lost", "text", "photo", "call", "broken"])
    png = base64.b64encode((ROOT / "templates/examples/final/censoring.png").read_bytes()).decode()
    photo = markdown("![](attachment:a.png)") | {"attachments": {"a.png": {"image/png": png}}}
    changes = {
        "blank": lambda cells, at: cells.insert(at + 1, code("  \n")),
        "cells": lambda cells, at: cells.__setitem__(slice(at + 2, at + 2), [markdown(r"$\bar x$"), code("print(x)")]),
        "in_heading": lambda cells, at: cells[at].update(source=cells[at]["source"] + "\n\nBecause."),
        "lost": lambda cells, at: cells[at].update(source="Because."),
        "text": lambda cells, at: cells.insert(at + 1, code('exam.answer("q.a", text="Because.")')),
        "call": lambda cells, at: cells.insert(at + 1, code('exam.answer("q.a", "Because.")')),
        "broken": lambda cells, at: cells.insert(at + 1, code('exam.answer("q.a", text=f"Because {nothing}.")')),
        "photo": lambda cells, at: cells.insert(at + 1, photo),
    }
    for student, change in changes.items():
        sheet = course.sheet(student)
        change(sheet["cells"], next(at for at, cell in enumerate(sheet["cells"]) if "Why?" in cell["source"]))
        for cell in sheet["cells"]:  # as an editor on Windows saves it
            cell["source"] = cell["source"].replace("\n", "\r\n").splitlines(keepends=True)
        course.hand_in(f"{student}.ipynb", sheet)
    grades = course.grade()
    first = {student: grade["questions"]["q.a"] for student, grade in grades.items()}
    assert {student for student, grade in grades.items() if grade["total"] is not None} == {"blank"}
    assert {grade["questions"]["q.b"]["verdict"] for grade in grades.values()} == {"missing"}
    assert first["cells"]["answer"]["text"] == "$\\bar x$\n\n```python\nprint(x)\n```"
    assert first["in_heading"]["answer"]["text"].endswith("Because.")
    assert first["text"]["answer"]["text"] == "Because."
    assert (first["lost"]["reason"], flags(grades["lost"])) == ("lost_heading", ["lost_heading"])
    assert "heading of q.a is gone" in run("check", course / "submissions/lost.ipynb", expect=1).out


def test_points_that_follow_from_a_classmates_estimate_wait(tmp_path):
    course = make(tmp_path, VALUE, 2)
    x = course.exam("s002").data("q")
    course.submit("s001", START, f'estimate({x.mean()}, {x.std()})\nexam.answer("q.b", log_mean={np.log(x.mean())})')
    student = course.grade()["s001"]
    assert student["questions"]["q.b"]["points"] is None
    assert "the estimate for s002's data" in student["flags"][0]["detail"]


def test_a_model_choice_can_be_a_question_by_itself(tmp_path):
    course = make(tmp_path, head(problem="gamma", extra='points = 3\nask = "select"\nmodels = ["gamma", "weibull"]'))
    course.hand_in("s001.ipynb", (course / "solutions/SOLUTION-s001.ipynb").read_text())
    assert course.grade()["s001"]["total"] == 3


def test_the_last_result_is_kept_for_the_next_cell(tmp_path):
    course = make(tmp_path, VALUE)
    course.submit("s001", START, "x.mean()", "estimate(_, s)")
    assert course.grade()["s001"]["total"] == 6


def test_key_functions_in_other_styles(tmp_path):
    keys = """from __future__ import annotations
import dataclasses, functools
import pandas as pd, tensorflow as tf
@dataclasses.dataclass
class Price:
    each: float
@tf.function
def traced(estimate):
    return {"v": 2 * estimate["mu"]}
def priced(estimate, by=Price(2)):
    return {"v": by.each * estimate["mu"]}
bound = functools.partial(priced, by=Price(3))
def framed(data, fit):
    return {"v": fit(data=pd.DataFrame({"x": 2 * data["x"]})).estimate["mu"]}
"""
    names = ["traced", "priced", "framed"]
    parts = [part(name, "value", f'prompt = "?"\nkey = "keys.py:{name}"') for name in names]
    course = make(tmp_path, head() + "".join(parts), keys=keys)
    course.submit("s001", START, *(f'exam.answer("q.{name}", v=2 * m)' for name in names))
    assert course.grade()["s001"]["total"] == 18
    course.edit("keys.py:priced", "keys.py:bound")
    assert "write keys.py:bound with `def`" in refusal("generate", course.path)
