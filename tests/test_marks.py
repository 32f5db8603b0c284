"""What marks, rubrics and undo do to grades, through the review page's forms."""

import random
import shutil
import sqlite3
import threading
from contextlib import closing

import pytest
from flask import Flask, abort, g
from marking import ESSAY, eventually, form_of, get, mark, post, send, write_answer
from support import NORMAL, Q1, Course, flags, question, refusal

import grader
from grader.folder import open_folder
from grader.grading.runs import RunOptions, Runs
from grader.web.backend import Backend
from grader.web.staff import staff_pages

LIKELIHOOD, SCORE = "exam:writes the likelihood", "exam:sets the score to zero"
IN_PARTS = """format = 2
pool = [{ questions = ["p1", "p2"] }]
question = [
  { id = "q1", problem = "normal", n = 50, part = [
    { id = "a", points = 1, solution = "It uses all {{ n }} values." },
    { id = "b", points = 1, ask = "written", prompt = "Why, with {{ n }} values?" },
  ] },
  { id = "p1", points = 1, ask = "choice", prompt = "True?", correct = true },
  { id = "p2", points = 1, ask = "written", prompt = "Why not?" },
]
"""


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("marks") / "exam", NORMAL + ESSAY, 5)
    for student in ("s001", "s002"):
        write_answer(course, student, f"The answer of {student}.", work=[Q1])
    write_answer(course, "s003", "Another.", work=["exam.answer('q1', mu=-50, sigma=90)"])
    course.grade()
    return course


@pytest.fixture
def course(graded, tmp_path):
    copy = object.__new__(Course)
    copy.path, copy.ids = shutil.copytree(graded.path, tmp_path / "exam"), graded.ids
    return copy


@pytest.fixture
def server(course):
    with grader.review(course.path, marker="Ana") as server:
        yield server


def part(server, student, name="why"):
    return server.backend.graded().works[student].grade.questions[name]


def test_points_are_read_as_people_type_them_or_refused(server):
    for typed, meant in {
        "0,5": 0.5,
        " 7.25 ": 7.25,
        ",5": 0.5,
        "７": 7,
        "3.": 3,
        "+2": 2,
        "1,000": 1,
        "": None,
    }.items():
        mark(server.url, "s001", "why", points=typed)
        assert part(server, "s001").points == meant, typed
    for typed in ("11", "-1", "nan", "1e0", "1_0", "1 0", "0,5,", "1/2", "½", "2²", "five"):
        assert post(server.url, "mark", **form_of(server.url, "s001", "why"), points=typed) == 400, typed
    assert part(server, "s001").points is None


def test_a_comment_on_the_right_answers_leaves_an_override_alone(server):
    mark(server.url, "s003", "q1", points="10")
    assert "Save for all 3" not in get(server.url + "question/q1")
    students = [form_of(server.url, student, "q1")["student"] for student in ("s001", "s002", "s003")]
    assert post(server.url, "mark", question="q1", student=students, comment="Good") == 200
    assert (part(server, "s003", "q1").points, part(server, "s003", "q1").comment) == (10, "Good")


def test_the_same_form_sent_twice_is_one_decision(server):
    for action, form in [
        ("mark", form_of(server.url, "s001", "why") | {"points": "4", "tick": SCORE}),
        ("item", {"question": "why", "text": "Neat", "points": "1"}),
        ("seen", {"student": "s001", "flag": "late: a day"}),
    ]:
        assert [post(server.url, action, **form) for _ in range(2)] == [200, 200]
    assert len(server.backend.view().history.actions) == 3


def test_of_two_saves_at_one_moment_one_is_shown_the_other(course, server):
    with grader.review(course.path, marker="Bo") as other:
        for student in ("s001", "s002", "s003"):
            form, replies = form_of(server.url, student, "why"), {}

            def save(url, points, form=form, replies=replies):
                replies[post(url, "mark", **form, points=points)] = points

            threads = [threading.Thread(target=save, args=pair) for pair in ((server.url, 1), (other.url, 2))]
            for step in (threading.Thread.start, threading.Thread.join):
                list(map(step, threads))
            assert replies.keys() == {200, 409}
            assert part(server, student).points == part(other, student).points == replies[200]


