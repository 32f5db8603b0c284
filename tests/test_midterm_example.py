"""`grader init --example midterm`."""

import re

import numpy as np
from support import TF, Course, flags, run


def test_its_solutions_and_the_code_in_their_text_earn_full_marks(tmp_path):
    course = object.__new__(Course)
    course.path = tmp_path / "midterm"
    run("init", course.path, "--example", "midterm", "--seed", "test")
    course.enrol(["solved", "quoted"])
    assert "Notes" not in course.generate().out
    (x, y), (_, other) = (course.exam(student).data("q2") for student in course.ids)
    assert (len(x), x.min(), x.max()) == (10, 20, 30)
    assert not np.allclose(y, other)

    course.hand_in("solved.ipynb", (course / "solutions/SOLUTION-solved.ipynb").read_text())
    quoted = re.findall(r"```python\n(.*?)```", (course / "exam.toml").read_text(), re.DOTALL)
    loads = ['x, y = exam.data("q2")\n'] * 3 + ['t, y = exam.data("q3a")\n', 'x, y = exam.data("q3b")\n']
    course.submit("quoted", TF, *(load + code for load, code in zip(loads, quoted, strict=True)))
    grades = course.grade()
    assert (grades["solved"]["total"], grades["solved"]["max"], flags(grades["solved"])) == (100, 100, [])
    right = [name for name, part in grades["quoted"]["questions"].items() if part["verdict"] == "correct"]
    assert (right, flags(grades["quoted"])) == (["q2.a", "q2.c", "q2.d", "q3a", "q3b"], [])
