"""Runs the manual's commands and examples."""

import re
import shlex
import urllib.request

import pytest
from support import ROOT, Course, code, refusal, run

import grader
from grader.cli import printing
from grader.cli.arguments import parser

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def commands(*pages):
    lines = [line for page in pages for block in blocks(page, "sh") for line in block.splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("grader ")]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def look_once(server):
        with server:
            assert b"queue" in urllib.request.urlopen(server.url).read()

    monkeypatch.setattr(printing, "review", look_once)  # in place of waiting for Ctrl-C


def test_the_readmes_first_exam(tmp_path):
    for command in commands("README.md"):
        run(*command)
    assert (tmp_path / "midterm/results/grades.csv").read_text().count("graded,40,40") == 1


def test_the_instructors_and_the_tas_guides(tmp_path):
    (tmp_path / "grades.csv").write_text("OrgDefinedId,Midterm Points Grade,End-of-Line Indicator\n#s001,,#\n")
    for command in commands("docs/instructors.md"):
        run(*command)
    (tmp_path / "midterm/submissions/a.ipynb").write_bytes(
        (tmp_path / "midterm/solutions/SOLUTION-s001.ipynb").read_bytes()
    )
    for command in commands("docs/tas.md"):
        run(*command)
    assert "#s001,40.00,#" in (tmp_path / "midterm/results/export/grades.csv").read_text()


@pytest.mark.parametrize(("page", "verdict"), [("docs/students.md", "correct"), ("docs/students.ko.md", "정답")])
def test_the_students_guides(tmp_path, page, verdict):
    import json

    practice, check = commands(page)
    run(*practice)
    notebook = json.loads((tmp_path / check[1]).read_text())
    notebook["cells"].append(code(blocks(page, "python")[0]))
    (tmp_path / check[1]).write_text(json.dumps(notebook))
    assert re.search(f"^q1 +{verdict} ", run(*check, expect=1).out, re.MULTILINE)


def test_the_references_examples(tmp_path):
    course = Course(tmp_path / "exam", blocks("docs/reference.md", "toml")[0])
    assert {student["total"] for student in course.grade(course / "solutions").values()} == {22}
    exec(blocks("docs/reference.md", "python")[0], {})
    assert "grader init" in refusal("grade", "nowhere")


def test_the_reference_lists_every_command_option_and_problem():
    reference = (ROOT / "docs/reference.md").read_text()
    for name, command in parser()._subparsers._group_actions[0].choices.items():
        row = re.search(rf"^\| `grader {name}\b.*", reference, re.MULTILINE)[0]
        options = {action.option_strings[0] for action in command._actions if action.option_strings} - {
            "-h",
            "--no-sandbox",
            "--verbose",
        }
        assert [option for option in options if option not in row] == []
        assert callable(getattr(grader, name))
    for name, problem in grader.problems().items():
        assert re.search(rf"^\|[^|]*`{name}`.*\| {problem.n:,} \|$", reference, re.MULTILINE), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", page.read_text())  # a link in backticks is an example
    targets = re.findall(r"\]\(([^)#:]+)[#)]", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
