"""Every key is worked out again with SciPy, from the question's own attachment."""

import html

import numpy as np
import pytest
from cloze import read_bank
from scipy import optimize, special, stats
from support import SMALL, Course, refusal, run

import grader

EXAM = r"""
format = 2
title = "Stats/ML <b>& more"

[credit]
variance_for_sd = 0.8

[[question]]
id = "q1"
problem = "normal"
points = 10
n = 50
method = "gradient"

[[question]]
id = "q2"
problem = "gamma"
n = 60
known = { patience = [1, 3] }
prompt = 'Patience is {{ known.patience }}. {% raw %}{1:NUMERICAL:=3} <script>a</script> $\frac{a}{b} < c$ ]]>{% endraw %}'

[[question.part]]
id = "a"
points = 2.5

[[question.part]]
id = "b"
ask = "value"
points = 2
prompt = "Give the chance of a longer wait, and say if the mean is longer."
key = "keys.py:wait"
solution = "It is {{ key.chance | number(3) }}."

[[question.part]]
id = "c"
ask = "inference"
points = 3

[[question.part]]
id = "d"
ask = "test"
points = 2
null = { shape = 1 }

[[question.part]]
id = "e"
ask = "select"
points = 1
models = ["exponential", "gamma"]

[[question.part]]
id = "f"
ask = "written"
points = 5
prompt = "Why?"

[[question.part]]
id = "g"
ask = "loss"
points = 5

[[question]]
id = "q3"
problem = "multiple_regression"
points = 4
n = 40
predictors = 2

[[question]]
id = "q4"
points = 4
ask = "choice"
prompt = "Which?"
options = ["yes~#}", "no", "yes too", "never", "nor this"]
correct = [1, 3]
shuffle = true

[[question]]
id = "q5"
points = 4
ask = "choice"
prompt = "Is it?"
correct = false

[[pool]]
questions = ["q4", "q5"]
"""
KEYS = """
from scipy import stats

def wait(estimate, known):
    waits = stats.gamma(estimate["shape"], scale=1 / estimate["rate"])
    return {"chance": waits.sf(known["patience"]), "longer": bool(waits.mean() > known["patience"])}
"""
TOP = "$course$/Stats//ML &lt;b&gt;&amp; more"


@pytest.fixture(scope="module")
def packaged(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("moodle") / "exam", EXAM, generate=False)
    course.write("keys.py", KEYS)
    course.said = run("package", course.path, "--for", "moodle", "--variants", 3).out
    course.bank = read_bank(course / "private/moodle.xml")
    return course


def test_a_category_for_each_question_and_a_cloze_for_each_variant(packaged):
    counts = {name.removeprefix(TOP): len(clozes) for name, clozes in packaged.bank.items()}
    assert counts == {"/q1": 3, "/q2": 3, "/q3": 3, "/q4 or q5/q4": 3, "/q4 or q5/q5": 1}
    assert len({cloze.data["x"][0] for cloze in packaged.bank[f"{TOP}/q1"]}) == 3
    for words in ("q2.f: its answer is written", "q2.g: its answer is code", "q2 for 10.5", "no follow-through"):
        assert words in packaged.said


def test_estimates_tolerances_and_credit_for_a_mistake(packaged):
    for cloze in packaged.bank[f"{TOP}/q1"]:
        mu, sigma = stats.norm.fit(cloze.data["x"])
        assert [gap.key for gap in cloze.gaps] == pytest.approx([mu, sigma], rel=1e-7)
        allowed = cloze.gaps[0].tolerance
        assert f"± {allowed:g}" in cloze.text
        assert [cloze.share([mu + off * allowed, sigma]) for off in (0.99, 1.01)] == [1, 0.5]
        assert cloze.share([mu, sigma**2]) == pytest.approx(0.8)
        assert "variance" in cloze.gaps[1].mark(sigma**2)[1]
        assert cloze.share([mu, cloze.data["x"].std(ddof=1)]) == 1
        assert f"{sigma:.7g}" in cloze.solution and "gradients" not in cloze.text


