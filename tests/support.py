"""Drives the commands as users do, on synthetic students."""

import contextlib
import io
import json
import re
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from grader.cli import main
from grader.folder import open_folder
from grader.gradebook.journal import Journal
from grader.records.history import Action

ROOT = Path(__file__).parents[1]
GRADER = [sys.executable, "-m", "grader"]

NORMAL = '[[question]]\nid = "q1"\nproblem = "normal"\npoints = 10\nn = 200\n'
BERNOULLI = '[[question]]\nid = "q2"\nproblem = "bernoulli"\npoints = 10\nn = 400\n'
SMALL = NORMAL + BERNOULLI
Q1 = 'x = exam.data("q1")\nexam.answer("q1", mu=x.mean(), sigma=x.std())'
Q2 = 'exam.answer("q2", p=exam.data("q2").mean())'
TF = "import numpy as np\nimport tensorflow as tf"


@dataclass
class Outcome:
    code: int
    out: str
    err: str


def run(*arguments, expect=0):
    """The `grader` command, in this process so that TensorFlow is imported only once."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = main(list(map(str, arguments)))
    assert expect is None or code == expect, out.getvalue() + err.getvalue()
    return Outcome(code, out.getvalue(), err.getvalue())


def refusal(*arguments):
    return run(*arguments, expect=2).err


def spawn(*arguments, **options):
    return subprocess.run([*GRADER, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


def ids(count):
    return [f"s{number:03}" for number in range(1, count + 1)]


class Course:
    def __init__(self, path, toml=SMALL, students=3, seed="test", generate=True):
        self.path = Path(path)
        run("init", self.path, "--seed", seed)
        if toml:
            self.write("exam.toml", toml)
        self.enrol(ids(students) if isinstance(students, int) else students)
        if generate:
            self.generate()

    def __truediv__(self, name):
        return self.path / name

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def edit(self, old, new):
        text = (self / "exam.toml").read_text()
        assert old in text
        self.write("exam.toml", text.replace(old, new, 1))

    def enrol(self, students):
        self.ids = list(students)
        self.write("roster.csv", "id,name\n" + "".join(f"{id_},Synthetic {id_.upper()}\n" for id_ in self.ids))

    def generate(self, *options):
        return run("generate", self.path, *options)

    def sheet(self, student):
        return json.loads((self / f"sheets/{student}.ipynb").read_text())

    def exam(self, student):
        """The `exam` object that a student's setup cell defines."""
        namespace = {}
        exec(setup_cell(self.sheet(student))["source"], namespace)
        return namespace["exam"]

    def notebook(self, student, *cells):
        """The student's sheet up to its setup cell, followed by their own cells."""
        sheet = self.sheet(student)
        sheet["cells"][sheet["cells"].index(setup_cell(sheet)) + 1 :] = map(code, cells)
        return sheet

    def submit(self, student, *cells, name=None):
        return self.hand_in(name or f"{student}.ipynb", self.notebook(student, *cells))

    def hand_in(self, name, content):
        return self.write(f"submissions/{name}", json.dumps(content) if isinstance(content, dict) else content)

    def grade(self, *options, expect=0):
        self.said = run("grade", self.path, *options, expect=expect).out
        return self.grades()

    def grades(self):
        self.results = json.loads((self / "results/grades.json").read_text())
        return {student["id"]: student for student in self.results["students"]}

    def feedback(self, student, suffix="html"):
        return (self / f"results/feedback/{student}.{suffix}").read_text()

    def answer_all(self, answers):
        """Each student types in the given values: {student: {question: {keyword: value}}}."""
        for student, by_question in answers.items():
            self.submit(student, *(f"exam.answer({id_!r}, **{values!r})" for id_, values in by_question.items()))
        return self.grade()


def grade_each(path, notebooks, toml=SMALL, options=()):
    """One batch with a student for each named list of cells."""
    course = Course(path, toml, list(notebooks))
    for student, cells in notebooks.items():
        course.submit(student, *cells)
    course.grade(*options)
    return course


def code(source):
    return {"cell_type": "code", "metadata": {}, "source": source, "outputs": [], "execution_count": None}


def markdown(source):
    return {"cell_type": "markdown", "metadata": {}, "source": source}


def setup_cell(notebook):
    return next(cell for cell in notebook["cells"] if "open_sheet" in cell["source"])


def execute(notebook, **options):
    """Run in a real Jupyter kernel, and return the notebook as it would be saved."""
    cells = [{"id": f"c{index}", **cell} for index, cell in enumerate(notebook["cells"])]
    node = nbformat.from_dict(notebook | {"cells": cells})
    return json.loads(json.dumps(NotebookClient(node, timeout=200, **{"allow_errors": True} | options).execute()))


def printed(notebook):
    outputs = [output for cell in notebook["cells"] for output in cell.get("outputs", [])]
    return "".join("".join(output.get("text", "")) + output.get("evalue", "") for output in outputs)


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, json.dumps(data) if isinstance(data, dict) else data)
    return content.getvalue()


def flags(student):
    return [flag["kind"] for flag in student["flags"]]


def verdicts(student):
    return [question["verdict"] for question in student["questions"].values()]


def question(id_, problem, extra=""):
    return f'[[question]]\nid = "{id_}"\npoints = 10\n' + f'problem = "{problem}"\n' * bool(problem) + extra + "\n"


def recipes(notebook):
    """Each (rate, steps) that a sheet suggests."""
    text = " ".join(" ".join(cell["source"].split()) for cell in notebook["cells"] if cell["cell_type"] == "markdown")
    return [(float(rate), int(steps)) for rate, steps in re.findall(r"learning rate (\S+) and (\d+) steps", text)]


def decide(course, decision):
    with Journal(course / "private").open(writing=True) as journal:
        journal.add(Action("ta", "decide", (decision,)))
    with open_folder(course.path):
        pass
