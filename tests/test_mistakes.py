"""A simulated class whose mistakes come from really running wrong code. With -s, the tests print their figures."""

import random
from collections import Counter

import numpy as np
import pytest
from support import TF, Course, flags, question

import grader

STUDENTS = 40
BANK = grader.problems()

PRELUDE = (
    TF
    + """
from scipy import stats
def descend(loss, start, rate, steps, optimiser=None):
    w, opt = [tf.Variable(float(v)) for v in start], optimiser and getattr(tf.keras.optimizers, optimiser)(rate)
    for _ in range(steps):
        with tf.GradientTape() as tape:
            value = tf.reduce_mean(loss(*w))
        grads = tape.gradient(value, w)
        if opt:
            opt.apply_gradients(zip(grads, w))
        else:
            for v, g in zip(w, grads):
                v.assign_sub(rate * g)
    return w
def in_batches(rate, steps, size):
    X, w = np.c_[np.ones(len(x)), x], np.array([0.1, 0.1])
    for rows in np.random.randint(0, len(x), (steps, size)):
        w -= rate * (1 / (1 + np.exp(-X[rows] @ w)) - y[rows]) @ X[rows] / size
    return w
def normal(mu, sigma): return tf.math.log(sigma) + (x - mu)**2 / (2 * sigma**2)
def bernoulli(p): return -x * tf.math.log(p) - (1 - x) * tf.math.log(1 - p)
def line(a, b): return (y - a - b * x)**2
def logistic(a, b): return tf.nn.sigmoid_cross_entropy_with_logits(y, a + b * x)
"""
)
# name of the question: (problem, code that gives the parameters in order, the right name or None)
SLIPS = {
    "variance": ("normal", "x.mean(), x.var()", "variance_for_sd"),
    "swapped": ("linear_regression", "np.polyfit(x, y, 1)", "swapped"),
    "log_sigma": ("normal", "descend(lambda m, s: normal(m, tf.exp(s)), [2, 1], 0.3, 600)", "unconstrained"),
    "logit": ("bernoulli", "descend(lambda t: bernoulli(tf.sigmoid(t)), [0], 2, 200)", "unconstrained"),
    "scale": ("exponential", "[x.mean()]", "scale_for_rate"),
    "gamma_scale": ("gamma", "stats.gamma.fit(x.astype(float), floc=0)[::2]", "scale_for_rate"),
    "complement": ("bernoulli", "[(x == 0).mean()]", "complement"),
    "squares": (
        "logistic_regression",
        "descend(lambda a, b: (y - tf.sigmoid(a + b * x))**2, [0.1, 0.1], 8, 3000)",
        "least_squares",
    ),
    "probit": (
        "logistic_regression",
        "descend(lambda a, b: -tf.math.log(tf.math.erfc((1 - 2 * y) * (a + b * x) / 2**0.5)), [0.1, 0.1], 1, 900)",
        "wrong_link",
    ),
    "moments": ("gamma", "x.mean()**2 / x.var(), x.mean() / x.var()", "method_of_moments"),
    "uncensored": ("censored_exponential", "[1 / x.mean()]", "ignored_censoring"),
    "dropped": ("censored_exponential", "[1 / x[y == 1].mean()]", "dropped_censored"),
    "x_on_y": ("linear_regression", "np.polyfit(y, x, 1)[::-1]", "x_on_y"),
    "unmoved": ("normal", "descend(normal, [2, 3], 0.1, 0)", "start_values"),
    "rounded": ("normal", "round(float(x.mean()), 2), round(float(x.std()), 2)", "rounded"),
    "course_recipe": ("logistic_regression", "descend(logistic, [0.1, 0.1], 0.1, 1500)", "stopped_early"),
    "early_line": ("linear_regression", "descend(line, [1, 1], 0.1, 250)", "stopped_early"),
    "early_normal": ("normal", "descend(normal, [2, 3], 0.1, 260)", "stopped_early"),
    "early_p": ("bernoulli", "descend(bernoulli, [0.3], 0.01, 100)", "stopped_early"),
    "early_adam": ("logistic_regression", "descend(logistic, [0.1, 0.1], 0.01, 1500, 'Adam')", "stopped_early"),
    "swinging": ("normal", "descend(normal, [2, 3], 0.01, 900, 'RMSprop')", "not_settled"),
    "noisy": ("logistic_regression", "in_batches(0.1, 6000, 64)", "not_settled"),
    "absolute_loss": ("normal", "np.median(x), np.abs(x - np.median(x)).mean()", None),
    "no_intercept": ("linear_regression", "0, (x * y).sum() / (x * x).sum()", None),
    "straight_line": ("logistic_regression", "np.polyfit(x, y, 1)[::-1]", None),
    "zeros": ("logistic_regression", "0, 0", None),
}


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    toml = "".join(question(id_, problem) for id_, (problem, *_) in SLIPS.items())
    course = Course(tmp_path_factory.mktemp("slips") / "exam", toml, STUDENTS)
    cells = [
        f"d = np.float32(exam.data('{id_}'))\nx, y = d if d.ndim == 2 else (d, None)\n"
        f"exam.answer('{id_}', **dict(zip({list(BANK[problem].parameters)}, ({source}))))"
        for id_, (problem, source, _) in SLIPS.items()
    ]
    for student in course.ids:
        course.submit(student, PRELUDE, *cells)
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
    assert outcomes["wrong"] < 0.02 * outcomes.total()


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
    from grader.intake.notebook import read_paper
    from grader.portable.practice import judge_part
    from grader.portable.records import Answer

    course = Course(tmp_path / "exam", 'mode = "practice"\n' + "".join(question(name, name) for name in BANK), 10)
    rng, shares = random.Random(0), {name: [] for name in BANK}
    for student in course.ids:
        for name, spec in read_paper((course / f"sheets/{student}.ipynb").read_bytes())["questions"].items():
            for _ in range(400):
                guess = {parameter: rng.uniform(*about.truth) for parameter, about in BANK[name].parameters.items()}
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
