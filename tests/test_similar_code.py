"""The `similar_code` flag, on synthetic students. benchmarks/similar_code.py measures it on whole classes."""

import random

import pytest
from support import Q1, Q2, SMALL, Course, flags, markdown

from grader.records.submission import Cell
from grader.scoring.similar_code import similar_pairs
from grader.scoring.similar_pieces import Pieces, pieces_of

GOLDEN = """import numpy as np
obs = exam.data("q2")
def cost(q):
    return -(obs.sum() * np.log(q) + (obs.size - obs.sum()) * np.log1p(-q))
left, right, ratio = 1e-6, 1 - 1e-6, (np.sqrt(5) - 1) / 2
while abs(right - left) > 3e-9:
    inner, outer = right - ratio * (right - left), left + ratio * (right - left)
    left, right = (left, outer) if cost(inner) < cost(outer) else (inner, right)
    print(f"bracket {left:.5f} to {right:.5f}") if right - left > 0.1 else None
exam.answer("q2", p=0.5 * (left + right))"""
LECTURE = """import numpy as np
x = exam.data("q2")
# start in the middle and follow the gradient of the mean log-likelihood uphill
p = 0.5
for i in range(STEPS):
    gradient = np.mean(x / p - (1 - x) / (1 - p))
    p = np.clip(p + 0.05 * gradient, 0.001, 0.999)
    if i % 100 == 0:
        print("step", i, "p", round(p, 4), "gradient", round(gradient, 4))
exam.answer("q2", p=p)"""
SIGNED = "# Author: Synthetic Writer\n" + Q2


def renamed(source):
    for old, new in {"obs": "sample", "cost": "f", "left": "a", "right": "b", "ratio": "g", "inner": "c"}.items():
        source = source.replace(old, new)
    return source.replace(" * ", "*").replace("1e-6", "0.000001")


def others(student):
    return [flag["other"] for flag in student["flags"] if flag["kind"] == "similar_code"]


def test_copies_are_flagged_without_losing_points_and_followers_of_the_lecture_are_not(tmp_path):
    work = {
        "source": GOLDEN,
        "copy": renamed(GOLDEN),
        "signed": SIGNED,
        "also_signed": SIGNED,
        "plain": Q2,
        "also_plain": Q2,
    }
    work |= {f"follower{at}": LECTURE.replace("STEPS", steps) for at, steps in enumerate(["500"] * 2 + ["900"] * 3)}
    course = Course(tmp_path / "exam", SMALL, [*work, "late"])
    for student, source in work.items():
        course.submit(student, "# Your work\n" + Q1, source)
    graded = course.grade()
    found = {id_: others(student) for id_, student in graded.items() if others(student)}
    assert found == {"source": ["copy"], "copy": ["source"], "signed": ["also_signed"], "also_signed": ["signed"]}
    assert {graded[id_]["total"] for id_ in work} == {20}
    assert "similar code" in (course / "results/report.html").read_text()
    assert not [text for text in ("similar", "also_signed") if text in course.feedback("signed")]
    assert course.grade() == graded
    course.submit("late", Q1, GOLDEN)
    assert others(course.grade()["late"]) == ["source", "copy"]
    assert "similar_code" not in flags(course.grades()["plain"])


def pairs(*sources, text=""):
    return similar_pairs([pieces_of([Cell(1, False, text), Cell(2, True, source)], "Your work") for source in sources])


def test_what_the_sheet_supplied_does_not_count():
    pasted = "# Estimate the share of callers who hang up, and give it to the function below without rounding it\n"
    rest = [Q1, Q2, LECTURE, ""]
    assert pairs(GOLDEN, GOLDEN, *rest) == pairs(pasted + Q1, pasted + Q2, *rest) == [(0, 1)]
    assert pairs(GOLDEN, GOLDEN, *rest, text=markdown(f"Use this:\n```python\n{GOLDEN}\n```")["source"]) == []
    assert pairs(pasted + Q1, pasted + Q2, *rest, text=pasted[2:]) == []


def test_two_notebooks_alone_are_flagged_only_for_a_comment():
    assert (pairs(LECTURE.replace("# start", "start"), LECTURE.replace("# start", "start")), pairs(SIGNED, SIGNED)) == (
        [],
        [(0, 1)],
    )


def test_a_cell_that_python_cannot_read_hides_nothing():
    assert pairs(GOLDEN, "%time\n" + renamed(GOLDEN) + "\n)", Q1, Q2, LECTURE) == [(0, 1)]


@pytest.mark.parametrize("seed", range(5))
def test_any_text_can_be_compared_and_stored(seed):
    rng = random.Random(seed)
    bits = [
        *"\"'#\\\n (){}=.,٣²é",
        '"""',
        "```",
        "1e999",
        "1.",
        ".5e",
        "exam.",
        "import ",
        "f'",
        "x",
        "\ud800",
        "9" * 5000,
    ]
    sources = ["".join(rng.choices(bits, k=rng.choice([0, 5, 400]))) for _ in range(6)]
    notebooks = [pieces_of([Cell(1, True, source), Cell(2, False, source[::-1])], "") for source in sources]
    stored = [Pieces.from_bytes(bytes(notebook)) for notebook in notebooks]
    assert [notebook.code.tolist() for notebook in stored] == [notebook.code.tolist() for notebook in notebooks]
    assert similar_pairs(stored) == similar_pairs(notebooks)
