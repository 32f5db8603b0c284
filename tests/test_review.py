"""The review page in a browser, with two TAs at once."""

import http.server
import os
import re
import shutil
import subprocess
import threading
from contextlib import ExitStack, closing

import pytest
from marking import ESSAY, Marker, eventually, form_of, get, mark, plot, post, write_answer
from playwright.sync_api import sync_playwright
from support import GRADER, NORMAL, Q1, Course, flags

import grader
from grader.folder import open_folder

SCRIPT = "<script>document.title='hacked'</script><img src=x onerror=\"document.title='hacked'\">"
VARIANCE = 'x = exam.data("q1")\nexam.answer("q1", mu=x.mean(), sigma=x.var())'
LONG = "Setting $\\partial_\\mu \\ell = 0$ gives the mean. " + "It goes on. " * 20 + "And here it ends."


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("review") / "exam", NORMAL + ESSAY, 8)
    write_answer(course, "s001", "It is $σ$.", work=[Q1])
    write_answer(course, "s002", " It is  $σ$", work=[Q1])
    write_answer(course, "s003", "It is $Σ$.", work=[VARIANCE])
    write_answer(course, "s004", LONG + " Synthetic S004", plot(), work=[VARIANCE])
    write_answer(course, "s005", SCRIPT, work=[VARIANCE, f"print({SCRIPT!r})"])
    course.grade()
    return course


@pytest.fixture
def course(graded, tmp_path):
    copy = object.__new__(Course)
    copy.path, copy.ids = shutil.copytree(graded.path, tmp_path / "exam"), graded.ids
    return copy


@pytest.fixture(scope="module")
def browser(request):
    """Chromium, unless FIREFOX gives the path of a Firefox. That needs Playwright 1.63: 1.66 cannot drive Firefox 153."""
    if "FIREFOX" not in os.environ:
        yield request.getfixturevalue("browser")
        return
    with sync_playwright() as playwright:
        yield playwright.firefox.launch(channel="moz-firefox", executable_path=os.environ["FIREFOX"])


@pytest.fixture
def context(browser):
    with closing(browser.new_context()) as context:
        yield context


@pytest.fixture
def ta(course, context):
    """Starts `grader review --as NAME`, and gives a tab on it."""
    with ExitStack() as stack:
        tabs = []

        def start(name):
            server = stack.enter_context(grader.review(course.path, marker=name))
            tabs.append(tab := Marker(context, server.url))
            tab.server = server
            stack.callback(tab.page.close)
            return tab

        yield start
        assert not [error for tab in tabs for error in tab.errors]


def part(tab, student, name="why"):
    return tab.server.backend.graded().works[student].grade.questions[name]


def points(tab, name="why"):
    return [part(tab, f"s00{number}", name).points for number in range(1, 6)]


def answer_of(tab, student, name="why"):
    return tab.open(f"student/{student}").click(f"h2 a:text-is('{name}')")