def test_a_question_in_parts(packaged):
    for cloze in packaged.bank[f"{TOP}/q2"]:
        x, patience = cloze.data["x"], float(cloze.text.partition("Patience is ")[2].partition(". ")[0])
        shape, _, scale = stats.gamma.fit(x, floc=0)
        rate, waits = 1 / scale, stats.gamma(shape, scale=scale)
        information = len(x) * np.array([[special.polygamma(1, shape), -scale], [-scale, shape * scale**2]])
        errors, z = np.sqrt(np.diag(np.linalg.inv(information))), stats.norm.ppf(0.975)
        intervals = [
            end for at, se in zip([shape, rate], errors, strict=True) for end in (se, at - z * se, at + z * se)
        ]
        stat = 2 * (waits.logpdf(x).sum() - stats.expon(scale=x.mean()).logpdf(x).sum())
        answers = [shape, rate, waits.sf(patience), waits.mean() > patience, *intervals, stat, 2 - stat]
        assert cloze.share(answers) == 1
        numbers = [(gap.key, given) for gap, given in zip(cloze.gaps, answers, strict=True) if gap.type == "NUMERICAL"]
        assert [key for key, _ in numbers] == pytest.approx([given for _, given in numbers], rel=1e-5)
        assert cloze.share([99, 99, *answers[2:]]) == pytest.approx(8 / 10.5)
        assert cloze.share([*answers[:-2], 999, 999]) == pytest.approx(7.5 / 10.5)
        assert f"It is {waits.sf(patience):.3g}." in cloze.solution


def test_a_matrix_of_predictors(packaged):
    for cloze in packaged.bank[f"{TOP}/q3"]:
        design = np.column_stack([np.ones(40), cloze.data["X1"], cloze.data["X2"]])
        fit = optimize.lsq_linear(design, cloze.data["y"])
        assert [gap.key for gap in cloze.gaps] == pytest.approx([*fit.x, np.sqrt(np.mean(fit.fun**2))], rel=1e-6)


def test_choices_follow_the_variants_own_order(packaged):
    for cloze in packaged.bank[f"{TOP}/q4 or q5/q4"]:
        right = {place for place, item in enumerate(cloze.text.split("<li>")[1:], 1) if item.startswith("yes")}
        assert [cloze.share([ticked]) for ticked in (right, {min(right)}, {1, 2, 3, 4, 5})] == [1, 0.5, 0]
    assert [packaged.bank[f"{TOP}/q4 or q5/q5"][0].share([choice]) for choice in (1, 2)] == [0, 1]


def test_the_instructors_text_stays_text(packaged):
    text = packaged.bank[f"{TOP}/q2"][0].text
    assert "<script>" not in text
    assert r"{1:NUMERICAL:=3} <script>a</script> \(\frac{a}{b} < c\) ]]>" in html.unescape(text)


def test_variants_are_nobodys_and_issue_nothing(tmp_path):
    course = Course(tmp_path / "exam", SMALL.replace("points = 10", "points = 10\nrecipe = false"), generate=False)
    path = grader.package(course.path, for_="moodle", variants=2).path
    course.edit("n = 200", "n = 100")
    course.generate()
    first = grader.package(course.path, for_="moodle", variants=4).path.read_bytes()
    variants = read_bank(path)["$course$/Exam/q1"]
    own = {course.exam(student).data("q1")[0] for student in course.ids}
    assert len(own | {cloze.data["x"][0] for cloze in variants}) == 7
    sheet = " ".join(cell["source"] for cell in course.sheet("s001")["cells"])
    assert all(f"± {gap.tolerance:g} " in sheet for gap in variants[0].gaps)
    assert grader.package(course.path, for_="moodle", variants=4).path.read_bytes() == first


def test_refusals(course):
    assert "1 to 1000" in refusal("package", course.path, "--for", "moodle", "--variants", 0)
    assert "for Moodle" in refusal("package", course.path, "--for", "gradescope", "--variants", 2)
    assert "at most 40" in refusal("package", course.path, "--for", "gradescope", "--minutes", "nan")
    with pytest.raises(grader.GraderError, match="Did you mean 'moodle'"):
        grader.package(course.path, for_="Moodl")
    course.write("exam.toml", '[[question]]\nid = "q9"\npoints = 1\nask = "written"\nprompt = "?"\n')
    assert "none of its parts" in refusal("package", course.path, "--for", "moodle")
    assert not (course / "private/moodle.xml").exists()
