"""`generate` runs a solution of every part before it issues anything."""

import shlex
import sqlite3
import subprocess
import sys

import pytest
from support import NORMAL, Course, question, refusal, run

from grader.errors import quoted

WAITS = '''"""Waiting times."""

from pathlib import Path

import numpy as np

from grader import Parameter, Problem, tf

{top}


def sample(rng, truth, n):
    scale = 1 / truth["rate"]
    return {{"x": {draw}}}


def log_density(params, data):
    return tf.math.log(params["rate"]) - params["rate"] * data["x"]


problem = Problem({{"rate": Parameter("positive", (1, 3), 0.5)}}, {{"x": "positive"}}, sample, log_density, n=100)
'''
VALUE = 'format = 2\n[[question]]\nid = "q1"\nask = "value"\npoints = 5\nprompt = "Give it."\nkey = "keys.py:area"\n'
CLAIM = '[[question]]\nid = "q2"\nask = "choice"\npoints = 5\nprompt = "Is it so?"\ncorrect = true\n'


def waits(path, top="", draw="rng.exponential(scale, n)"):
    course = Course(path / "exam", question("q1", "waits", "recipe = false"), 2, generate=False)
    course.write("problems/waits.py", WAITS.format(top=top, draw=draw))
    course.write("templates/waits.md.j2", "`x` holds {{ n }} waits.")
    course.write("unit.txt", "1.0\n")
    return course


def keyed(path, keys, toml=VALUE, students=2):
    course = Course(path / "exam", toml, students, generate=False)
    course.write("keys.py", keys.replace("HERE", str(course.path)))
    course.write("unit.txt", "2.0\n")
    return course


def assert_nothing_issued(course):
    assert [name for name in ("sheets", "solutions", "handout") if (course / name).exists()] == []
    with sqlite3.connect(course / "private/gradebook.sqlite") as database:
        for table in ("samples", "revisions", "editions"):
            assert database.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)


@pytest.mark.parametrize(
    ("keys", "line", "words"),
    [
        ('import numpy as np\n\ndef area():\n    return {"a": np.loadtxt("HERE/unit.txt")}', 4, "none of your files"),
        (
            'from pathlib import Path\n\nUNIT = float((Path(__file__).parent / "unit.txt").read_text())\n\ndef area():\n    return {"a": UNIT}',
            3,
            "none of your files",
        ),
        (
            'SIZES = {}\nSIZES["room"] = 12.5\n\ndef area():\n    side = 2\n    return {"a": side * SIZES["room"]}',
            6,
            "one assignment",
        ),
        (
            "import numpy as np\n\ndef area():\n    darts = np.random.rand(50)\n    return {'a': darts.mean()}",
            4,
            "other numbers each time",
        ),
    ],
    ids=["absolute path", "file beside it", "filled in later", "unseeded"],
)
def test_a_key_that_works_only_at_home_is_refused_at_its_line(tmp_path, keys, line, words):
    course = keyed(tmp_path, keys)
    message = refusal("generate", course.path)
    assert f"keys.py, line {line}: The solution of q1" in message
    assert words in message
    assert_nothing_issued(course)


def test_a_module_beside_the_exam_is_not_at_hand(tmp_path, monkeypatch):
    course = keyed(tmp_path, 'import our_units\n\ndef area():\n    return {"a": our_units.ROOM}')
    course.write("our_units.py", "ROOM = 12.5")
    monkeypatch.syspath_prepend(course.path)
    assert "keys.py, line 1: The solution of q1 fails in a notebook: ModuleNotFound" in refusal("generate", course.path)


def test_a_parameter_may_not_hide_a_function_that_a_later_solution_calls(tmp_path):
    course = waits(tmp_path)
    course.write("problems/waits.py", (course / "problems/waits.py").read_text().replace('"rate"', '"pow"'))
    course.write("keys.py", 'def area():\n    return {"a": pow(1.5, 2)}')
    course.edit("recipe = false", "recipe = false\n" + VALUE.removeprefix("format = 2").replace("q1", "q2"))
    assert "waits.py, line 21: The name 'pow' hides Python's own pow()" in refusal("generate", course.path)


