import json
import os
import re
import sqlite3
import subprocess
import sys

import nbformat
import numpy as np
import pytest
from support import (
    BERNOULLI,
    NORMAL,
    Q1,
    Q2,
    SMALL,
    TF,
    Course,
    execute,
    flags,
    printed,
    question,
    recipes,
    refusal,
    run,
    setup_cell,
    spawn,
)

STARTS = {"q1": {"mu": 2, "sigma": 3}, "q2": {"p": 0.3}, "q3": {"beta0": 1, "beta1": 1}, "q4": {"w0": 0.1, "w1": 0.1}}
LOSSES = {
    "q1": "tf.math.log(w[1]) + (x - w[0])**2 / (2 * w[1]**2)",
    "q2": "-x * tf.math.log(w[0]) - (1 - x) * tf.math.log(1 - w[0])",
    "q3": "(y - w[0] - w[1] * x)**2 / 2",
    "q4": "tf.nn.sigmoid_cross_entropy_with_logits(y, w[0] + w[1] * x)",
}


def descent(id_, rate, steps):
    return f"""
data = tf.cast(exam.data("{id_}"), tf.float32)
x, y = data if data.ndim == 2 else (data, None)
w = [tf.Variable(float(value)) for value in {list(STARTS[id_].values())}]
for step in range({steps}):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean({LOSSES[id_]})
    for v, g in zip(w, tape.gradient(loss, w)):
        v.assign_sub({rate} * g)
exam.answer("{id_}", **dict(zip({list(STARTS[id_])}, w)))"""


@pytest.fixture(scope="module")
def midterm(tmp_path_factory):
    return Course(tmp_path_factory.mktemp("midterm") / "exam", None, 40)


def truths(course):
    found = {}
    with sqlite3.connect(course / "private/gradebook.sqlite") as database:
        for student, id_, truth in database.execute("SELECT student, question, truth FROM samples"):
            found.setdefault(student, {})[id_] = json.loads(truth)
    return found


def totals(grades):
    return {student["total"] for student in grades.values()}


def test_sheets_and_solutions_are_valid_notebooks_with_different_data(midterm):
    for path in [*midterm.path.glob("sheets/s00*"), *midterm.path.glob("solutions/*s00*")]:
        nbformat.validate(json.loads(path.read_text()))
    assert len({midterm.exam(student).data("q1")[0] for student in midterm.ids}) == 40
    x, y = midterm.exam("s001").data("q4")
    assert (x.dtype, y.dtype, x.shape) == (np.float64, np.float64, (2000,))
    assert "tf.GradientTape" in (midterm / "solutions/SOLUTION-s001.ipynb").read_text()


def test_solutions_earn_everything_and_blank_sheets_nothing_and_neither_stays_behind(midterm):
    assert totals(midterm.grade(midterm / "solutions")) == {40}
    assert totals(midterm.grade(midterm / "sheets")) == {0}
    assert {student["status"] for student in midterm.grade().values()} == {"missing"}


def test_the_suggested_recipe_earns_full_marks_in_float32(midterm):
    for student in midterm.ids:
        suggested = zip(STARTS, recipes(midterm.sheet(student)), strict=True)
        midterm.submit(student, TF, *(descent(id_, *recipe) for id_, recipe in suggested))
    assert totals(midterm.grade()) == {40}


def test_true_and_start_values_earn_nothing(midterm):
    assert totals(midterm.answer_all(truths(midterm))) == {0}
    assert totals(midterm.answer_all(dict.fromkeys(midterm.ids, STARTS))) == {0}


def test_classmates_answers_earn_under_five_percent_and_are_flagged(midterm):
    grades = midterm.answer_all(dict.fromkeys(midterm.ids, STARTS))
    keys = [{id_: marked["reference"] for id_, marked in grades[s]["questions"].items()} for s in midterm.ids]
    earned = []
    for shift in range(1, 6):
        grades = midterm.answer_all(dict(zip(midterm.ids, keys[shift:] + keys[:shift], strict=True)))
        earned += [student["total"] for student in grades.values()]
        assert midterm.ids[shift] in grades["s001"]["flags"][0]["detail"]
    assert np.mean(earned) < 0.05 * 40


