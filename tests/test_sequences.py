"""Whatever an instructor and a TA do, in whatever order, every mark is kept and right work earns full points.

The answers are typed in as numbers, so they are right only against the data of the sheet that they were made from.
Set SWEEPS to try that many times more sequences.
"""

import json
import os
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule
from marking import mark
from support import Course, code, flags, refusal, zipped

import grader

SWEEPS = int(os.environ.get("SWEEPS", 1))
# Each student hands in by one route, so that which file is their latest is never in doubt.
ROUTES = {"s001": "submissions", "s002": "late", "s003": "download", "s004": "download"}
STUDENTS = st.sampled_from(list(ROUTES))
EXAM = """mode = "{mode}"
question = [
  {{ id = "q1", problem = "centre", points = 10, n = {n}, start = {{ mu = {start} }}, method = "any" }},
  {{ id = "q2", points = 5, ask = "choice", prompt = "Which?", options = {options}, correct = {correct} }},
  {{ id = "q3", points = {points}, ask = "written", prompt = "{prompt}" }},
]
"""
# With a quartic term, the slip that is later corrected, the estimate is not the mean.
PROBLEM = """from grader import Parameter, Problem


def sample(rng, truth, n):
    return {{"x": rng.normal(truth["mu"], 1, n)}}


def log_density(params, data):
    z = data["x"] - params["mu"]
    return -0.5 * z**2 - {quartic} * z**4 - 0.9189385332046727


problem = Problem(
    parameters={{"mu": Parameter("real", truth=(2, 4), start=0)}},
    columns={{"x": "real"}},
    sample=sample,
    log_density=log_density,
    n=20,
)
"""


@dataclass(frozen=True)
class Sheet:
    opening: str  # the notebook up to its setup cell
    mean: float
    options: tuple[str, ...]


