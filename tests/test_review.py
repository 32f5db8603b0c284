import http.server
import re
import subprocess
import threading
import urllib.error
import urllib.parse
import urllib.request

import pytest
from support import GRADER, NORMAL, Q1, Course, flags, markdown, question

import grader

SCRIPT = "<script>document.title='hacked'</script><img src=x onerror=\"document.title='hacked'\">"


@pytest.fixture
def course(tmp_path):
    course = Course(tmp_path / "exam", NORMAL + question("why", None, 'ask = "written"\nprompt = "Why $n$?"'), 6)
    for student, text in (("s001", "It is unbiased."), ("s002", " it is  UNBIASED"), ("s003", SCRIPT)):
        notebook = course.notebook(student, Q1, f"print({text!r})\nexam.answer('why', text={text!r})")
        course.hand_in(f"{student}.ipynb", notebook | {"cells": [*notebook["cells"], markdown(text)]})
    return course


@pytest.fixture
def url(course):
    with grader.review(course.path) as server:
        yield server.url


def press(page, *keys):
    """The last key loads a page."""
    for key in keys[:-1]:
        page.keyboard.press(key) if len(key) == 1 or key in ("Enter", "Tab", "Escape") else page.keyboard.type(key)
    with page.expect_navigation():
        page.keyboard.press(keys[-1])


def points(course):
    return [student["questions"]["why"]["points"] for student in course.grades().values()][:3]


def post(url, action, headers=(), **form):
    request = urllib.request.Request(url + action, urllib.parse.urlencode(form).encode(), dict(headers))
    try:
        return urllib.request.urlopen(request).status
    except urllib.error.HTTPError as error:
        return error.code


def test_marking_from_the_keyboard_with_undo_and_a_log(course, page):
    with subprocess.Popen([*GRADER, "review", course.path], stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(re.search(r"http\S+", server.stdout.readline())[0])
            assert "why: 3 waiting" in page.inner_text("main")
            press(page, "Enter")
            press(page, "p", "7.5", "Tab", "Say <b>why</b>", "Enter")
            assert points(course) == [7.5, 7.5, None]
            assert "Say &lt;b&gt;why" in course.feedback("s002")
            assert page.get_attribute("#comments option", "value") == "Say <b>why</b>"
            press(page, "f")
            assert points(course) == [7.5, 7.5, 10]
            press(page, "u")
            assert points(course) == [7.5, 7.5, None]
            press(page, "z")
            press(page, "q")
            assert "Nothing needs you" in page.inner_text("main")
            press(page, "l")
            assert page.inner_text("table").count("undone") == 1
            assert not page.errors
        finally:
            server.terminate()
    assert [student["total"] for student in course.grade().values()][:3] == [17.5, 17.5, 10]


def test_an_override_survives_a_regrade_and_is_confirmed_after_a_new_attempt(course, url, page):
    page.goto(url + "student/s001")
    press(page, "p", "4.0", "Enter")
    course.edit("points = 10", "points = 20\ntolerance = { se = 1 }")
    assert course.grade()["s001"]["questions"]["q1"]["points"] == 8
    course.submit("s001", Q1)
    student = course.grade()["s001"]
    assert (student["total"], flags(student)) == (None, ["stale_override"])
    page.goto(url)
    assert "8 points were given on another attempt" in page.inner_text("main")
    press(page, "j", "j", "f")
    assert course.grades()["s001"]["total"] == 20


def test_picking_accepting_and_assigning(course, page):
    own_numbers = course.exam("s006").data("q1")
    course.submit("s004", "", name="one.ipynb")
    course.submit("s004", Q1, name="two.ipynb")
    course.submit("s006", f"exam.answer('q1', mu={own_numbers.mean()}, sigma={own_numbers.std()})", name="s005.ipynb")
    course.hand_in("whose.ipynb", {"cells": course.notebook("s006", Q1)["cells"][-1:]})
    with grader.review(course.path) as server:
        page.goto(server.url)
        page.fill("input[list=students]", "s006")
        press(page, "Enter")
        page.click("text=Grade on s006's data")
        page.goto(server.url + "student/s004")
        page.click(".item:has-text('two.ipynb') >> text=Count this one")
        page.wait_for_selector(".verdict:text('counts')")
    assert [student["total"] for student in course.grade().values()][3:] == [10, 10, 10]
    assert course.results["unmatched"] == []
    course.submit("s004", "1", name="three.ipynb")
    assert flags(course.grade()["s004"]) == ["several_files"]


def test_a_students_script_does_not_run(url, page):
    for path in ("student/s003", "question/why", "", "students", "log"):
        page.goto(url + path)
        assert page.title().startswith("Review")
        assert page.locator("main script, main img").count() == 0
    page.goto(url + "student/s003")
    assert page.inner_text("main").count("<script>") >= 4
    assert not page.errors
    assert all(request.startswith(url) for request in page.requests)


def test_another_origin_cannot_change_a_grade_even_with_the_token(course, url, page):
    page.goto(url + "student/s001")
    form = {"question": "why", "student": page.get_attribute("input[name=student]", "value"), "points": "10"}
    inputs = "".join(f'<input name="{name}" value="{value}">' for name, value in form.items())

    class Elsewhere(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f'<form method="post" action="{url}mark">{inputs}<button>Go</button></form>'.encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Elsewhere) as elsewhere:
        threading.Thread(target=elsewhere.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{elsewhere.server_port}/")
        with page.expect_response(url + "mark") as answer:
            page.click("button")
        elsewhere.shutdown()
    assert answer.value.status == 403
    assert post(url.rsplit("/", 2)[0] + "/guess/", "mark", **form) == 403
    assert post(url, "mark", {"Host": "rebound.example"}, **form) == 400
    assert post(url, "mark", **form | {"points": "11"}) == 400
    assert points(course)[0] is None
    assert post(url, "mark", **form) == 200
    assert points(course)[0] == 10
