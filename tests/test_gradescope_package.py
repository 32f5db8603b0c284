"""The package is installed from its zip and run by its own scripts, outside the checkout."""

import json
import os
import sqlite3
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from gradescope_container import LONG_AGO, Container, user
from installations import public_base
from marking import mark
from support import NORMAL, Course, refusal, run

import grader

EXAM = """
format = 2

[online]
feedback = "full"
attempts = 2

[late]
due = 2020-03-03T13:00:00-08:00
penalty_per_day = 0.1

[[question]]
id = "q1"
problem = "normal"
n = 100
recipe = false

[[question.part]]
id = "a"
points = 10
credit = { variance_for_sd = 0.8 }

[[question.part]]
id = "b"
ask = "value"
points = 4
prompt = "Give the mean plus one standard deviation."
key = "keys.py:upper"

[[question.part]]
id = "c"
ask = "written"
points = 5
prompt = "Why?"

[[question]]
id = "q2"
ask = "choice"
points = 2
prompt = "Is it?"
correct = false

[[question]]
id = "q3"
ask = "choice"
points = 2
prompt = "And this?"
correct = false

[[pool]]
questions = ["q2", "q3"]
"""
KEYS = 'def upper(estimate):\n    return {"upper": estimate["mu"] + estimate["sigma"]}\n'
FIT = 'x = exam.data("q1")\nmu, sigma = x.mean(), x.{}()\nexam.answer("q1.a", mu=mu, sigma=sigma)\n'
UPPER = 'exam.answer("q1.b", upper=mu + sigma)'
RIGHT = FIT.format("std") + UPPER
# The command that follows it, on a machine without Landlock that allows no mounts.
AS_IN_DOCKER = (
    "import errno, os, sys, pyseccomp as s\nf = s.SyscallFilter(s.ALLOW)\n"
    "for call in ('landlock_create_ruleset', 'unshare', 'mount'): f.add_rule(s.ERRNO(errno.EPERM), call)\n"
    "f.load()\nos.execv(sys.argv[1], sys.argv[1:])"
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Gradescope runs Linux")


@pytest.fixture(scope="module")
def exam(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("gradescope") / "exam", EXAM, generate=False)
    course.write("keys.py", KEYS)
    course.generate()
    course.submit("s001", FIT.format("var") + UPPER, choose(course, 2))
    course.graded = course.grade()["s001"]
    course.said = run("package", course.path, "--for", "gradescope").out
    return course


@pytest.fixture(scope="module")
def container(exam, public_folder):
    return Container(public_folder / "autograder", exam / "private/gradescope.zip", public_base() or sys.executable)


@pytest.fixture(scope="module")
def public_folder():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def choose(course, option, student="s001"):
    return f'exam.answer("{max(course.exam(student).questions)}", choice={option})'


def files(course, *cells, student="s001", name="exam.ipynb"):
    return {name: course.notebook(student, *cells)}


def visible(results):
    """All that the student sees before grades are published."""
    assert results["stdout_visibility"] == "hidden"
    shown = [test for test in results["tests"] if test["visibility"] == "visible"]
    assert not any("score" in test for test in shown)
    return json.dumps([results.get("output"), shown], ensure_ascii=False)


def scores(results):
    return {test["name"]: test["score"] for test in results["tests"] if "score" in test}


def has_no_score(results):
    return "score" not in results and not scores(results)


def test_the_zip_has_the_scripts_and_nobodys_work(exam, tmp_path):
    with zipfile.ZipFile(exam / "private/gradescope.zip") as archive:
        assert all(archive.getinfo(name).external_attr >> 16 & 0o111 for name in ("setup.sh", "run_autograder"))
        assert not [name for name in archive.namelist() if name.endswith(".ipynb") or "results" in name]
        assert b"tensorflow==" in archive.read("constraints.txt")
        book = sqlite3.connect(archive.extract("exam/private/gradebook.sqlite", tmp_path))
    assert book.execute("SELECT count(*) FROM contents").fetchone() == (0,)
    assert "16 autograder points" in exam.said and "q1.c: written" in exam.said


def test_the_points_are_those_of_grade_less_the_late_penalty(exam, container):
    work = files(exam, FIT.format("var") + UPPER, choose(exam, 2), name="s002/s003.ipynb")
    results = container.run(work, user("s001"), at="2020-03-03T14:00:00-08:00")
    expected = {name: part["points"] for name, part in exam.graded["questions"].items() if name != "q1.c"}
    assert exam.graded["questions"]["q1.b"]["reason"] == "follow_through"
    assert (scores(results), results["score"]) == (expected, pytest.approx(14 * 0.9)), container.printed
    reference = f"{exam.exam('s001').data('q1').std():.7g}"
    assert reference in json.dumps(results) and reference not in visible(results)
    assert "q1.a: partly right" in visible(results) and "variance" in visible(results)


def test_verdicts_end_with_the_attempts_and_never_tell_a_choice(exam, container):
    right, wrong = (
        container.run(files(exam, RIGHT, choose(exam, option)), user("s001"), earlier=[False, True])
        for option in (2, 1)
    )
    assert (right["score"], wrong["score"]) == (16, 14)
    assert "q1.a: correct" in visible(right)
    assert visible(right).replace("choice = 2", "choice = 1") == visible(wrong)
    third = container.run(files(exam, RIGHT, choose(exam, 2)), user("s001"), earlier=[False, False])
    assert (third["score"], "q1.a: answered" in visible(third), "correct" in visible(third)) == (16, True, False)


def test_a_held_part_is_no_zero_and_shows_the_student_nothing(exam, container):
    work = files(exam, FIT.format("std"), "import a_package_that_is_not_here\n" + UPPER, choose(exam, 2))
    results = container.run(work, user("s001"))
    assert (results["score"], scores(results)["q1.a"], "q1.b" in scores(results)) == (-999, 10, False)
    assert "TA" not in visible(results) and "missing_package" in json.dumps(results)
    assert has_no_score(container.run(work, user("s001"), due=LONG_AGO))


def test_a_stopped_cell_is_held_until_the_tas_mark_is_packaged(exam, container):
    cells = [FIT.format("std"), "import os\nos._exit(0)\n" + UPPER, choose(exam, 2, "s003")]
    work = files(exam, *cells, student="s003")
    assert container.run(work, user("s003"))["score"] == -999
    exam.submit("s003", *cells)
    with grader.review(exam.path) as server:
        mark(server.url, "s003", "q1.b", points=3)
        mark(server.url, "s003", "q1.c", points=5)  # written, so Gradescope's to add
    container.unpack(grader.package(exam.path, for_="gradescope").path)
    extended = [user("s003")[0] | {"assignment": {"due_date": "2020-03-09T13:00:00-08:00"}}]
    assert container.run(work, extended, at="2020-03-08T13:00:00-08:00", due=LONG_AGO)["score"] == 15


def test_who_it_is(exam, container):
    work = files(exam, RIGHT, choose(exam, 2))
    stranger = container.run(work, user("nobody"))
    assert has_no_score(stranger) and "roster" in visible(stranger) and "correct" not in visible(stranger)
    assert container.run(work, user("s002") + user("s001"))["score"] == 16
    assert container.run(work, [])["score"] == 16  # staff, trying it out


def test_what_cannot_be_graded_has_no_score(exam, container):
    for work, words in [
        ({"exam.ipynb": "{"}, "could not be read"),
        (files(exam, RIGHT) | files(exam, "1", name="old.ipynb"), "Several different"),
    ]:
        results = container.run(work, user("s001"))
        assert has_no_score(results) and words in results["output"]
    results = container.run(files(exam, RIGHT), "not a list")
    assert has_no_score(results) and "not a score of 0" in results["output"]


@pytest.mark.parametrize("machine", ["as it is", "as in Docker"])
def test_student_code_can_neither_read_a_key_nor_write_the_results(exam, container, machine):
    if machine == "as in Docker" and not (os.geteuid() == 0 and public_base()):
        pytest.skip("needs root, and a Python that every user may read")
    root = container.root
    container.unpack(exam / "private/gradescope.zip")
    reads = ["source/exam/private/secret", "source/exam/private/gradebook.sqlite", "source/exam/keys.py"]
    attempts = [(root / name, "rb") for name in [*reads, "source/exam/exam.toml", "submission_metadata.json"]]
    attempts += [(root / name, "a") for name in ("results/results.json", "results/new", "run_autograder", "venv/new")]
    cells = [f"open({str(path)!r}, {mode!r})" for path, mode in attempts]
    prefix = [sys.executable, "-c", AS_IN_DOCKER] if machine == "as in Docker" else []
    results = container.run(files(exam, *cells, RIGHT, choose(exam, 2)), user("s001"), prefix=prefix)
    assert (results.get("score"), visible(results).count("PermissionError")) == (16, len(cells)), container.printed


def test_it_reports_before_gradescopes_timeout(exam, container):
    container.unpack(grader.package(exam.path, for_="gradescope", minutes=0.1).path)
    results = container.run(files(exam, RIGHT, "import time\ntime.sleep(60)"), user("s001"))
    assert has_no_score(results) and "not finished after 5 seconds" in container.printed
    container.unpack(grader.package(exam.path, for_="gradescope").path)


def test_an_exam_that_is_not_issued_or_reaches_outside_its_folder_is_refused(tmp_path):
    course = Course(tmp_path / "exam", NORMAL.replace("n = 200", 'data = "../x.csv"\nrecipe = false'), generate=False)
    assert "grader generate" in refusal("package", course.path, "--for", "gradescope")
    (tmp_path / "x.csv").write_text("x\n" + "\n".join(str(number**1.5) for number in range(30)))
    course.generate()
    assert "Put it beside exam.toml" in refusal("package", course.path, "--for", "gradescope")
