"""Three problems that were written from the manual alone, and the slips that authors make in them."""

import pytest
from support import Course, question, refusal

PARETO = '''"""The tail index of incomes above a known floor."""

import numpy as np

from grader import Parameter, Problem, tf


def sample(rng, truth, n):
    return {"x": truth["floor"] * (1 + rng.pareto(truth["alpha"], n))}


def log_density(params, data):
    alpha, floor = params["alpha"], params["floor"]
    return tf.math.log(alpha) + alpha * tf.math.log(floor) - (alpha + 1) * tf.math.log(data["x"])


problem = Problem(
    parameters={"alpha": Parameter("positive", truth=(2.5, 4), start=1)},
    columns={"x": "positive"},
    sample=sample,
    log_density=log_density,
    n=300,
    known={"floor": 2.0},
    mistakes={"no_floor": lambda mle, data: {"alpha": 1 / np.log(data["x"]).mean()}},
)
'''
GEOMETRIC = '''"""Tries up to the first success."""

from grader import Parameter, Problem, tf


def sample(rng, truth, n):
    return {"tries": rng.geometric(truth["p"], n)}


def log_density(params, data):
    p = params["p"]
    return tf.math.log(p) + (data["tries"] - 1) * tf.math.log(1 - p)


problem = Problem(
    parameters={"p": Parameter("unit", truth=(0.15, 0.35), start=0.5)},
    columns={"tries": "count"},
    sample=sample,
    log_density=log_density,
    n=300,
)
'''
WALK = '''"""A random walk with a drift."""

import math

import numpy as np

from grader import Parameter, Problem, tf


def sample(rng, truth, n):
    return {"x": np.cumsum(rng.normal(truth["drift"], truth["sigma"], n))}


def log_density(params, data):
    x, sigma = data["x"], params["sigma"]
    steps = tf.concat([x[:1], x[1:] - x[:-1]], axis=0)
    z = (steps - params["drift"]) / sigma
    return -0.5 * z**2 - tf.math.log(sigma) - 0.5 * math.log(2 * math.pi)


problem = Problem(
    parameters={
        "drift": Parameter("real", truth=(1, 2), start=0),
        "sigma": Parameter("positive", truth=(2, 3), start=1),
    },
    columns={"x": "real"},
    sample=sample,
    log_density=log_density,
    n=200,
    dependent=True,
)
'''
FILES = {
    "problems/pareto.py": PARETO,
    "problems/geometric.py": GEOMETRIC,
    "problems/walk.py": WALK,
    "templates/pareto.md.j2": r"`x` holds {{ n }} Pareto incomes above {{ known.floor }}, with index $\alpha$.",
    "templates/geometric.md.j2": "`tries` counts the tries up to a success.\n\n{% macro derivation() %}\n$\\hat p = 1 / \\bar x$\n{% endmacro %}",
    "templates/walk.md.j2": "`x` starts from 0, and takes {{ n }} normal steps.",
    "templates/messages.toml": '[hints]\nno_floor = "Divide by the floor first."',
}
# The problem, the file, the right text, the slip, the text on the line that is to be named, and words of the message.
SLIPS = {
    "numpy's pareto starts at 0": (
        "pareto",
        "py",
        '(1 + rng.pareto(truth["alpha"], n))',
        'rng.pareto(truth["alpha"], n)',
        "def log_density",
        "against the sampler",
    ),
    "lost normaliser": (
        "pareto",
        "py",
        " + alpha * tf.math.log(floor)",
        "",
        "def log_density",
        "disagrees with sample",
    ),
    "np.log": ("pareto", "py", "tf.math.log(alpha)", "np.log(alpha)", "np.log(alpha)", "tf.math.log"),
    "tf.log": ("pareto", "py", "tf.math.log(alpha)", "tf.log(alpha)", "tf.log(alpha)", "log"),
    "undeclared known": ("pareto", "py", '    known={"floor": 2.0},\n', "", 'truth["floor"]', "floor"),
    "mistake gives a number": (
        "pareto",
        "py",
        '{"alpha": 1 / np.log(data["x"]).mean()}',
        '1 / np.log(data["x"]).mean()',
        "no_floor",
        "must return a dict",
    ),
    "known without its prefix": ("pareto", "j2", "known.floor", "floor", "Pareto", "'floor' is undefined"),
    "failures for tries": (
        "geometric",
        "py",
        '(data["tries"] - 1)',
        'data["tries"]',
        "def log_density",
        "disagrees with sample",
    ),
    "a loss for a density": (
        "geometric",
        "py",
        "return tf.math.log(p) + (",
        "return -tf.math.log(p) - (",
        "def log_density",
        "sign",
    ),
    "summed": (
        "geometric",
        "py",
        'return tf.math.log(p) + (data["tries"] - 1) * tf.math.log(1 - p)',
        'return tf.reduce_sum(tf.math.log(p) + (data["tries"] - 1) * tf.math.log(1 - p))',
        "def log_density",
        "one value per observation",
    ),
    "column called x": ("geometric", "py", 'data["tries"]', 'data["x"]', 'data["x"]', "'x'"),
    "bare array": (
        "geometric",
        "py",
        '{"tries": rng.geometric(truth["p"], n)}',
        'rng.geometric(truth["p"], n)',
        "def sample",
        "must return a dict",
    ),
    "start on the edge": ("geometric", "py", "start=0.5", "start=0", "start=0", "between 0"),
    "wrong support": ("geometric", "py", '"count"', '"binary"', "def sample", "0 or 1"),
    "generator's method": (
        "geometric",
        "py",
        'rng.geometric(truth["p"], n)',
        "rng.integers(1, 9, n)",
        "rng.integers",
        "integers",
    ),
    "braces of LaTeX": ("geometric", "j2", r"1 / \bar x", r"\frac{1}{{\bar x}}", r"\frac", "If this is LaTeX"),
    "n - 1 terms": (
        "walk",
        "py",
        "tf.concat([x[:1], x[1:] - x[:-1]], axis=0)",
        "x[1:] - x[:-1]",
        "def log_density",
        "first",
    ),
    "variance for sd": (
        "walk",
        "py",
        'truth["sigma"], n',
        'truth["sigma"] ** 2, n',
        "def log_density",
        "disagrees with sample",
    ),
    "float32 constant": ("walk", "py", "math.log(2 * math.pi)", "tf.math.log(2 * math.pi)", "tf.math.log(2", "float32"),
}


