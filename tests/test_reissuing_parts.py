"""A reissue may change what a part asks, and old sheets are still judged by what they ask."""

import pytest
from support import flags
from test_parts import OPTIONS, START, head, make, part

COST = 'def cost(estimate):\n    return {"cost": 5 * estimate["mu"]}\n'
STORY = head(extra='prompt = "A minute costs 5 dollars."') + part("a", "estimate")
STORY += part("b", "value", 'prompt = "Estimate the cost."\nkey = "keys.py:cost"') + part("c", "choice", OPTIONS)
STORY += "correct = 1\nshuffle = false\n"
RIGHT = 'estimate(m, s)\nexam.answer("q.b", cost=5 * m)\nexam.answer("q.c", choice=1)'


@pytest.fixture
def course(tmp_path):
    course = make(tmp_path, STORY, keys=COST)
    course.submit("s001", START, RIGHT)
    assert course.grade()["s001"]["total"] == 18
    return course


def test_a_new_story_with_new_answers_leaves_old_sheets_their_keys(course):
    course.edit("5 dollars", "7 dollars")
    course.edit("correct = 1", "correct = 2")
    course.write("keys.py", COST.replace("5", "7"))
    said = course.generate("--reissue", "q").out
    assert "q.b: the sheets of issue 1 keep their own key" in said
    assert "q.c: the sheets of issue 1 keep their own key" in said
    assert course.grade()["s001"]["total"] == 18


def test_a_key_function_for_another_problem_does_not_stop_the_reissue(course):
    course.edit('"normal"', '"exponential"')
    course.write("keys.py", COST.replace('5 * estimate["mu"]', '5 / estimate["rate"]'))
    course.generate("--reissue", "q")
    assert course.grade()["s001"]["total"] == 18


def test_points_and_a_void_follow_a_part_that_got_another_letter(course):
    for old, new in ("cd", "bc", "ab"):
        course.edit(f'id = "{old}"', f'id = "{new}"')
    inserted = part("a", "choice", 'prompt = "New?"\noptions = ["x", "y"]\ncorrect = 1\nvoid = true')
    course.edit('[[question.part]]\nid = "b"', inserted + '[[question.part]]\nid = "b"')
    course.edit('ask = "estimate"\npoints = 6', 'ask = "estimate"\npoints = 8')
    course.generate("--reissue", "q")
    marked = course.grade()["s001"]["questions"]
    assert {name: grade["points"] for name, grade in marked.items()} == {"q.a": 8, "q.b": 6, "q.c": 6}


def test_an_exam_sheet_whose_keys_went_out_for_practice_is_held_once_the_exam_is_set_again(tmp_path):
    course = make(tmp_path, 'mode = "exam"\n' + head() + part("a", "estimate"))
    course.submit("s001", START, "estimate(m, s)")
    for old, new in [('"exam"', '"practice"'), ('"practice"', '"exam"')]:
        course.edit(old, new)
        course.generate()
    student = course.grade()["s001"]
    assert (student["total"], flags(student)) == (None, ["practice_sheet"])


def test_what_followed_from_an_estimate_outlives_its_key_function(course):
    course.submit("s001", START, 'estimate(2 * m, s)\nexam.answer("q.b", cost=10 * m)')
    assert course.grade()["s001"]["questions"]["q.b"]["reason"] == "follow_through"
    course.write("exam.toml", head() + part("a", "estimate"))
    course.write("keys.py", "")
    course.generate("--reissue", "q")
    assert course.grade()["s001"]["questions"]["q.b"]["points"] == 6


def test_a_wider_tolerance_reaches_the_sheets_of_a_question_that_has_since_gained_parts(tmp_path):
    course = make(tmp_path, head(extra="points = 10"))
    course.submit("s001", START, 'exam.answer("q", mu=1.3 * m, sigma=1.3 * s)')
    course.write("exam.toml", head() + part("a", "estimate") + part("b", "loss"))
    course.generate("--reissue", "q")
    assert course.grade()["s001"]["questions"]["q"]["points"] == 0
    course.edit('ask = "estimate"', 'ask = "estimate"\ntolerance = { rtol = 0.4 }')
    assert course.grade()["s001"]["questions"]["q"]["points"] == 10


def test_a_corrected_key_function_reaches_old_sheets_that_all_share_one_table(tmp_path):
    toml = head(extra='data = "x.csv"') + part("b", "value", 'prompt = "?"\nkey = "keys.py:cost"')
    course = make(tmp_path, toml, 2, generate=False, keys=COST.replace("5", "7"))
    course.write("x.csv", "x\n3.1\n4.7\n5.2\n6.9\n8.4\n")
    course.generate()
    course.submit("s001", START, 'exam.answer("q.b", cost=5 * m)')
    course.generate("--reissue", "q")
    course.write("keys.py", COST)
    assert course.grade()["s001"]["total"] == 6