def test_a_sheet_holds_no_key_truth_or_secret(midterm):
    text = (midterm / "sheets/s001.ipynb").read_text()
    grades = (
        midterm.grade(midterm / "sheets/s001.ipynb") if not any(midterm.path.glob("submissions/*")) else midterm.grade()
    )
    hidden = [marked["reference"] for marked in grades["s001"]["questions"].values()] + list(
        truths(midterm)["s001"].values()
    )
    numbers = np.array([float(number) for number in re.findall(r"-?\d+\.\d{3,}", text)])
    assert len(numbers) and len(hidden) == 8
    assert not [value for point in hidden for value in point.values() if np.isclose(numbers, value, rtol=1e-5).any()]
    assert not re.search(r"def judge|log_density|def sample|secret|\btruth\b", text)


def test_a_sheet_runs_in_a_kernel_that_has_only_numpy(midterm):
    sheet = midterm.sheet("s001")
    only_numpy = (
        "import sys\nclass OnlyNumPy:\n    def find_spec(self, name, *rest):\n"
        "        if name.split('.')[0] not in {*sys.stdlib_module_names, 'numpy', *sys.modules}:\n"
        "            raise ModuleNotFoundError(name)\nsys.meta_path.insert(0, OnlyNumPy())"
    )
    sheet["cells"].insert(0, {**sheet["cells"][-1], "id": "guard", "source": only_numpy})
    text = printed(execute(sheet, allow_errors=False))
    assert text.count("not answered") == 8
    assert "form only" in text
    assert "out of order" not in text


def test_the_same_secret_gives_the_same_bytes_in_another_process(tmp_path):
    first, second = Course(tmp_path / "a", generate=False), Course(tmp_path / "b", generate=False)
    first.generate("--format", "ipynb,html,pdf")
    assert spawn("generate", second.path, "--format", "ipynb,html,pdf").returncode == 0
    for path in [*first.path.glob("sheets/*"), *first.path.glob("solutions/*")]:
        assert path.read_bytes() == (second.path / path.relative_to(first.path)).read_bytes(), path


def test_other_students_and_questions_change_nobodys_data(course, tmp_path):
    other = Course(tmp_path / "other", BERNOULLI + question("q0", "poisson") + NORMAL, ["late", "s002", "s001"])
    for id_ in ("q1", "q2"):
        assert np.array_equal(other.exam("s001").data(id_), course.exam("s001").data(id_))
    before = (course / "sheets/s001.ipynb").read_bytes()
    course.enrol(["late", *course.ids])
    course.edit("n = 200", "n = 200\ntolerance = { atol = 9 }")
    course.grade()
    course.edit("tolerance = { atol = 9 }", "")
    assert "Changed" not in course.generate().out
    assert (course / "sheets/s001.ipynb").read_bytes() == before
    assert np.array_equal(other.exam("late").data("q1"), course.exam("late").data("q1"))


def test_init_draws_a_private_secret_and_keeps_it_out_of_git(tmp_path):
    run("init", tmp_path / "a")
    (tmp_path / "a/problems").mkdir()
    (tmp_path / "a/problems/mine.py").write_text("")
    run("init", tmp_path / "b", "--from", tmp_path / "a")
    assert (tmp_path / "a/private/secret").read_text() != (tmp_path / "b/private/secret").read_text()
    assert [os.stat(tmp_path / "a" / name).st_mode & 0o077 for name in ("private", "private/secret")] == [0, 0]
    subprocess.run(["git", "init", "-q"], cwd=tmp_path / "b", check=True)
    listed = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=tmp_path / "b", text=True)
    assert listed.split() == [".gitignore", "exam.toml", "problems/mine.py"]
    assert "already there" in refusal("init", tmp_path / "a")


