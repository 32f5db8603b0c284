"""No total changes unseen."""

import re

from marking import post
from support import Q1, Q2, Course, question, run

import grader
from grader.scoring.student import work_of

NEAR = "x = exam.data('q1')\nexam.answer('q1', mu=x.mean() + 3 * x.std() / len(x)**0.5, sigma=x.std())"


def listed(said):
    return dict(re.findall(r"^  (\w+): (.+ -> .+)$", said, re.MULTILINE))


def changes(course, *options):
    course.grade(*options)
    return listed(course.said)


def exported(course):
    rows = "".join(f"Synthetic {id_},{number},{id_},{id_},A,\n" for number, id_ in enumerate(course.ids))
    path = course.write("lms.csv", "Student,ID,SIS User ID,SIS Login ID,Section,Exam (7)\n" + rows)
    return run("export", course.path, "--into", path, "--column", "Exam").out


def test_grade_gives_the_cause_of_each_change_once(course):
    course.submit("s001", Q1, Q2)
    course.submit("s002", NEAR)
    course.submit("s003", Q2)
    assert changes(course) == {}
    course.submit("s001", Q1)
    (course / "submissions/s003.ipynb").unlink()
    course.submit("s004", Q2)
    course.edit("n = 200", "n = 200\ntolerance = { se = 4 }")
    assert changes(course) == {
        "s001": "20 -> 10 (another file under the same name, s001.ipynb)",
        "s002": "5 -> 10 (q1: its tolerance changed)",
        "s003": "10 -> no total (s003.ipynb is gone, or no longer counts as theirs)",
        "s004": "no total -> 10 (a new file, s004.ipynb)",
    }
    assert changes(course) == {}
    course.edit("points = 10\nn = 400", "points = 4\nn = 400")
    course.enrol(course.ids[1:])
    assert changes(course) == {
        "s001": "10 -> no total (no longer on the roster)",
        "s004": "10 -> 4 (q2: its points changed)",
    }


def test_a_mark_made_in_review_is_listed_by_grade_and_by_export(course):
    course.submit("s001", Q1, Q2)
    course.submit("s002", Q1)
    work = work_of(grader.grade(course.path).works["s001"].claim)
    assert listed(exported(course)) == {}
    with grader.review(course.path) as server:
        assert post(server.url, "mark", question="q2", student=f"s001 {work}", points="3") == 200
    mark = {"s001": "20 -> 13 (q2: a TA's mark of 3)"}
    assert changes(course) == mark
    course.hand_in("s002.ipynb", "{")
    said = exported(course)
    assert listed(said).keys() == {"s001", "s002"}
    assert listed(said)["s001"] == mark["s001"]
    assert "may still hold the earlier score of s002" in said
    assert listed(exported(course)) == {}
    assert "truncated" in changes(course)["s002"]


def test_a_corrected_key_and_a_late_penalty_are_listed_for_everyone(tmp_path):
    course = Course(tmp_path / "exam", question("c", None, "ask = 'choice'\nprompt = 'p'\ncorrect = true"), 14)
    for id_ in course.ids:
        course.submit(id_, "exam.answer('c', choice=2)", name=f"Exam_{id_}_attempt_2027-03-06-13-15-42_a.ipynb")
    course.grade()
    course.edit("correct = true", "correct = false")
    assert changes(course) == dict.fromkeys(course.ids, "0 -> 10 (c: its key changed)")
    course.edit("[[question]]", "[late]\ndue = 2027-03-06T09:00:00+09:00\npenalty_per_day = 0.1\n[[question]]")
    assert changes(course)["s014"].startswith("10 -> 9 (late penalty: Handed in 2027-03-06 13:15")


def test_trying_the_solutions_changes_no_total(course):
    course.submit("s001", Q1)
    course.grade()
    trial = course.write("solutions/s002.ipynb", course.submit("s002", Q1, Q2).read_bytes())
    (course / "submissions/s002.ipynb").unlink()
    assert changes(course, trial) == {}
    assert course.grades()["s002"]["total"] == 20
    assert changes(course) == {}


def test_totals_from_before_there_were_snapshots_are_compared_too(course):
    course.submit("s001", Q1)
    course.write("results/grades.json", '{"format": 1, "students": [{"id": "s001", "total": 7.0}]}')
    assert changes(course)["s001"].startswith("7 -> 10 (the earlier total is from before an upgrade")
