"""The example final, sat by synthetic students who use SciPy and statsmodels in place of our solver."""

import json
import os
import random
import re

import numpy as np
import pytest
from support import Course, run

import grader
from grader.portable.shapes import flatten, nest

IMPORTS = "import numpy as np, statsmodels.api as sm\nfrom scipy import optimize, special, stats"
GAMMA = 'x = exam.data("q1")\nshape, _, scale = stats.gamma.fit(x, floc=0)\nrate = 1 / scale\n'
# Each is written from the sheet's wording. KNOWN and AT stand for the numbers that the student reads there.
WORK = {
    "q1.a": GAMMA + 'exam.answer("q1.a", shape=shape, rate=rate)',
    "q1.b": 'exam.answer("q1.b", mean=shape / rate, hang_up=special.gammaincc(shape, rate * PATIENCE))',
    "q1.c": """I = len(x) * np.array([[special.polygamma(1, shape), -1 / rate], [-1 / rate, shape / rate**2]])
a, b = np.sqrt(np.diag(np.linalg.inv(I)))
exam.answer("q1.c", shape_se=a, rate_se=b, shape_low=shape - 1.959964 * a, shape_high=shape + 1.959964 * a,
            rate_low=rate - 1.959964 * b, rate_high=rate + 1.959964 * b)""",
    "q1.d": """full, null = stats.gamma.logpdf(x, shape, scale=1 / rate).sum(), stats.expon.logpdf(x, scale=x.mean()).sum()
G = 2 * (full - null)
exam.answer("q1.d", stat=G, p=stats.chi2.sf(G, 1), reject=G > 3.84)""",
    "q1.e": """weibull = stats.weibull_min.logpdf(x, *stats.weibull_min.fit(x, floc=0)).sum()
aic = [2 - 2 * null, 4 - 2 * full, 4 - 2 * weibull]
exam.answer("q1.e", choice=np.argmin(aic) + 1, scores=aic)""",
    "q2.a": """t, d = exam.data("q2")
D, T = d.sum(), t.sum()
ll = lambda r: D * np.log(r) - r * T
exam.answer("q2.a", value=ll(AT))""",
    "q2.b": 'r = 1\nfor _ in range(2): r += (D / r - T) / (D / r**2)\nexam.answer("q2.b", rate=r)',
    "q2.c": 'hat = D / T\nexam.answer("q2.c", rate=hat)',
    "q2.d": """drop = lambda r: 2 * (ll(hat) - ll(r)) - stats.chi2.ppf(0.9, 1)
exam.answer("q2.d", rate_se=hat / D**0.5, rate_low=optimize.brentq(drop, 1e-3, hat), rate_high=optimize.brentq(drop, hat, 99))""",
    "q2.e": 'S = (D - T)**2 / D\nexam.answer("q2.e", stat=S, p=stats.chi2.sf(S, 1), reject=stats.chi2.sf(S, 1) < 0.05)',
    "q3.a": """v = exam.data("q3")
nb = sm.NegativeBinomial(v, np.ones(len(v))).fit(disp=0, gtol=1e-9, maxiter=200)
size, mu = 1 / nb.params[1], np.exp(nb.params[0])
exam.answer("q3.a", size=size, mu=mu)""",
    "q3.b": """bic = np.array([sm.Poisson(v, np.ones(len(v))).fit(disp=0).bic, nb.bic])
exam.answer("q3.b", choice=bic.argmin() + 1, scores=bic)""",
    "q3.c": """J = np.array([[0, -size**2], [mu, 0]])
exam.answer("q3.c", cov=J @ nb.cov_params() @ J.T, too_few=stats.nbinom.pmf(0, size, size / (size + mu)) < np.mean(v == 0))""",
    "q4.a": """u, y = exam.data("q4")
model = sm.Logit(y, sm.add_constant(u))
exam.answer("q4.a", loss=lambda w0, w1: -model.loglike(np.array([w0, w1])))""",
    "q4.b": 'logit = model.fit(disp=0)\nexam.answer("q4.b", w0=logit.params[0], w1=logit.params[1])',
    "q4.c": """wald = logit.wald_test("x1 = 2", scalar=True)
exam.answer("q4.c", stat=wald.statistic, p=wald.pvalue, reject=wald.pvalue < 0.05)""",
    "q5.a": """u, y = exam.data("q5")
A, b = sm.add_constant(u), np.ones(2)
for _ in range(3): b = b + 0.1 * A.T @ (y - A @ b) / len(y) / SIGMA**2
exam.answer("q5.a", beta0=b[0], beta1=b[1])""",
    "q5.b": 'ols = sm.OLS(y, A).fit()\nexam.answer("q5.b", beta0=ols.params[0], beta1=ols.params[1])',
    "q5.c": 'G = (((y - u)**2).sum() - ols.ssr) / SIGMA**2\nexam.answer("q5.c", stat=G, p=np.exp(-G / 2), reject=G > 9.21)',
    "q6.a": 'exam.answer("q6.a", f=lambda x, rate: sum(k / rate - 1 for k in x))',
    "q6.b": 'exam.answer("q6.b", choice=TICKS)',
    "q6.c": 'exam.answer("q6.c", choice=False)',
    "q7": 'exam.answer("q7", information=1 / SHARE + 1 / (1 - SHARE), size=SHARE * (1 - SHARE) / MARGIN**2)',
}
READ = {
    "PATIENCE": r"hangs up after (\S+) minutes",
    "AT": r"at `rate` = (\S+)\.\s",
    "SIGMA": r"\\sigma = ([\d.]+)\$",
    "SHARE": r"proportion near (\S+)\. ",
    "MARGIN": r"standard error of (\S+)\.\s",
}