class Term(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.course = Course(self.root / "exam", None, list(ROUTES), generate=False)
        self.course.write("templates/centre.md.j2", "Estimate the centre.")
        self.exam = {"mode": "exam", "n": 20, "start": 0, "points": 4, "prompt": "Why?"}
        self.options, self.right, self.density_is_right = ("a", "b", "c"), "b", True
        self.issues = []  # each is a sheet by student
        self.handed_in = {}  # student: (sheet, the option that they chose)
        self.marks = {}  # student: (what they had handed in, the share of the points, comment)
        self.to_name = set()  # paths that the next `grade` is given
        self.in_download = {}
        self.moves = 0

    def save(self):
        correct = self.options.index(self.right) + 1
        self.course.write("exam.toml", EXAM.format(**self.exam, options=list(self.options), correct=correct))
        self.course.write("problems/centre.py", PROBLEM.format(quartic=0 if self.density_is_right else 0.05))

    def issue(self, *reissued):
        self.save()
        grader.generate(self.course.path, reissue=reissued)
        sheets = {
            id_: Sheet(
                json.dumps(self.course.notebook(id_)), float(self.course.exam(id_).data("q1").mean()), self.options
            )
            for id_ in ROUTES
        }
        if self.exam["mode"] == "exam" and sheets not in self.issues:
            self.issues.append(sheets)
        return [sheet.mean for sheet in sheets.values()]

    def send(self, student, sheet):
        notebook = json.loads(sheet.opening)
        choice = sheet.options.index(self.right) + 1
        answers = [f'"q1", mu={sheet.mean}', f'"q2", choice={choice}', '"q3", text="Because."']
        notebook["cells"] += [code(f"exam.answer({answer})") for answer in answers]
        if ROUTES[student] == "download":
            self.in_download[f"{student}.ipynb"] = notebook
            (self.root / "download.zip").write_bytes(zipped(self.in_download))
        else:
            self.course.write(f"{ROUTES[student]}/{student}.ipynb", json.dumps(notebook))
        # A path needs naming only once, however the folder moves after that.
        if student not in self.handed_in:
            self.to_name.add(ROUTES[student])
        self.handed_in[student] = (sheet, self.right)

    @initialize(density_is_right=st.booleans(), students=st.sets(STUDENTS, min_size=2))
    def first_issue(self, density_is_right, students):
        self.density_is_right = density_is_right
        self.means = self.issue()
        for student in sorted(students):
            self.send(student, self.issues[0][student])

    @rule(prompt=st.sampled_from(["Why?", "Why is that?"]), points=st.sampled_from([4, 8]))
    def reword_and_generate(self, prompt, points):
        self.exam |= {"prompt": prompt, "points": points}
        assert self.issue() == self.means

    @rule(right=st.sampled_from("abc"), fix_density=st.booleans())
    def correct(self, right, fix_density):
        self.right, self.density_is_right = right, self.density_is_right or fix_density
        self.save()

    @rule(change=st.sampled_from(["nothing", "n", "start"]))
    def reissue_data(self, change):
        if change != "nothing":
            self.exam[change] -= 1
            self.save()
            for command in ("generate", "grade"):
                assert "--reissue q1" in refusal(command, self.course.path)
        before, self.means = self.means, self.issue("q1")
        assert not np.isin(self.means, before).any()

    @rule(options=st.permutations("abc"))
    def reissue_options(self, options):
        self.options = tuple(options)
        assert self.issue("q2") == self.means

    @rule()
    def practise_then_sit(self):
        self.exam["mode"] = "practice"
        given_away = self.issue()
        self.exam["mode"] = "exam"
        self.means = self.issue("q2", "q3")
        assert not np.isin(self.means, given_away).any()

    @rule(student=STUDENTS, age=st.integers(0, 5))
    def hand_in(self, student, age):
        self.send(student, self.issues[-1 - age % len(self.issues)][student])

    @precondition(lambda self: self.in_download)
    @rule(how=st.sampled_from(["deleted", "another assignment"]))
    def lose_the_download(self, how):
        self.grade()
        self.in_download = {}
        homework = {f"{student}.ipynb": {"cells": [code("print(1)")]} for student in ROUTES}
        (self.root / "download.zip").write_bytes(zipped(homework))
        if how == "deleted":
            (self.root / "download.zip").unlink()

    @rule(keep_the_old=st.booleans())
    def move(self, keep_the_old):
        self.moves += 1
        move = shutil.copytree if keep_the_old else shutil.move
        self.course.path = move(self.course.path, self.root / f"exam {self.moves}")

    @rule(index=st.integers(0, 3), share=st.sampled_from([0, 0.25, 1]), comment=st.sampled_from(["", "좋아요, σ²"]))
    def mark(self, index, share, comment):
        student = sorted(self.handed_in)[index % len(self.handed_in)]
        self.graded()
        with grader.review(self.course.path) as server:
            mark(server.url, student, "q3", points=share * self.exam["points"], comment=comment)
        self.marks[student] = (self.handed_in[student], share, comment)

    @rule()
    def grade(self):
        self.graded()

    def graded(self):
        places = {"submissions": self.course / "submissions", "late": self.course / "late"}
        paths = [places.get(route, self.root / "download.zip") for route in sorted(self.to_name)]
        graded = grader.grade(self.course.path, paths, jobs=1)
        self.to_name = set()
        for student, grade in self.course.grades().items():
            if student in self.handed_in:
                self.check(student, grade)
            else:
                assert grade["status"] == "missing"
        return graded

    def check(self, student, grade):
        estimate, choice, essay = grade["questions"].values()
        assert estimate["points"] == 10 or not self.density_is_right
        assert choice["points"] == (5 if self.handed_in[student][1] == self.right else 0)
        work, share, comment = self.marks.get(student, (None, None, None))
        if work == self.handed_in[student]:
            assert (essay["points"], essay["comment"]) == (share * self.exam["points"], comment)
        else:
            assert (essay["points"], "stale_override" in flags(grade)) == (None, student in self.marks)

    def every_sheet_comes_back(self):
        """Each sequence ends so, with the density put right."""
        self.grade()
        course = self.course
        course.write("problems/centre.py", PROBLEM.format(quartic=0))
        for number, sheets in enumerate(self.issues):
            sheet, notebook = sheets["s001"], json.loads(sheets["s001"].opening)
            choice = sheet.options.index(self.right) + 1
            notebook["cells"] += [code(f'exam.answer("q1", mu={sheet.mean})\nexam.answer("q2", choice={choice})')]
            course.hand_in("s001.ipynb", notebook)
            estimate, choice, _ = course.grade("--jobs", 1)["s001"]["questions"].values()
            assert (estimate["points"], choice["points"]) == (10, 5), number

    def teardown(self):
        try:
            if self.issues and sys.exc_info()[0] is None:
                self.every_sheet_comes_back()
        finally:
            shutil.rmtree(self.root)


TestTerm = Term.TestCase
TestTerm.settings = settings(
    max_examples=6 * SWEEPS,
    stateful_step_count=10,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate, Phase.shrink] if SWEEPS > 1 else [Phase.generate],  # shrinking takes minutes
)
