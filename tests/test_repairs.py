"""Lost points are explained by editing the student's own code. The large set is in benchmarks/wrong_solutions."""

import json

import pytest
from support import TF, Course, grade_each, question, run

from grader.runner.trusted.trials import TrialRunner

TOML = (
    question("q1", "normal", "n = 200")
    + question("q2", "bernoulli", "n = 400")
    + question("q3", "linear_regression", "n = 200")
    + question("q4", "normal", 'n = 200\nask = "loss"')
    + question("q5", None, 'ask = "choice"\nprompt = "Which?"\noptions = ["a", "b"]\ncorrect = 2')
)
TAPE = """x = exam.data("q1").astype("float32")
mu, sigma = tf.Variable(2.0), tf.Variable(3.0)
for step in range(150):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.math.log(sigma) + (x - mu)**2 / (2 * sigma**2))
    dmu, dsigma = tape.gradient(loss, [mu, sigma])
    mu.assign_sub(0.8 * dmu)
    sigma.assign_sub(0.8 * dsigma)"""
ANSWER = 'exam.answer("q1", mu=mu, sigma=sigma)'
BY_HAND = """def descend(x, rate, steps):
    p = 0.3
    for _ in range(steps):
        p -= rate * (p - x.mean())  # 평균으로
    return p"""
