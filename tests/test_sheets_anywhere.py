"""What sheets do on a student's own machine."""

import json
import os
import subprocess

import pytest
from support import BERNOULLI, Q2, Course, execute, flags, printed, question, run, setup_cell

WHY = question("why", None, 'ask = "written"\nprompt = "Why?"')


@pytest.mark.parametrize(("mode", "sheet"), [("exam", "s001"), ("practice", "s001"), ("exam", "exam")])
def test_sheets_run_on_python_3_9_with_only_numpy(tmp_path, mode, sheet):
    if not (python := os.environ.get("SHEET_PYTHON")):
        assert not os.environ.get("CI"), "CI must have a Python 3.9"
        pytest.skip("set SHEET_PYTHON to a Python 3.9 that has NumPy")
    run("init", tmp_path / "exam", "--example", "final", "--seed", "test")
    course = object.__new__(Course)
    course.path = tmp_path / "exam"
    course.edit("format = 2", f'format = 2\nmode = "{mode}"')
    course.generate(*(["--shared"] if sheet == "exam" else []))
    work = """
import sys
assert sys.version_info[:2] == (3, 9)
exam.sign_in("s001")
exam.show("q2")
x, (t, d) = exam.data("q1"), exam.data("q2")
exam.answer("q1.a", shape=x.mean()**2 / x.var(), rate=x.mean() / x.var())
exam.answer("q1.b", mean=x.mean(), hang_up=0.5)
exam.answer("q1.d", stat=3.3, p=0.1, reject=True)
exam.answer("q1.e", choice=1, scores=[1, 2, 3])
exam.answer("q2.c", rate=d.sum() / t.sum())
exam.answer("q6.a", f=lambda x, rate: (x / rate - 1).sum())
exam.answer("q6.b", choice=[1, 2])
exam.check()
"""
    script = course.write("sheet.py", setup_cell(course.sheet(sheet))["source"] + work)
    done = subprocess.run([python, "-I", script], capture_output=True, text=True)
    assert done.stderr == ""
    states = {line.split()[0]: line.split()[1] for line in done.stdout.splitlines() if line.startswith("q")}
    assert {states["q2.c"], states["q6.a"]} == {"correct" if mode == "practice" else "answered"}


@pytest.mark.parametrize(
    "latex",
    [
        r"\frac{n}{\bar x}",
        r"$\theta = \alpha \times \beta$, so $\nabla \tau \neq \rho$ and $\nu \to \varepsilon$",
        r"\begin{aligned} \text{var} \right) \tilde b \end{aligned}",
    ],
)
@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
def test_latex_in_an_ordinary_string_keeps_its_backslashes(tmp_path, latex):
    course = Course(tmp_path / "exam", WHY, 2)
    prose = "It costs $5.\nunless\tof course\nit is $6.\ne.g. here"
    course.submit("s001", f'exam.answer("why", text="""{latex}""")')
    course.submit("s002", f"exam.answer('why', text={prose!r})")
    assert [student["questions"]["why"]["answer"]["text"] for student in course.grade().values()] == [latex, prose]


def test_pytorch_and_jax_values_are_numbers(course):
    torch, jnp = pytest.importorskip("torch"), pytest.importorskip("jax.numpy")
    exam, values = course.exam("s001"), []
    weight = torch.nn.Parameter(torch.tensor([[0.25]]))
    for value in (weight, (2 * weight).sum() / 2, weight.to(torch.bfloat16), [weight], jnp.array([0.25])):
        exam.answer("q2", p=value)
        values.append(exam._answers["q2"].values.get("p"))
    assert values == [0.25] * 5


def test_signing_in_shows_who_it_is_and_starts_afresh_for_another(course, capsys):
    course.generate("--shared")
    exam = course.exam("exam")
    exam.sign_in("s001")
    exam.answer("q2", p=0.5)
    exam.sign_in("s001")
    exam.check()
    said = capsys.readouterr().out
    assert "Signed in as s001, whose name begins with 'S'" in said
    assert said.count("not answered") == 1
    exam.sign_in("s002")
    exam.check()
    assert capsys.readouterr().out.count("not answered") == 2
    with pytest.raises(ValueError, match="not on this exam's roster"):
        exam.sign_in("s0002")
    with pytest.raises(ValueError, match="Type your student id"):
        exam.data("q1")


def test_a_receipt_has_the_students_versions(course):
    import numpy

    assert f"numpy {numpy.__version__}" in printed(execute(course.notebook("s001", Q2)))


def test_a_practice_sheet_handed_in_for_the_exam_is_held_even_without_its_setup_cell(tmp_path):
    course = Course(tmp_path / "exam", 'mode = "practice"\n' + BERNOULLI, 3)
    course.submit("s001", Q2)
    stripped = course.notebook("s002", Q2)
    stripped["cells"].remove(setup_cell(stripped))
    course.hand_in("s002.ipynb", json.dumps(stripped))
    assert course.grade()["s001"]["total"] == 10
    course.edit("practice", "exam")
    course.generate()
    course.submit("s003", Q2)
    assert [(student["total"], flags(student)) for student in course.grade().values()] == [
        (None, ["practice_sheet"]),
        (None, ["practice_sheet"]),
        (10, []),
    ]
