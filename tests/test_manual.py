"""Follows the tutorial and the recipes as a reader would."""

import shutil

from support import ROOT, Course, run
from test_docs import blocks, commands


def verdicts(student):
    return {name: part["verdict"] for name, part in student["questions"].items()}


def test_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    init, generate, grade = commands("docs/tutorial.md")
    keys, work = blocks("docs/tutorial.md", "python")
    run(*init)
    course = object.__new__(Course)
    course.path = tmp_path / "quiz"
    course.write("exam.toml", "\n".join(blocks("docs/tutorial.md", "toml")))
    course.write("keys.py", keys)
    run(*generate)
    course.submit("s002", work)
    run(*grade)
    grades = course.grades()
    assert list(verdicts(grades["s001"]).values()) == ["correct", "correct", "correct", "manual"]
    assert list(verdicts(grades["s002"]).values())[:2] == ["correct", "correct"]


def test_the_recipes_make_an_exam_whose_solutions_earn_full_marks(tmp_path):
    course = Course(tmp_path / "exam", "\n".join(["format = 2", *blocks("docs/recipes.md", "toml")]), 1, generate=False)
    course.write("keys.py", "\n\n".join(blocks("docs/recipes.md", "python")))
    shutil.copy(ROOT / "templates/examples/final/visits.csv", course.path)
    course.generate()
    found = verdicts(course.grade(course / "solutions")["s001"])
    assert len(found) == 11
    assert {name for name, verdict in found.items() if verdict != "correct"} == {"why"}
