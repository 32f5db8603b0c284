"""A simulated class whose mistakes come from really running wrong code. With -s, the tests print their figures."""

import random
from collections import Counter

import numpy as np
import pytest
from support import Course, flags, question

import grader
from grader.intake.notebook import read_paper
from grader.portable.draws import draw_truth, generator
from grader.portable.practice import judge_part
from grader.portable.records import Answer
from grader.portable.shapes import nest

STUDENTS = 40
BANK = grader.problems()

PRELUDE = """
import numpy as np
from scipy import optimize, stats
from scipy.special import expit
def descend(loss, start):
    return optimize.minimize(lambda w: np.mean(loss(*w)), start, tol=1e-9).x
def normal(mu, sigma): return np.log(sigma) + (x - mu)**2 / (2 * sigma**2)
def bernoulli(p): return -x * np.log(p) - (1 - x) * np.log(1 - p)
def logistic(rate, steps):
    X, w = np.c_[np.ones(len(x)), x], np.array([0.1, 0.1])
    for _ in range(steps):
        w -= rate * (expit(X @ w) - y) @ X / len(x)
    return w
"""
# name of the question: (problem, code that gives the parameters in order, the right name or None)
SLIPS = {
    "variance": ("normal", "x.mean(), x.var()", "variance_for_sd"),
    "swapped": ("linear_regression", "np.polyfit(x, y, 1)", "swapped"),
    "log_sigma": ("normal", "descend(lambda m, s: normal(m, np.exp(s)), [2, 1])", "unconstrained"),
    "logit": ("bernoulli", "descend(lambda t: bernoulli(expit(t)), [0])", "unconstrained"),
    "scale": ("exponential", "[x.mean()]", "scale_for_rate"),
    "gamma_scale": ("gamma", "stats.gamma.fit(x.astype(float), floc=0)[::2]", "scale_for_rate"),
    "complement": ("bernoulli", "[(x == 0).mean()]", "complement"),
    "squares": (
        "logistic_regression",
        "descend(lambda a, b: (y - expit(a + b * x))**2, [0.1, 0.1])",
        "least_squares",
    ),
    "probit": (
        "logistic_regression",
        "descend(lambda a, b: -stats.norm.logcdf((2 * y - 1) * (a + b * x)), [0.1, 0.1])",
        "wrong_link",
    ),
    "moments": ("gamma", "x.mean()**2 / x.var(), x.mean() / x.var()", "method_of_moments"),
    "uncensored": ("censored_exponential", "[1 / x.mean()]", "ignored_censoring"),
    "dropped": ("censored_exponential", "[1 / x[y == 1].mean()]", "dropped_censored"),
    "x_on_y": ("linear_regression", "np.polyfit(y, x, 1)[::-1]", "x_on_y"),
    "unmoved": ("normal", "2, 3", "start_values"),
    "rounded": ("normal", "round(float(x.mean()), 2), round(float(x.std()), 2)", "rounded"),
    "absolute_loss": ("normal", "np.median(x), np.abs(x - np.median(x)).mean()", None),
    "no_intercept": ("linear_regression", "0, (x * y).sum() / (x * x).sum()", "no_intercept"),
    # It stops near to where least squares does, and on some samples within the tolerance of it.
    "nearly_there": ("logistic_regression", "logistic(1, 300)", None),
    "straight_line": ("logistic_regression", "np.polyfit(x, y, 1)[::-1]", None),
    "zeros": ("logistic_regression", "0, 0", None),
}


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    toml = "".join(question(id_, problem) for id_, (problem, *_) in SLIPS.items())
    course = Course(tmp_path_factory.mktemp("slips") / "exam", toml, STUDENTS)
    cells = [
        f"d = np.array(exam.data('{id_}'))\nx, y = d if d.ndim == 2 else (d, None)\n"
        f"exam.answer('{id_}', **dict(zip({list(BANK[problem].parameters)}, ({source}))))"
        for id_, (problem, source, _) in SLIPS.items()
    ]
    for student in course.ids:
        course.submit(student, PRELUDE, *cells)
    # Enough to check a name on the other samples, but not to look for an edit.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("grader.repairs.search.MAX_TRIALS", 3)
        return course.grade()


def names_given(grades, id_):
    """An answer that lands within the tolerance is simply right, and needs no name."""
    marks = [student["questions"][id_] for student in grades.values()]
    return Counter(mark["reason"] for mark in marks if mark["verdict"] != "correct")


@pytest.mark.parametrize("name", sorted({name for *_, name in SLIPS.values() if name}))
def test_each_mistake_gets_its_name(simulated, name):
    given = {id_: names_given(simulated, id_) for id_, (*_, right) in SLIPS.items() if right == name}
    print(name, given)
    total = sum(given.values(), Counter())
    assert total.total() >= STUDENTS / 4
    assert total[name] >= 0.95 * total.total()