def test_a_pooled_question_that_nobody_has_is_proved_too(tmp_path):
    pool = VALUE + CLAIM + '[[pool]]\nquestions = ["q1", "q2"]\n'
    course = keyed(tmp_path / "good", 'def area():\n    return {"a": 2.5}', pool, 8)
    course.generate()
    without = next(student for student in course.ids if course.exam(student).questions == ["q2"])
    course = keyed(
        tmp_path / "bad", 'def area():\n    return {"a": len(open("HERE/unit.txt").read())}', pool, [without]
    )
    assert "keys.py, line 2" in refusal("generate", course.path)


def test_an_issued_question_is_warned_of_each_time_and_a_reissue_is_refused(tmp_path):
    course = keyed(tmp_path, 'def area():\n    return {"a": 2.0}')
    assert "Notes" not in course.generate().out
    course.write("keys.py", f'def area():\n    return {{"a": float(open({str(course / "unit.txt")!r}).read())}}')
    for _ in range(2):
        assert f"q1 is issued already, but: {course / 'keys.py'}, line 2" in course.generate().out
    assert "keys.py, line 2" in refusal("generate", course.path, "--reissue", "q1")


def test_the_training_loop_is_really_run(tmp_path):
    course = Course(tmp_path / "exam", NORMAL, 1, generate=False)
    loop = """mu, sigma = tf.Variable(2.0, dtype="float64"), tf.Variable(3.0, dtype="float64")
values = exam.data("q1")
for _ in range(STEPS):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.math.log(sigma) + (values - mu) ** 2 / (2 * sigma**2))
    for variable, slope in zip([mu, sigma], tape.gradient(loss, [mu, sigma])):
        variable.assign_sub(0.2 * slope)
assert np.isfinite(loss)
exam.answer("q1", mu=mu, sigma=sigma)"""
    course.write("templates/code/estimate.py.j2", loop.replace("STEPS", "50").replace("0.2", "0.001"))
    assert "The solution of q1 does not earn full marks: it gives mu = " in refusal("generate", course.path)
    course.write("templates/code/estimate.py.j2", loop.replace("STEPS", "50").replace("tape.gradient", "tape.slope"))
    assert "estimate.py.j2, line 6: The solution of q1 fails" in refusal("generate", course.path)
    course.write("templates/code/estimate.py.j2", loop.replace("STEPS", "5000").replace("mu=mu", "mu=mu + 0.002"))
    course.edit("n = 200", "n = 200\ntolerance = { atol = 0.001 }")
    assert "line 6, question q1, tolerance: The solution of q1 does not earn" in refusal("generate", course.path)
    course.edit("0.001", "0.01")
    course.generate()


@pytest.mark.parametrize(
    ("top", "draw", "line", "words"),
    [
        ('UNIT = np.loadtxt(Path(__file__).parents[1] / "unit.txt")', "UNIT * rng.exponential(scale, n)", 9, "files"),
        ("", 'np.loadtxt("unit.txt") * rng.exponential(scale, n)', 14, "none of your files"),
        ("", "np.random.exponential(scale, n)", 14, "Draw with `rng` alone"),
    ],
    ids=["file beside it", "working directory", "global generator"],
)
def test_the_shared_notebook_must_repeat_a_draw_without_the_exams_files(tmp_path, monkeypatch, top, draw, line, words):
    course = waits(tmp_path, top, draw)
    monkeypatch.chdir(course.path)
    message = refusal("generate", course.path, "--shared")
    assert f"waits.py, line {line}: The shared notebook cannot repeat the draw of q1" in message
    assert words in message
    assert_nothing_issued(course)


def test_own_sheets_need_no_sampler_but_a_later_shared_notebook_does(tmp_path):
    course = waits(
        tmp_path, 'UNIT = np.loadtxt(Path(__file__).parents[1] / "unit.txt")', "UNIT * rng.exponential(scale, n)"
    )
    course.generate()
    assert "waits.py, line 9" in refusal("generate", course.path, "--shared")
    assert not (course / "sheets/exam.ipynb").exists()


