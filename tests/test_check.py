import json
import random
import re
import subprocess
import sys

import pytest
from support import Q1, Q2, SMALL, Course, code, execute, printed, question, refusal, run

import grader
from grader.portable.shapes import nest
from grader.runner import sandbox


def check(course, notebook, expect):
    return run("check", course.write("mine.ipynb", json.dumps(notebook)), expect=expect).out


def test_on_an_exam_sheet_right_and_wrong_answers_look_alike(course):
    right = check(course, course.notebook("s001", Q1, Q2), 0)
    wrong = check(course, course.notebook("s001", Q1.replace("std", "var"), 'exam.answer("q2", p=0.3)'), 0)
    assert re.sub(r"[\d.-]", "", right) == re.sub(r"[\d.-]", "", wrong)
    assert "form only" in right


def test_unanswered_invalid_and_failing(course):
    said = check(course, course.notebook("s001", 'exam.answer("q1", mu=[1, 2], sigma=1)', "x = 1\nx / 0"), 1)
    for words in (
        "q1        invalid",
        "q2        not answered",
        "one number",
        "Cell 5 fails",
        "x / 0",
        "ZeroDivisionError",
    ):
        assert words in said
    check(course, course.notebook("s001", Q1, Q2, "1 / 0"), 1)


def test_slow_and_endless_cells(tmp_path):
    course = Course(tmp_path / "exam", "[limits]\ncell_seconds = 3\n" + SMALL, 1)
    spin = "import time\nend = time.process_time() + {}\nwhile time.process_time() < end: pass"
    said = check(course, course.notebook("s001", Q1, spin.format(1.5), spin.format(60), Q2), 1)
    assert all(words in said for words in ("Cell 5 is slow", "Cell 6 fails", "time limit", "q2        answered"))


def test_both_checks_notice_cells_that_ran_out_of_order(course):
    saved = execute(course.notebook("s001", "p = 0.2", "p = 0.4", 'exam.answer("q2", p=p)', Q1, "exam.check()"))
    assert "out of order" in printed(saved)
    assert "restart clears" in printed(saved)
    saved["cells"][3], saved["cells"][4] = saved["cells"][4], saved["cells"][3]
    said = check(course, saved, 0)
    assert "q2 depends on the order" in said
    assert "Saved: p = 0.4. From top to bottom: p = 0.2" in said


def test_check_confines_where_it_can_and_says_when_it_cannot(course, monkeypatch):
    notebook = course.notebook("s001", Q1, Q2, f"open({str(course / 'written')!r}, 'w').close()")
    assert "PermissionError" in check(course, notebook, 1)
    assert not (course / "written").exists()
    monkeypatch.setitem(sys.modules, "nono_py", None)
    sandbox.mechanism.cache_clear()
    assert "no sandbox" in check(course, notebook, 0)
    assert (course / "written").exists()


def test_a_file_that_cannot_be_checked(course):
    assert "setup cell" in refusal("check", course.write("a.ipynb", json.dumps({"cells": [code(Q1)]})))
    assert "PDF" in refusal("check", course.write("a.ipynb", "%PDF"))
    assert "no such file" in refusal("check", course / "absent.ipynb")


def test_check_generate_and_fit_use_nothing_posix_only(course):
    course.write("x.csv", "x\n1\n2\n")
    course.write("mine.ipynb", json.dumps(course.notebook("s001", Q1, Q2)))
    script = (
        "import os, sys, grader\nsys.modules.update(dict.fromkeys(['nono_py', 'pyseccomp', 'grader.runner.trusted.pool']))\n"
        "del os.fork, os.killpg\ngrader.generate('.')\ngrader.fit('normal', 'x.csv')\nassert grader.check('mine.ipynb').passed"
    )
    subprocess.run([sys.executable, "-c", script], cwd=course.path, check=True)


def test_practice_gives_verdicts_and_hints_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for options in (["--seed", "a"], ["--seed", "a"], []):
        run("practice", "normal", "--language", "ko", *options)
    first, second, third = (tmp_path / f"practice{suffix}.ipynb" for suffix in ("", "-2", "-3"))
    assert first.read_bytes() == second.read_bytes() != third.read_bytes()
    assert "already there" in refusal("practice", "--output", first)
    for work, words, code_ in ((Q1, "정답", 0), (Q1.replace("std", "var"), "분산을 제출했습니다", 1)):
        notebook = json.loads(second.read_text())
        notebook["cells"].insert(-1, code(work))
        first.write_text(json.dumps(execute(notebook)))
        assert words in printed(json.loads(first.read_text())).partition("문항")[2]
        assert words in run("check", first, expect=code_).out


@pytest.mark.parametrize("name", grader.problems())
def test_the_practice_verdict_equals_the_graders(tmp_path, capsys, name):
    course = Course(tmp_path / "exam", 'mode = "practice"\n' + question("q", name, "n = 500"), 14)
    rng, answers, said = random.Random(name), {}, {}
    for index, student in enumerate(course.ids):
        exam = course.exam(student)
        key = exam._sheet["questions"]["q"]["key"]
        points = [
            {p: v + rng.gauss(0, key["se"][p] * spread) for p, v in key["expected"].items()}
            for spread in (0, 0.1, 0.3, 3)
        ]
        points += [{p: round(v, 2) for p, v in key["expected"].items()}, *key["mistakes"].values()]
        answers[student] = {"q": nest(points[index % len(points)])}
        exam.answer("q", **answers[student]["q"])
        capsys.readouterr()
        exam.check()
        said[student] = capsys.readouterr().out
    messages = exam._sheet["messages"]
    marks = {student: grade["questions"]["q"] for student, grade in course.answer_all(answers).items()}
    assert len({mark["verdict"] for mark in marks.values()}) > 1
    for student, mark in marks.items():
        assert re.search(rf"^q +{messages['states'][mark['verdict']]}  ", said[student], re.MULTILINE)
        assert messages["hints"].get(mark["reason"], "") in said[student]