def test_a_lost_or_replaced_secret_is_refused(course):
    course.write("private/secret", "another\n")
    assert "not the one" in refusal("generate", course.path)
    (course / "private/secret").unlink()
    assert "Restore private/" in refusal("generate", course.path)


def test_a_newer_gradebook_is_refused(course):
    with sqlite3.connect(course / "private/gradebook.sqlite") as database:
        database.execute("PRAGMA user_version = 99")
    assert "newer" in refusal("grade", course.path)


def test_rewording_and_new_tolerances_need_only_generate(course):
    course.submit("s001", Q1, Q2)
    before = course.exam("s001").data("q1")
    course.write("templates/normal.md.j2", "A corrected wording for {{ n }} values.")
    course.edit("n = 200", "n = 200\ntolerance = { atol = 0.25 }")
    assert "Changed 6 sheets" in course.generate().out
    text = (course / "sheets/s001.ipynb").read_text()
    assert "A corrected wording for 200 values." in text
    assert "± 0.25" in text
    assert np.array_equal(course.exam("s001").data("q1"), before)
    assert course.grade()["s001"]["questions"]["q1"]["tolerance"] == {"mu": 0.25, "sigma": 0.25}


def test_changed_data_need_a_reissue_and_then_both_sheets_count(course):
    course.submit("s001", Q1, Q2)
    stripped = course.notebook("s003", Q1, Q2)
    before = (course / "sheets/s001.ipynb").read_bytes()
    course.edit("n = 200", "n = 300")
    assert "--reissue q1" in refusal("generate", course.path)
    assert "--reissue q1" in refusal("grade", course.path)
    assert (course / "sheets/s001.ipynb").read_bytes() == before
    course.generate("--reissue", "q1")
    course.submit("s002", 'assert len(exam.data("q1")) == 300\n' + Q1, Q2)
    course.hand_in("s003.ipynb", stripped | {"cells": stripped["cells"][-2:]})
    old = json.loads(before)
    namespace = {}
    exec(setup_cell(old)["source"], namespace)
    grades = course.grade()
    assert [grades[student]["total"] for student in ("s001", "s002", "s003")] == [20, 20, 20]
    assert grades["s001"]["questions"]["q1"]["reference"]["mu"] == pytest.approx(namespace["exam"].data("q1").mean())
    assert flags(grades["s003"]) == ["unknown_edition"]


def test_questions_can_be_voided_removed_and_added(course):
    course.submit("s001", 'exam.answer("q1", mu=0, sigma=9)\nexam.data("q1")\n' + Q2)
    course.edit("n = 200", "n = 200\nvoid = true")
    student = course.grade()["s001"]
    assert (student["total"], student["max"], student["questions"]["q1"]["reason"]) == (10, 10, "void")
    course.write("exam.toml", BERNOULLI)
    assert course.grade()["s001"]["total"] == 10
    course.write("exam.toml", SMALL + question("q3", "poisson"))
    assert "No sheet has this question" in refusal("grade", course.path)
    course.generate()
    assert flags(course.grade()["s001"]) == ["old_sheet"]