def test_a_wrong_name_is_rarer_than_none(simulated):
    outcomes = Counter()
    for id_, (*_, right) in SLIPS.items():
        for name, count in names_given(simulated, id_).items():
            outcomes["none" if name is None else "right" if name == right else "wrong"] += count
    print(outcomes, {id_: names_given(simulated, id_) for id_, (*_, right) in SLIPS.items() if not right})
    assert outcomes["wrong"] < outcomes["none"]
    assert outcomes["wrong"] < 0.01 * outcomes.total()


def test_honest_mistakes_that_a_whole_class_shares_accuse_nobody(simulated):
    assert [flag for student in simulated.values() for flag in student["flags"]] == []


def test_default_credit_and_the_instructors_own(course):
    x = course.exam("s001").data("q1")
    answers = {"s001": {"q1": {"mu": float(x.mean()), "sigma": float(x.var())}}}
    assert course.answer_all(answers)["s001"]["total"] == 5
    course.write("exam.toml", "[credit]\nvariance_for_sd = 0.8\n" + (course / "exam.toml").read_text())
    assert course.grade()["s001"]["total"] == 8
    course.edit("n = 200", "n = 200\ncredit = { variance_for_sd = 0.2 }")
    assert course.grade()["s001"]["total"] == 5


def test_the_unbiased_variance_earns_full_marks(tmp_path):
    course = Course(tmp_path / "exam", question("q", "normal", "n = 12\nstart = { mu = 5, sigma = 2 }"), 10)
    for student in course.ids:
        course.submit(student, "x = exam.data('q')\nexam.answer('q', mu=x.mean(), sigma=x.std(ddof=1))")
    grades = course.grade().values()
    assert {student["total"] for student in grades} == {10}
    assert "n_minus_1" in {student["questions"]["q"]["reason"] for student in grades}


def test_guesses_from_the_truths_range_earn_under_five_percent(tmp_path):
    """Through the practice sheets' own judge, which is the grader's, so that thousands of guesses take seconds."""
    toml = 'mode = "practice"\n' + "".join(question(name, name, "recipe = false") for name in BANK)
    course = Course(tmp_path / "exam", toml, 10)
    rng, shares = generator("guesses"), {name: [] for name in BANK}
    for student in course.ids:
        for name, spec in read_paper((course / f"sheets/{student}.ipynb").read_bytes())["questions"].items():
            outline = BANK[name].outline()
            for _ in range(400):
                guess = nest(draw_truth(rng, outline.truth, outline.constraints))
                shares[name].append(judge_part(spec, Answer(guess)).share)
    means = {name: round(float(np.mean(earned)), 4) for name, earned in shares.items()}
    print(means)
    assert max(means.values()) < 0.05


def test_copies_are_found_and_honest_students_are_not_accused(tmp_path):
    course = Course(tmp_path / "exam", None, 600)
    keys = {
        id_: {q: mark["reference"] for q, mark in student["questions"].items()}
        for id_, student in course.answer_all({id_: {} for id_ in course.ids}).items()
    }
    starts = {
        "q1": {"mu": 2, "sigma": 3},
        "q2": {"p": 0.3},
        "q3": {"beta0": 1, "beta1": 1},
        "q4": {"w0": 0.1, "w1": 0.1},
    }
    rng, honest, answers = random.Random(0), course.ids[:500], {}
    styles = [
        lambda key, start: key + rng.gauss(0, 1e-4),
        lambda key, start: key + rng.gauss(0, 1e-4),
        lambda key, start: key + rng.gauss(0, 0.1),
        lambda key, start: start,
        lambda key, start: start + 0.1,
        lambda key, start: 0,
        lambda key, start: round(key, 1),
    ]
    for id_ in honest:
        habit = rng.choice(styles)
        answers[id_] = {
            q: {name: habit(value, starts[q][name]) for name, value in key.items()} for q, key in keys[id_].items()
        }
    careful = [id_ for id_ in honest if abs(answers[id_]["q1"]["mu"] - keys[id_]["q1"]["mu"]) < 3e-4]
    sources = {id_: rng.choice(careful) for id_ in course.ids[500:]}
    for id_, source in sources.items():
        taken = rng.choice([answers, keys])[source]
        copied = {
            q: {name: round(value, 4) for name, value in taken[q].items()}
            for q in rng.sample(list(starts), rng.randint(2, 4))
        }
        answers[id_] = keys[id_] | copied
    grades = course.answer_all(answers)
    assert [id_ for id_ in honest if flags(grades[id_])] == []
    found = [id_ for id_, source in sources.items() if any(source in flag["detail"] for flag in grades[id_]["flags"])]
    print("copies found:", len(found), "of", len(sources))
    assert len(found) >= 95
    assert "copied" in (course / "results/report.html").read_text()
    assert sources[found[0]] not in course.feedback(found[0])