def sit(course, student, changes=(), text=None, sheet=None):
    """Fill in the student's sheet as they would: each answer in its own cell, and the written one in Markdown."""
    sheet = sheet or course.sheet(student)
    text = text or "\n".join(cell["source"] for cell in sheet["cells"] if cell["cell_type"] == "markdown")
    numbers = {name: found[1] for name, pattern in READ.items() if (found := re.search(pattern, text))}
    numbers["TICKS"] = str(
        [int(n) for n in re.findall(r"^(\d)\. (?:It is cons|It is asym|The estimate of)", text, re.M)]
    )
    for cell in sheet["cells"]:
        if asked := re.match(r'exam.answer\("([\w.]+)"', cell["source"]):
            code = (WORK | dict(changes))[asked[1]]
            is_asked = f"## {asked[1]}" in text
            cell["source"] = f"{IMPORTS}\n" + re.sub(r"\b[A-Z]{2,}\b", lambda name: numbers.get(name[0], name[0]), code)
            cell["source"] = cell["source"] if is_asked else ""
        elif cell["source"].startswith("*Write your answer"):
            cell["source"] = r"$\partial_\lambda \ell = n\alpha/\lambda - \sum x_i = 0$"
    course.hand_in(f"{student}.ipynb", sheet)


def lost(student):
    return {name: part["reason"] for name, part in student["questions"].items() if part["verdict"] != "correct"}


def final(path, students, **changes):
    run("init", path, "--example", "final", "--seed", "test")
    course = object.__new__(Course)
    course.path = path
    course.enrol([f"s{number:03}" for number in range(1, students + 1)])
    course.edit('method = "gradient"\n', "")
    for key, value in changes.items():
        course.edit("format = 2\n", f'format = 2\n{key} = "{value}"\n')
    return course


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = final(tmp_path_factory.mktemp("final") / "exam", 30)
    course.generate()
    return course


@pytest.fixture(scope="module")
def grades(course):
    for student in course.ids:
        sit(course, student)
    return course.grade()


def test_the_keys_agree_with_scipy_and_statsmodels(grades):
    for student in grades.values():
        assert (lost(student), student["flags"], student["max"]) == ({"q1.f": None}, [], 100)
        assert len(student["questions"]) == 21
        for name, part in student["questions"].items():
            if part["reference"]:
                assert part["reason"] is None, name
                ours, theirs = flatten(part["reference"]), flatten(part["answer"])
                assert theirs == pytest.approx(ours, rel=2e-4, abs=2e-7), name
    assert {"q4.a" in student["questions"] for student in grades.values()} == {True, False}


def test_classmates_answers_and_guesses_earn_under_five_percent_of_the_points_on_simulated_data(course, grades):
    right = [{name: part["reference"] for name, part in student["questions"].items()} for student in grades.values()]
    # q3 is on subsamples of real data, whose estimates lie as close together as their standard errors say.
    numeric = [name for name in WORK if name not in ("q4.a", "q6.a", "q6.b", "q6.c") and not name.startswith("q3.")]
    rng = random.Random(0)

    def from_classmate(name, at):
        return rng.choice([other[name] for other in right[:at] + right[at + 1 :] if name in other])

    def guess(name, at):
        """Each number on its own, from the range that the class's answers cover."""
        seen = [flatten(other[name]) for other in right if name in other]
        values = nest({key: rng.uniform(min(s[key] for s in seen), max(s[key] for s in seen)) for key in seen[0]})
        return values | {key: value for key, value in from_classmate(name, at).items() if isinstance(value, int)}

    for source in (from_classmate, guess):
        answers = {id_: {n: source(n, at) for n in numeric if n in right[at]} for at, id_ in enumerate(course.ids)}
        parts = [(n, s["questions"][n]) for id_, s in course.answer_all(answers).items() for n in answers[id_]]
        for _, part in parts:
            if part["points"] is None:  # a TA might give them all
                part["points"] = part["max"]
        share = sum(part["points"] for _, part in parts) / sum(part["max"] for _, part in parts)
        print(
            source.__name__,
            share,
            {n: round(np.mean([p["points"] / p["max"] for m, p in parts if m == n]), 2) for n in numeric},
        )
        assert share < 0.05