def test_a_failed_generate_issues_nothing(tmp_path):
    course = Course(tmp_path / "exam", generate=False)
    course.write("templates/header.md.j2", "# Title\n\n{{ studnet.name }}")
    assert "header.md.j2, line 3: 'studnet' is undefined" in refusal("generate", course.path)
    course.write("templates/header.md.j2", "# Title\n{% if %}")
    assert "header.md.j2, line 2" in refusal("generate", course.path)
    course.write("templates/header.md.j2", "# Our own header")
    course.edit("n = 200", "n = 100")
    course.generate()
    course.submit("s001", Q1, Q2, name="anything.ipynb")
    assert course.grade()["s001"]["total"] == 20


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        (question("q", "normal", "tolerance = { atol = 50 }\nn = 50"), "After 100 draws"),
        (question("q", "bernoulli", "n = 1"), "Raise 'n'"),
        (question("q", "normal", 'ask = "likelihood"\nlog = false\nat = { mu = 1, sigma = 1 }'), "log = true"),
        (question("q", "bernoulli", 'ask = "steps"\nsteps = 3\nrate = 50'), "Lower 'rate'"),
    ],
)
def test_a_question_that_cannot_be_passed_fairly_is_refused(tmp_path, asked, words):
    course = Course(tmp_path / "exam", asked, generate=False)
    message = refusal("generate", course.path)
    assert words in message
    assert "question q" in message
    assert not (course / "sheets").exists()


@pytest.mark.parametrize("keys", ["tolerance = { atol = 1e-6 }", "truth = { mu = 1e7 }"])
def test_a_sheet_goes_without_a_recipe_that_cannot_be_verified(tmp_path, keys):
    course = Course(tmp_path / "exam", question("q", "normal", f"n = 50\n{keys}"), 1, generate=False)
    assert "q: the sheet has no recipe" in course.generate().out
    assert recipes(course.sheet("s001")) == []


def test_the_shared_notebook_repeats_each_students_draw(tmp_path):
    course = Course(tmp_path / "exam", SMALL + question("q3", "logistic_regression"), ["20270001", "ab_c", "s003"])
    own = course.exam("ab_c")
    for path in course.path.glob("sheets/*"):
        path.unlink()
    course.generate("--shared")
    assert [path.name for path in course.path.glob("sheets/*")] == ["exam.ipynb"]
    text = (course / "sheets/exam.ipynb").read_text()
    assert len(text) < 60_000
    assert not re.search("20270001|ab_c|s003|Synthetic|def judge", text)
    nbformat.validate(json.loads(text))
    shared = course.exam("exam")
    with pytest.raises(ValueError, match="Type your student id"):
        shared.data("q1")
    with pytest.raises(ValueError, match="not on this exam's roster"):
        shared.sign_in("nobody")
    shared.sign_in(" AB_C ")
    assert all(np.array_equal(shared.data(id_), own.data(id_)) for id_ in ("q1", "q2", "q3"))

    def signed(id_):
        return course.notebook("exam", f"student_id = {id_}\nexam.sign_in(student_id)", Q1, Q2)

    path = course.hand_in("exam.ipynb", execute(signed(20270001)))
    course.hand_in("s003.ipynb", signed('"ab_c"'))
    course.hand_in("exam (1).ipynb", signed('"s004"'))
    grades = course.grade()
    assert (grades["20270001"]["total"], flags(grades["20270001"])) == (20, [])
    assert (grades["s003"]["total"], flags(grades["s003"])) == (20, ["wrong_sheet"])
    assert "ab_c" not in course.feedback("s003")
    assert "'s004'" in course.results["unmatched"][0]["why"]
    assert run("check", path, expect=1).out.count("not answered") == 1


def test_a_practice_exam_has_no_shared_notebook(course):
    course.generate("--shared")
    course.write("exam.toml", 'mode = "practice"\n' + SMALL)
    assert "Drop --shared" in refusal("generate", course.path, "--shared")
    assert "Remove sheets/exam.ipynb" in refusal("generate", course.path)


def test_help_and_rescoring_never_import_tensorflow(course):
    course.submit("s001", Q1, Q2)
    course.grade()
    course.edit("points = 10", "points = 3\ntolerance = { se = 0.3 }")
    script = "import sys, grader; grader.problems(); done = grader.grade(sys.argv[1]); print(done.ran, 'tensorflow' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script, course.path], text=True).split() == ["0", "False"]
    assert course.grades()["s001"]["total"] == 13
    helped = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "grader", "--help"], capture_output=True, text=True
    )
    assert "generate" in helped.stdout
    assert "numpy" not in helped.stderr