def test_decisions_on_files_and_items_are_not_replaced_from_an_old_page(server):
    attempt = server.backend.graded().works["s003"].claim.chosen
    file = {"file": attempt.file, "digest": attempt.digest}
    item = {"question": "why", "item": SCORE, "text": "score"}
    assert post(server.url, "assign", **file, how="ignore") == post(server.url, "item", **item, points=4) == 200
    for status, reply in (
        send(server.url, "assign", **file, student="s004"),
        send(server.url, "item", **item, points=1),
    ):
        assert (status, "Ana changed this" in reply["error"]) == (400, True)


def test_a_save_is_stopped_when_the_grader_has_changed_its_own_points(course, server):
    form = form_of(server.url, "s003", "q1")
    course.edit("points = 10", "points = 20")
    eventually(lambda: part(server, "s003", "q1").max == 20)
    status, reply = send(server.url, "mark", **form, points="10")
    assert (status, "graded again" in reply["changes"][0]) == (409, True)


def test_marks_follow_exam_toml_and_wait_when_their_item_has_gone(course):
    with grader.review(course.path) as server:
        mark(server.url, "s001", "why", tick=[LIKELIHOOD, SCORE], points="6")
        mark(server.url, "s002", "why", tick=SCORE)
        mark(server.url, "s003", "q1", points="4")
        assert post(server.url, "item", question="why", item=SCORE, text="finds the root", points="4") == 200
    assert [course.grades()[id_]["questions"]["why"]["points"] for id_ in ("s001", "s002")] == [7, 4]
    course.edit('zero", 3]', 'zero", 1]')
    course.edit("points = 10", "points = 20")
    grades = course.grade()
    assert grades["s002"]["questions"]["why"]["rubric"] == [{"text": "finds the root", "points": 1}]
    assert grades["s003"]["questions"]["q1"]["points"] == 8
    course.edit("writes the likelihood", "states the likelihood")
    grades = course.grade()
    assert (grades["s001"]["total"], flags(grades["s001"]), grades["s002"]["total"]) == (None, ["stale_override"], 21)
    with grader.review(course.path) as server:
        mark(server.url, "s001", "why", tick="exam:states the likelihood")
    assert course.grades()["s001"]["questions"]["why"]["points"] == 4


def test_a_rubric_of_deductions_counts_down_even_after_a_bonus_is_added(course):
    course.edit(ESSAY[ESSAY.index("rubric") :], 'rubric = [["no log", -4], ["no check", -7]]\n')
    with grader.review(course.path) as server:
        mark(server.url, "s001", "why", tick="exam:no log")
        mark(server.url, "s002", "why", tick=["exam:no log", "exam:no check"])
        assert post(server.url, "item", question="why", text="Elegant", points="1") == 200
        assert [part(server, student).points for student in ("s001", "s002")] == [6, 0]


def test_an_item_that_is_removed_or_undone_comes_back_with_its_ticks(server):
    added = send(server.url, "item", question="why", text="Neat", points="1")[1]["undo"]
    neat = server.backend.view().rubric("why").offered[-1].id
    assert "Now 4 of 10" in mark(server.url, "s001", "why", tick=[neat, SCORE])["said"]
    assert "ticked for 1 student" in send(server.url, "undo", action=added)[1]["said"]
    mark(server.url, "s001", "why", comment="Meanwhile")
    assert post(server.url, "item", question="why", item=SCORE, text="any", points="3", remove="yes") == 200
    assert part(server, "s001").waits
    assert post(server.url, "undo") == post(server.url, "redo", action=added) == 200
    assert part(server, "s001").points == 4


def test_a_held_written_answer_is_shown_in_full(course):
    text = "The score is zero at the mean, " * 5 + "and that is the end."
    notebook = course.notebook("s004", Q1, "exam.answer('why', text=gone)")
    receipt = {"output_type": "stream", "name": "stdout", "text": f"[why] recorded: text = {text!r}\n"}
    notebook["cells"][-1]["outputs"] = [receipt]
    course.hand_in("s004.ipynb", notebook)
    with grader.review(course.path) as server:
        assert part(server, "s004").reason == "not_reproduced"
        assert all(text in get(server.url + path) for path in ("question/why", "student/s004"))