def test_a_written_part_is_marked_from_the_keyboard_without_waiting_for_the_page(course, context):
    command = [*GRADER, "review", course.path, "--as", "Ana"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            ana = Marker(context, re.search(r"http\S+", server.stdout.readline())[0]).open()
            assert "why: 5 waiting" in ana.text()
            ana.press("Enter", "12", "c", "Say <b>why</b>, fuzzily", "Enter", "n")
            ana.press("f", "c", "fuzz", "ArrowDown", "Enter", "n", "p", "0,5", "Tab", "Thin", "Enter", "n", "z", "q")
            ana.sees("Nothing needs you")
            ana.press("l")
            assert ana.text().count("Ana") == 7
            assert not ana.errors
            ana.page.close()
        finally:
            server.terminate()
    marks = [student["questions"]["why"] for student in course.grade().values()][:5]
    assert [(why["points"], why["comment"]) for why in marks[:2]] == [(5, "Say <b>why</b>, fuzzily")] * 2
    assert marks[0]["rubric"] == [
        {"text": "writes the likelihood", "points": 2},
        {"text": "sets the score to zero", "points": 3},
    ]
    assert sorted((why["points"], why["comment"]) for why in marks[2:]) == [
        (0, ""),
        (0.5, "Thin"),
        (10, "Say <b>why</b>, fuzzily"),
    ]
    assert "Say &lt;b&gt;why" in course.feedback("s002")


def test_a_save_from_an_old_page_shows_what_changed_and_keeps_what_was_typed(ta):
    ana, bo = ta("Ana"), ta("Bo")
    answer_of(ana, "s003", "q1")
    bo.open("student/s004").press("p", "9", "Tab", "On appeal", "Enter")
    ana.press("p", "2", "Escape", "c", "A variance", "Enter")
    assert all(words in ana.text("#conflict") for words in ("Bo changed it", "9 of 10", "On appeal", "A variance"))
    ana.press("Enter", "f").click("#conflict >> text=Back")
    assert ana.page.input_value("[name=comment]") == "A variance"
    assert part(ana, "s003", "q1").comment == ""
    ana.click("text=Save for all 3").click("text=Save mine for the other 2 only")
    eventually(lambda: points(bo, "q1") == [10, 10, 2, 9, 2])
    assert part(bo, "s004", "q1").comment == "On appeal"

    answer_of(ana, "s003")
    answer_of(bo, "s003").press("3")
    ana.sees("by Bo")
    ana.press("1").click("text=Replace with mine")
    eventually(lambda: part(bo, "s003").points == 2)


def test_undo_takes_back_ones_own_and_any_decision_can_be_undone_and_redone(ta):
    ana, bo = ta("Ana"), ta("Bo")
    answer_of(ana, "s003").press("12", "c", "Nearly", "Enter")
    answer_of(bo, "s004").press("f")
    ana.press("u")
    assert "Undid: Synthetic S003 (s003), why: comment “Nearly”. Now 5 of 10, marked by Ana." in ana.text("#said")
    assert (points(ana)[2:4], ana.page.input_value("[name=comment]")) == ([5, 10], "")
    ana.press("r")
    bo.press("l").click(".item:has-text('writes the likelihood') >> text=Undo")
    assert "Undid Ana's" in bo.text("#said")
    assert (part(ana, "s003").points, part(ana, "s003").comment) == (3, "Nearly")
    bo.click("main button:text('Redo')")
    assert points(ana)[2:4] == [5, 10]


def test_a_double_click_counts_once_and_saving_one_form_keeps_the_others(ta):
    ana = ta("Ana").open("student/s003")
    ana.page.fill("#part-why textarea", "Half a thought")
    ana.page.fill("#part-q1 [name=points]", "0,5")
    ana.page.dblclick("#part-q1 >> text=Save")
    assert part(ana.wait(), "s003", "q1").points == 0.5
    ana.press("u")
    assert not part(ana, "s003", "q1").overridden
    assert ana.page.input_value("#part-why textarea") == "Half a thought"
    ana.page.fill("#part-q1 [name=points]", "11")
    ana.press("Enter", "Escape", "q")
    assert "from 0 to 10" in ana.text("#part-q1")


def test_rubric_items_are_added_and_revalued_midway_and_tas_see_each_other(ta):
    ana, bo = ta("Ana"), ta("Bo").open()
    answer_of(ana, "s001").press("t", "1", "a", "Sign slip", "Tab", "-0,5", "Enter", "4")
    assert points(ana)[:3] == [1.5, 1.5, None]
    bo.sees("Ana has taken it · 2 marked")
    answer_of(bo, "s003").press("24", "a")
    bo.page.fill("[aria-label='Points of item 4']", "-1")
    bo.press("Enter")
    assert points(ana)[:3] == [1, 1, 2]


def test_written_answers_show_in_full_and_names_can_be_hidden(ta):
    ana = answer_of(ta("Ana"), "s004")
    assert all(words in ana.text(".answer") for words in ("And here it ends.", "plt.plot", "Synthetic S004"))
    assert ana.page.locator(".answer .cell math").count() == 1
    assert ana.page.evaluate("document.querySelector('.answer img').naturalWidth") > 100
    assert ana.page.locator("#groups a").count() == 4  # the small sigmas together, and the capital apart
    for key in "hoql":
        assert not re.search("S00|s00", ana.press(key).text("body") + ana.page.url + ana.page.title())


def test_the_page_saves_while_a_command_has_the_folder_and_keeps_text_while_the_server_is_away(course, ta):
    ana = answer_of(ta("Ana"), "s003")
    with open_folder(course.path):
        ana.press("f", "c", "During grade", "Enter")
        ana.sees("Another grader command", "#state")
        assert "plt.plot" in ana.open("student/s004").text()
    eventually(lambda: course.grades()["s003"]["questions"]["why"]["comment"] == "During grade")
    ana.server.close()
    ana.press("c", "Typed in vain?", "Enter")
    assert "Not saved" in ana.text("#part-q1")
    assert ana.page.input_value("#part-q1 textarea") == "Typed in vain?"


def test_a_mark_on_an_earlier_attempt_is_confirmed_whole_and_a_new_attempt_is_never_marked_unseen(course, ta):
    ana = answer_of(ta("Ana"), "s003").press("1", "p", "4", "Enter", "c", "Fair", "Enter")
    write_answer(course, "s003", "Second thoughts.", work=[VARIANCE])
    assert flags(course.grade()["s003"]) == ["stale_override"]
    ana.server.backend.refresher.settle()
    ana.press("c", " enough", "Enter")
    assert "another attempt counts now" in ana.text("#conflict")
    ana.click("text=Show the new attempt").sees("Second thoughts.")
    ana.click("button:text('Confirm')")
    why = part(ana, "s003")
    assert (why.points, why.comment, len(why.rubric)) == (4, "Fair enough", 1)


def test_files_are_read_compared_given_ignored_and_restored(course, ta):
    course.submit("s006", "first_try = 1", name="one.ipynb")
    course.submit("s006", Q1, name="two.ipynb")
    write_answer(course, "s001", "By the seventh.", work=[Q1], name="borrowed.ipynb")
    course.hand_in("notes.py", "print('whose?')")
    ana = ta("Ana").open()
    assert "Nothing needs you" not in ana.text()
    ana.click(".item:has-text('one.ipynb') >> text=Compare")
    assert ana.text(".diff .before").strip() == "first_try = 1"
    ana.click("#pair > div:has-text('two.ipynb') >> text=Count this one").sees("counts", "#pair")
    ana.press("q").click("a:text('borrowed.ipynb')").sees("By the seventh.")
    ana.page.fill("[name=student][list]", "synthetic s007")
    ana.press("Enter").sees("Synthetic S007", "#whose")
    ana.click("text=Ignore").sees("ignored", "#whose")
    ana.press("q").click("a:text('notes.py')").sees("print('whose?')")
    ana.press("i").click("text=Restore").sees("Synthetic S007")
    ana.press("q").sees("Compare with Synthetic S001")
    ana.page.focus(".item:has-text('Made from the sheet')")
    ana.press("Enter")
    assert ana.server.backend.graded().works["s007"].claim.data_of == "s007"
    ana.click("text=Grade on the data of").sees("Grade on their own data")
    assert [part(ana, student, "q1").points for student in ("s001", "s006", "s007")] == [10, 10, 10]
    ana.press("/", "007 synth", "Enter")
    assert ana.page.locator("tr.item").count() == 1


def test_a_students_script_does_not_run(course, page):
    with grader.review(course.path, marker=SCRIPT[:50]) as server:
        mark(server.url, "s005", "why", comment=SCRIPT)
        assert post(server.url, "item", question="why", text=SCRIPT, points="1") == 200
        for path in ("", "students?q=" + SCRIPT, "files", "file/s005", "compare?a=s005&b=s001", "log", "student/s005"):
            page.goto(server.url + path)
            assert "Review of" in page.title()
            assert page.locator("body script, body img").count() == 0
        assert page.inner_text("main").count("<script>") >= 4
        assert not page.errors
        assert all(request.startswith(server.url) for request in page.requests)


def test_another_origin_cannot_change_a_grade_even_with_the_token(course, page):
    with grader.review(course.path) as server:
        url = server.url
        form = form_of(url, "s001", "why") | {"points": "10"}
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
        assert post(url, "mark", {"Origin": "http://127.0.0.1:1"}, **form) == 403
        assert post(url.rsplit("/", 2)[0] + "/guess/", "mark", **form) == 403
        assert post(url, "mark", {"Host": "rebound.example"}, **form) == 400
        assert "why</b>: 5 waiting" in get(url)
        assert post(url, "mark", **form) == 200
    assert course.grades()["s001"]["questions"]["why"]["points"] == 10