LOSS = (
    'x = exam.data("q4")\nexam.answer("q4", loss=lambda mu, sigma: np.mean(np.log(sigma) + (x - mu)**2 / (2 * sigma)))'
)
NO_INTERCEPT = """x, y = exam.data("q3")
beta0, beta1 = tf.Variable(1.0, dtype=tf.float64), tf.Variable(1.0, dtype=tf.float64)
for _ in range(60):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean((y - beta1 * x)**2)
    beta1.assign_sub(0.5 * tape.gradient(loss, beta1))
exam.answer("q3", beta0=beta0, beta1=beta1)"""
# It keeps what it can between trials, and tries another guess in each.
COUNTING = """import builtins
x = exam.data("q2")
builtins.tries = getattr(builtins, "tries", 0) + 1
for step in range(10):
    a, b, c = 0.5, 0.6, 0.7
exam.answer("q2", p=0.551 + builtins.tries * 37 % 100 * 0.0037 + 0 * (a + b + c))"""
NOTEBOOKS = {
    "right": [TF, TAPE, ANSWER],
    "early": [TF, "%matplotlib inline\n" + TAPE.replace("range(150)", "range(15)"), ANSWER],
    "uphill": [TF, TAPE.replace("mu.assign_sub", "mu.assign_add"), ANSWER],
    "plus": [TF, TAPE.replace("(x - mu)", "(x + mu)"), ANSWER],
    "diverges": [BY_HAND, 'exam.answer("q2", p=descend(exam.data("q2"), 2.5, 50))'],
    "typo": ['sample = exam.data("q2")', 'exam.answer("q2", p=smaple.mean())'],
    "colon": ['x = exam.data("q2")\nif len(x)\n    p = x.mean()', 'exam.answer("q2", p=p)'],
    "variance": ['x = exam.data("q1")\nexam.answer("q1", mu=x.mean(), sigma=x.var())'],
    "median": ['import numpy as np\nx = exam.data("q2")\nexam.answer("q2", p=np.median(x))'],
    "loss": ["import numpy as np", LOSS],
    "origin": ['x, y = exam.data("q3")\nexam.answer("q3", beta0=0, beta1=x @ y / (x @ x))'],
    "unused": [TF, NO_INTERCEPT],
    "choice": ['x = exam.data("q1")\nexam.answer("q5", choice=[1, 2][0])'],
    "counting": [COUNTING],
    # Some edits of it never end, and one squares a whole number until the trial is stopped.
    "endless": ['x = exam.data("q2")\nk = 3\nwhile k > 0:\n    k = k - 1\nexam.answer("q2", p=x.mean() * 0.77**3 + k)'],
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return grade_each(tmp_path_factory.mktemp("repairs") / "exam", NOTEBOOKS, TOML)


@pytest.mark.parametrize(
    ("student", "part", "points", "reason", "becomes"),
    [
        ("early", "q1", 7, "stopped_early", "for step in range(150):"),
        ("uphill", "q1", 5, "slip", "mu.assign_sub(0.8 * dmu)"),
        ("plus", "q1", 5, "wrong_loss", "loss = tf.reduce_mean(tf.math.log(sigma) + (x - mu)**2 / (2 * sigma**2))"),
        ("diverges", "q2", 7, "not_settled", 'exam.answer("q2", p=descend(exam.data("q2"), 0.25, 50))'),
        ("typo", "q2", 5, "slip", 'exam.answer("q2", p=sample.mean())'),
        ("colon", "q2", 5, "slip", "if len(x):"),
        ("variance", "q1", 5, "variance_for_sd", 'exam.answer("q1", mu=x.mean(), sigma=x.std())'),
        ("loss", "q4", 0, "wrong_loss", LOSS.splitlines()[1].replace("2 * sigma", "2 * sigma**2")),
        ("unused", "q3", 0, "wrong_loss", "loss = tf.reduce_mean((y - (beta0 + beta1 * x))**2)"),
    ],
)
def test_a_lost_point_is_traced_to_its_line(course, student, part, points, reason, becomes):
    grade = course.grades()[student]["questions"][part]
    assert (grade["points"], grade["reason"], grade["repair"]["becomes"]) == (points, reason, becomes)
    repair, saved = grade["repair"], json.loads((course / f"submissions/{student}.ipynb").read_text())
    assert saved["cells"][repair["cell"] - 1]["source"].split("\n")[repair["line_number"] - 1].strip() == repair["line"]
    assert repair["why"]


def test_an_edit_that_supplies_the_estimator_is_shown_and_earns_nothing(course):
    grade = course.grades()["median"]["questions"]["q2"]
    assert (grade["points"], grade["repair"]["reason"]) == (0, None)
    assert "np.mean(x)" in grade["repair"]["becomes"]


def test_a_regression_through_the_origin_is_told_so(course):
    assert course.grades()["origin"]["questions"]["q3"]["reason"] == "no_intercept"


@pytest.mark.parametrize(("student", "part"), [("choice", "q5"), ("counting", "q2"), ("endless", "q2")])
def test_choices_and_guesses_earn_nothing_from_repairs(course, student, part):
    grade = course.grades()[student]["questions"][part]
    assert (grade["points"], grade["reason"]) == (0, None)


def test_the_path_leads_from_the_start_to_the_answer(course):
    grade = course.grades()["early"]["questions"]["q1"]
    path = grade["repair"]["path"]
    assert (path[0], path[-1]) == ([0, {"mu": 2, "sigma": 3}], [15, grade["answer"]])
    assert len(path) > 4


def test_a_regrade_runs_nothing_and_follows_the_instructors_credit(course, monkeypatch):
    before, toml = course.grades(), (course / "exam.toml").read_text()
    monkeypatch.setattr(TrialRunner, "run", lambda *_: pytest.fail("a trial was run"))
    course.write("exam.toml", "[credit]\nstopped_early = 0.4\n" + toml)
    assert course.grade()["early"]["questions"]["q1"]["points"] == 4
    course.write("exam.toml", toml)
    assert course.grade() == before
    assert before["right"]["questions"]["q1"]["repair"] is None


def test_the_same_code_gets_the_same_reason_whatever_the_sample(tmp_path):
    """With so few values that a rounding can have, some of these land on the true value, or near another mistake."""
    course = Course(tmp_path / "exam", question("q1", "bernoulli", "n = 400"), 30)
    for student in course.ids:
        course.submit(student, 'exam.answer("q1", p=round(exam.data("q1").mean(), 1))')
    grades = [student["questions"]["q1"] for student in course.grade().values()]
    lost = [(grade["points"], grade["reason"]) for grade in grades if grade["verdict"] != "correct"]
    assert len(lost) > 20
    assert set(lost) <= {(9, "rounded"), (0, "unit")}


def test_check_shows_the_repair_on_a_practice_sheet_and_never_on_an_exam(course, tmp_path):
    practice = Course(tmp_path / "exam", 'mode = "practice"\n' + question("q2", "bernoulli", "n = 400"), 1)
    cells = [BY_HAND, 'exam.answer("q2", p=descend(exam.data("q2"), 0.004, 400))']
    said = run("check", practice.submit("s001", *cells), expect=1).out
    assert "No known mistake" in said
    assert "With more steps your code is right" in said
    assert '+ exam.answer("q2", p=descend(exam.data("q2"), 0.004, 4000))' in said
    assert "line 1" not in run("check", course / "submissions/diverges.ipynb", expect=None).out