def test_every_page_opens_on_an_exam_with_parts_and_pools(tmp_path):
    course = Course(tmp_path / "exam", IN_PARTS, 4)
    for student in course.ids[1:]:
        course.hand_in(f"{student}.ipynb", course.sheet(student))
    with grader.review(course.path) as server:
        graded = server.backend.graded()
        assert graded.parts == ["q1.a", "q1.b", "p1", "p2"]
        pages = ["", "students", "files", "log", "file/s002", "compare?a=s002&b=s003"]
        pages += [*(f"student/{id_}" for id_ in course.ids), *(f"question/{name}" for name in graded.parts)]
        for page in pages:
            assert "{{" not in get(server.url + page), page
        assert "Why, with 50 values?" in get(server.url + "question/q1.b")


def test_shuffled_choices_are_grouped_by_what_was_chosen(tmp_path):
    asked = "ask = 'choice'\nprompt = 'Which?'\noptions = ['mean', 'median', 'mode']\ncorrect = 1\nshuffle = true"
    course = Course(tmp_path / "exam", "format = 2\n" + question("c", None, asked), 6)
    for student, graded in course.grade().items():
        wanted = "median" if student < "s005" else "mode"
        number = [option["text"] for option in graded["options"]["c"]].index(wanted) + 1
        course.submit(student, f"exam.answer('c', choice={number})")
    with grader.review(course.path) as server:
        assert len({part(server, student, "c").answer["choice"] for student in course.ids[:4]}) > 1
        assert "Save for all 4" in get(server.url + "question/c")


def test_one_decision_covers_those_whom_the_same_edit_repairs(course):
    for student, data in (("s001", "x"), ("s002", "heights")):
        course.submit(student, f"{data} = exam.data('q1')\nexam.answer('q1', mu=-{data}.mean(), sigma={data}.std())")
    course.submit("s004", "x = exam.data('q1')\nexam.answer('q1', mu=x.mean(), sigma=2 * x.std())")
    with grader.review(course.path) as server:
        assert all(part(server, student, "q1").repair for student in ("s001", "s002", "s004"))
        page = get(server.url + "question/q1")
    assert all(words in page for words in ("Save for all 2", "<del>-</del>x.mean", "<del>-</del>heights.mean"))


def test_the_queue_is_empty_only_when_all_who_handed_in_have_a_total(course):
    course.hand_in("s004.ipynb", "{")
    course.submit("s005", "1", name="a.ipynb")
    course.submit("s005", "2", name="b.ipynb")
    with grader.review(course.path) as server:
        assert "why</b>: 3 waiting" in get(server.url)
        assert "3 of 3 waiting" in get(server.url + "question/why")
        for student in ("s001", "s002", "s003"):
            mark(server.url, student, "why", points="1")
        for student in ("s004", "s005"):
            for flag in server.backend.graded().works[student].grade.flags:
                assert post(server.url, "seen", student=student, flag=flag.label) == 200
        for student, name in [("s004", "q1"), ("s004", "why"), ("s005", "q1"), ("s005", "why")]:
            assert "Nothing needs you" not in get(server.url)
            assert f"Synthetic {student.upper()}" in get(server.url)
            mark(server.url, student, name, points="0")
        assert "Nothing needs you" in get(server.url)


def test_no_notebook_runs_in_a_request_and_a_command_need_not_wait_for_the_rest(course, server, monkeypatch):
    running, go_on, threads, results = threading.Event(), threading.Event(), [], Runs._results

    def held_up(*arguments):
        for result in results(*arguments):
            threads.append(threading.current_thread().name)
            running.set()
            assert go_on.wait(60)
            yield result

    monkeypatch.setattr(Runs, "_results", held_up)
    for student in ("s004", "s005"):
        write_answer(course, student, "Late.", work=[Q1])
    assert running.wait(60)
    mark(server.url, "s001", "why", points="3")
    assert "Grading what has changed" in get(server.url)
    threading.Timer(0.5, go_on.set).start()
    assert course.grade()["s001"]["total"] == 13
    assert threads == ["refresher", "MainThread"]
    eventually(lambda: "why</b>: 4 waiting" in get(server.url))