def test_a_change_of_wording_never_imports_tensorflow(tmp_path):
    pool = question("q2", "poisson", "recipe = false") + '[[pool]]\nquestions = ["q1", "q2"]\n'
    course = Course(tmp_path / "exam", "format = 2\n" + NORMAL + pool, 1, generate=False)
    course.generate("--shared")
    course.edit("n = 200", 'n = 200\ntitle = "Heights"\nprompt = "All {{ n }} heights."\nsolution = "Average them."')
    course.write("templates/poisson.md.j2", "Reworded counts.")
    script = "import sys, grader; grader.generate(sys.argv[1]); print('tensorflow' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script, course.path], text=True).strip() == "False"
    assert "q1: Heights" in (course / "sheets/exam.ipynb").read_text()


@pytest.mark.parametrize(
    ("prompt", "line", "words"),
    [
        ("'''\nFine: $x^2$.\n\nIs $\\frac{1}{2$ small?'''", 9, r"The formula $\frac{1}{2$ cannot be typeset"),
        (r'"Is $\\alhpa = {{ 1 + 1 }}$?"', 6, r"The formula $\alhpa = 2$ cannot be typeset"),
        (r'"Is $\theta$ small?"', 6, r"In double quotes, \theta loses its backslash"),
        (r'"Is $\frac{1}{2}$ small?"', 6, r"In double quotes, \frac loses its backslash"),
    ],
)
def test_a_formula_that_will_not_show_is_noted_with_its_line(tmp_path, prompt, line, words):
    course = Course(tmp_path / "exam", "format = 2\n" + CLAIM.replace('"Is it so?"', prompt), 1, generate=False)
    assert f"exam.toml, line {line}: {words}" in course.generate().out


@pytest.mark.parametrize(
    ("template", "line", "words"),
    [
        ("{{ size }} values.", 1, "'size' is undefined"),
        ("One.\n$a^{#1}$", 2, "If this is LaTeX"),
        ("One.\n$\\frac{{a+b}}{2}$", 2, "'a' is undefined"),
        ("One.\n{% raw %} open", 2, "raw"),
        ("One.\n{% macro derivation() %}\n\n{{ known.tau }}{% endmacro %}", 4, "tau"),
        ("One.\n\n{{ n / 0 }}", 3, "division by zero"),
        ("One.\n{{ n | rounded }}", 2, "rounded"),
        ('One.\n{% include "gone.md.j2" %}', 2, "gone.md.j2"),
    ],
)
def test_an_error_in_a_problems_wording_names_the_file_and_the_line(course, template, line, words):
    path = course.write("templates/normal.md.j2", template)
    message = refusal("generate", course.path)
    assert f"{path}, line {line}: " in message
    assert words in message


def test_litter_among_the_solutions_turns_no_format_on(course):
    for name in ("._x.pdf", "._SOLUTION-s001.html", "my notes.pdf"):
        course.write(f"solutions/{name}", "")
    course.generate()
    assert {path.suffix for path in course.path.glob("sheets/*")} == {".ipynb"}


@pytest.mark.parametrize("name", ["midterm", "mid term", "Kim's exam", "$HOME; ls", "중간 고사"])
def test_a_quoted_folder_is_one_word(name):
    assert shlex.split(f"grader generate {quoted(name)}") == ["grader", "generate", name]


def test_suggested_commands_quote_the_folder(tmp_path):
    folder = tmp_path / "mid term"
    assert f"`grader init '{folder}'`" in refusal("generate", folder)
    assert f"grader generate '{folder}'\n" in run("init", folder).out


def test_solutions_in_every_format_can_be_graded_with_nothing_unmatched(tmp_path):
    course = Course(tmp_path / "exam", CLAIM, 1, generate=False)
    course.generate("--format", "ipynb,html,pdf")
    assert course.grade(course / "solutions")["s001"]["total"] == 5
    assert course.results["unmatched"] == []