def exam(path, problems):
    course = Course(path, "".join(question(name, name, "recipe = false") for name in problems), 2, generate=False)
    for name, text in FILES.items():
        course.write(name, text)
    return course


def test_without_slips_their_solutions_earn_full_marks(tmp_path):
    course = exam(tmp_path / "exam", ["pareto", "geometric", "walk"])
    course.generate("--shared")
    assert course.grade(course / "solutions/SOLUTION-s001.ipynb")["s001"]["total"] == 30


@pytest.mark.parametrize("slip", SLIPS)
def test_the_message_names_the_line_and_leads_to_the_fix(tmp_path, slip):
    problem, suffix, right, wrong, on_line, words = SLIPS[slip]
    name = f"problems/{problem}.py" if suffix == "py" else f"templates/{problem}.md.j2"
    course, text = exam(tmp_path / "exam", [problem]), FILES[name].replace(right, wrong)
    path = course.write(name, text)
    message = refusal("generate", course.path)
    line = next(number for number, written in enumerate(text.split("\n"), 1) if on_line in written)
    assert f"{path}, line {line}: " in message
    assert words in message
    assert not (course / "sheets").exists()


def test_a_term_lost_from_the_density_is_refused_where_it_changes_the_key(tmp_path):
    course = exam(tmp_path / "exam", ["pareto"])
    course.write("problems/pareto.py", PARETO.replace("(alpha + 1)", "alpha"))
    course.edit("recipe = false", 'ask = "likelihood"\nat = { alpha = 3 }')
    assert "pareto.py, line 12: log_density is not a whole log-density" in refusal("generate", course.path)
