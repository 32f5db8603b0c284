"""A student is judged by the sheet that they were given, and a correction reaches every sheet."""

import numpy as np
import pytest
from support import NORMAL, Q1, ROOT, SMALL, Course, question, refusal

PICK = question("pick", None, 'ask = "choice"\nprompt = "Which?"\noptions = ["a", "b", "c"]\ncorrect = 3')
CLAIM = question("pick", None, 'ask = "choice"\nprompt = "It is so."\ncorrect = true')


def totals(course):
    return [student["total"] for student in course.grade().values()]


def choose(course, student, choice):
    course.submit(student, f"exam.answer('pick', choice={choice})")


def test_correct_follows_the_options_text_to_every_revision(tmp_path):
    course = Course(tmp_path / "exam", PICK, 2)
    choose(course, "s001", 2)
    course.edit('"a", "b", "c"', '"b", "a", "c"')
    course.generate("--reissue", "pick")
    choose(course, "s002", 1)
    assert totals(course) == [0, 0]
    course.edit("correct = 3", "correct = 1")
    course.edit("Which?", "Which one?")
    assert totals(course) == [10, 10]


def test_a_reissue_that_asks_something_else_leaves_the_old_key(tmp_path):
    course = Course(tmp_path / "exam", CLAIM, 2)
    choose(course, "s001", True)
    course.edit('so."\ncorrect = true', 'not so."\ncorrect = false')
    course.generate("--reissue", "pick")
    choose(course, "s002", False)
    assert totals(course) == [10, 10]
    assert totals(course) == [10, 10]


@pytest.fixture
def own(tmp_path):
    """An exam whose own density is off by one in the mean."""
    course = Course(tmp_path / "exam", NORMAL, 2, generate=False)
    course.right = (ROOT / "problems/normal.py").read_text()
    course.write("problems/normal.py", course.right)
    course.generate()
    course.write("problems/normal.py", course.right.replace('- params["mu"]', '- params["mu"] - 1'))
    course.submit("s001", Q1)
    return course


def test_a_corrected_density_reaches_every_revision(own):
    assert totals(own) == [5, None]
    own.write("problems/normal.py", own.right)
    own.edit("n = 200", "n = 300")
    own.generate("--reissue", "q1")
    own.submit("s002", Q1)
    assert totals(own) == [10, 10]
    own.write("problems/normal.py", own.right.replace('- params["mu"]', '- params["mu"] - 1'))
    assert totals(own) == [5, 5]
    own.write("problems/normal.py", own.right)
    assert totals(own) == [10, 10]


def test_a_reissue_with_another_model_leaves_the_old_keys(own):
    own.write("problems/normal.py", own.right)
    assert totals(own) == [10, None]
    shifted = own.right.replace('- params["mu"]', '- params["mu"] - 1').replace('(truth["mu"]', '(truth["mu"] + 1')
    own.write("problems/normal.py", shifted)
    own.generate("--reissue", "q1")
    own.submit("s002", Q1.replace("x.mean()", "x.mean() - 1"))
    assert totals(own) == [10, 10]


def test_start_values_are_part_of_what_was_issued(course):
    course.edit("n = 200", "n = 200\nstart = { mu = 9 }")
    for command in ("generate", "grade"):
        message = refusal(command, course.path)
        assert "start changed" in message
        assert "--reissue q1" in message


def test_an_exam_after_practice_has_new_data(tmp_path):
    course = Course(tmp_path / "exam", 'mode = "practice"\n' + SMALL + PICK, 1)
    before = course.exam("s001").data("q1")
    course.edit("practice", "exam")
    assert "--reissue pick" in refusal("generate", course.path)
    course.generate("--reissue", "pick")
    after = course.exam("s001").data("q1")
    assert not np.isin(after, before).any()
    course.generate()
    assert np.array_equal(course.exam("s001").data("q1"), after)