def test_marks_made_while_a_command_runs_outlast_the_page(course):
    server = grader.review(course.path)
    with open_folder(course.path):
        mark(server.url, "s001", "why", points="3")
        server.close()
    assert course.grades()["s001"]["total"] is None
    assert course.grade()["s001"]["total"] == 13


def test_a_broken_exam_toml_is_shown_and_marking_goes_on(course, server):
    course.edit("points = 10", "points = ten")
    eventually(lambda: "exam.toml" in get(server.url))
    mark(server.url, "s001", "why", points="3")
    course.edit("points = ten", "points = 10")
    eventually(lambda: course.grades()["s001"]["total"] == 13)


def test_the_journal_and_the_gradebook_each_make_up_for_the_other(course):
    book, journal = course / "private/gradebook.sqlite", course / "private/journal.sqlite"
    before = book.read_bytes()
    with grader.review(course.path) as server:
        mark(server.url, "s001", "why", points="3")
    book.write_bytes(before)
    assert course.grade()["s001"]["total"] == 13
    with closing(sqlite3.connect(journal)) as database:
        database.execute("PRAGMA user_version = 2")
    assert "newer mle-grader" in refusal("grade", course.path)
    journal.write_bytes(b"damaged" * 1000)
    assert "Move it away" in refusal("grade", course.path)
    journal.unlink()
    assert course.grade()["s001"]["total"] == 13


def test_any_run_of_decisions_gives_what_a_full_grade_gives_and_undoes_to_nothing(course):
    rng, untouched = random.Random(15), course.grade()
    with grader.review(course.path, marker="Ana") as ana, grader.review(course.path, marker="Bo") as bo:
        for _ in range(50):
            url, history = rng.choice([ana, bo]).url, ana.backend.view().history
            item, student = rng.choice([LIKELIHOOD, SCORE]), rng.choice(["s001", "s002", "s003"])
            change = rng.choice(
                [{"tick": item}, {"untick": item}, {"points": rng.choice(["", 0, 4])}, {"comment": rng.random()}]
            )
            mark(url, student, "why", **change)
            if rng.random() < 0.2:
                version = history.version(("item", "why", item))
                assert (
                    post(url, "item", question="why", item=item, text=item, points=rng.randint(-3, 6), version=version)
                    == 200
                )
            if decided := [key for key, action in history.actions.items() if action.verb == "decide"]:
                assert post(url, rng.choice(["undo", "redo"]), action=rng.choice(decided)) == 200
        assert ana.backend.graded().grades == bo.backend.graded().grades == grader.grade(course.path).grades
        assert course.grades() != untouched
        for url in (ana.url, bo.url):
            while post(url, "undo") == 200:
                pass
    assert course.grade() == untouched


def test_the_pages_work_under_any_prefix_with_a_name_for_each_link(course):
    backend, app, names = Backend(course.path, RunOptions()), Flask(__name__), {"abc": "Ana", "xyz": "Bo"}
    app.register_blueprint(staff_pages(backend), url_prefix="/course/<token>/staff")

    @app.url_value_preprocessor
    def sign_in(endpoint, values):
        g.token = values.pop("token")
        g.marker = names.get(g.token) or abort(403)

    @app.url_defaults
    def add_token(endpoint, values):
        values["token"] = g.token

    with closing(backend):
        client = app.test_client()
        for token in names:
            assert (
                client.post(f"/course/{token}/staff/take", data={"question": "why", "taken": "yes"}).status_code == 200
            )
        pages = [client.get(f"/course/{token}/staff/question/why", follow_redirects=True) for token in names]
        assert all("Ana has taken it" in page.text and "Bo has taken it" in page.text for page in pages)
        assert 'action="/course/xyz/staff/mark"' in pages[1].text
        assert pages[0].request.args["at"] != pages[1].request.args["at"]
        assert client.get("/course/guess/staff/").status_code == 403