def test_a_wrong_estimate_costs_only_its_own_points_and_wrong_working_earns_nothing(course):
    moments = GAMMA + 'shape, rate = 1.4 * shape, 1.2 * rate\nexam.answer("q1.a", shape=shape, rate=rate)'
    sit(course, "s001", {"q1.a": moments, "q2.c": 'hat = 1.1 * D / T + 0.4\nexam.answer("q2.c", rate=hat)'})
    sit(course, "s002", {"q1.a": moments, "q1.b": 'exam.answer("q1.b", mean=shape + rate, hang_up=1 - np.exp(-shape))'})
    graded = course.grade()
    assert list(lost(graded["s001"])) == ["q1.a", "q1.f", "q2.c"]
    followed = [name for name, part in graded["s001"]["questions"].items() if part["reason"] == "follow_through"]
    assert followed == ["q1.b", "q1.c", "q1.d", "q1.e", "q2.d"]
    assert graded["s002"]["questions"]["q1.b"]["points"] == 0


def test_the_solutions_earn_full_marks_and_explain_with_the_students_numbers(course, tmp_path):
    students = course.ids if os.environ.get("SWEEPS") else course.ids[:4]
    for path in course.path.glob("submissions/*"):
        path.unlink()
    graded = course.grade(*(course / f"solutions/SOLUTION-{id_}.ipynb" for id_ in students))
    for id_ in students:
        assert (lost(graded[id_]), graded[id_]["flags"]) == ({"q1.f": None}, [])
    cells = json.loads((course / "solutions/SOLUTION-s001.ipynb").read_text())["cells"]
    words = " ".join(cell["source"] for cell in cells if cell["cell_type"] == "markdown")
    keys = {name: part["reference"] for name, part in graded["s001"]["questions"].items()}
    for number in (
        f"{keys['q1.d']['stat']:.6g}",
        f"{keys['q1.e']['scores'][1]:.7g}",
        f"{keys['q1.b']['mean']:.4g} minutes",
    ):
        assert number in words


def test_a_sheet_holds_no_key_function_or_solution(course):
    text = (course / "sheets/s001.ipynb").read_text()
    assert not re.search(r"gamma\.sf|poisson_score|keys\.py|sets the score|upper tail of the fitted|def judge", text)
    assert "data:image/png;base64," in text


def test_the_shared_notebook_shows_each_student_their_own_paper(tmp_path, capsys):
    course = final(tmp_path / "exam", 4)
    course.generate()
    own = {id_: course.sheet(id_) for id_ in course.ids}
    course.generate("--shared")
    for id_ in course.ids:
        exam, personal = course.exam("exam"), course.exam(id_)
        exam.sign_in(id_)
        assert exam.questions == personal.questions
        assert np.array_equal(exam.data("q3"), personal.data("q3"))
        capsys.readouterr()
        for number in range(1, 8):
            exam.show(f"q{number}")
        shown = capsys.readouterr().out
        assert shown.count("is not on your paper") == 1
        headings = [cell["source"] for cell in own[id_]["cells"] if cell["source"].startswith("##")]
        assert [text for text in headings if text.rpartition("\n\n")[0] not in shown] == []
        sheet = course.sheet("exam")
        sheet["cells"][3]["source"] = sheet["cells"][3]["source"].replace('""', f'"{id_}"')
        sit(course, id_, text=shown, sheet=sheet)
    for student in course.grade().values():
        assert (lost(student), student["flags"]) == ({"q1.f": None}, [])
    assert "Every question is answered" in run("check", course / "submissions/s001.ipynb").out


def test_practice_in_korean_gives_the_graders_verdicts_and_prints(tmp_path):
    course = final(tmp_path / "exam", 1, mode="practice", language="ko")
    course.generate("--format", "ipynb,html,pdf")
    for page in ("sheets/s001.html", "solutions/SOLUTION-s001.html"):
        prose = re.sub(r"<(pre|style)>.*?</\1>", "", (course / page).read_text(), flags=re.S)
        assert not re.search(r"\$|\\[a-z]{2}|\{\{|Tolerance|The right option", prose)
    sheet = course.sheet("s001")
    # The rate is taken for the scale, a mistake that the sheet knows, and the working follows from it.
    slip = GAMMA + 'rate = scale\nexam.answer("q1.a", shape=shape, rate=rate)'
    patience = re.search(READ["PATIENCE"], json.dumps(sheet))[1]
    work = [IMPORTS, slip, *(WORK[name].replace("PATIENCE", patience) for name in ("q1.b", "q1.c", "q1.d"))]
    path = course.submit("s001", *work)
    graded = course.grade()["s001"]["questions"]
    assert [graded[f"q1.{part}"]["reason"] for part in "abcd"] == ["scale_for_rate", *["follow_through"] * 3]
    states = grader.check(path).states
    assert {name: states[name] for name in states if name != "q1.f"} == {
        name: part["verdict"] for name, part in graded.items() if name != "q1.f"
    }
