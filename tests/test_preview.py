"""`grader preview`, through HTTP and in a browser."""

import base64
import html
import logging
import re
import signal
import subprocess
import time
import urllib.error
import urllib.request

import pytest
from support import GRADER, ROOT, Course, question, recipes, refusal

import grader
from grader.folder import open_folder

EXAM = """format = 2
title = "Draft"

[[question]]
id = "q1"
problem = "waits"
prompt = "The desk logged {{ n }} waits."

[[question.part]]
id = "a"
points = 4
recipe = false

[[question.part]]
id = "b"
ask = "value"
points = 2
prompt = "Estimate the mean wait."
key = "keys.py:mean_wait"

[[question]]
id = "q2"
ask = "choice"
points = 1
prompt = "Which is a rate?"
options = ["per hour", "hours"]
correct = 1
"""
WAITS = """from grader import Parameter, Problem, tf


def sample(rng, truth, n):
    return {"x": rng.exponential(1 / truth["rate"], n)}


def log_density(params, data):
    return tf.math.log(params["rate"]) - params["rate"] * data["x"]


problem = Problem({"rate": Parameter("positive", (1, 3), 0.5)}, {"x": "positive"}, sample, log_density, n=100)
"""
DONE = "Up to date"


@pytest.fixture
def draft(tmp_path):
    course = Course(tmp_path / "my exam", EXAM, generate=False)
    course.write("problems/waits.py", WAITS)
    course.write("templates/waits.md.j2", r"`x` is exponential, with rate $\lambda$.")
    course.write("keys.py", 'def mean_wait(estimate):\n    return {"mean": 1 / estimate["rate"]}\n')
    return course


def text(url):
    with urllib.request.urlopen(url, timeout=60) as response:
        return html.unescape(response.read().decode().partition("<body>")[2])


def settled(url):
    """The page, once the recipes and the proofs are in."""
    for _ in range(100):
        page = text(url)
        if "Still " not in page and "Working" not in page:
            return page
        text(f"{url}?after={re.search(r'data-number=.([0-9]+)', page)[1]}")
    raise AssertionError("it never settles")


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def test_it_shows_nobodys_data_and_leaves_a_locked_exam_untouched(course):
    course.enrol(["preview", *course.ids])
    course.generate("--format", "html")
    with open_folder(course.path):
        before = contents(course.path)
        with grader.preview(course.path) as server:
            sheet, solution = settled(server.url), text(server.url + "solution")
        assert contents(course.path) == before
    assert DONE in sheet
    assert "tf.GradientTape()" in solution
    first = re.search(r"<td><code>x</code></td>\s*<td>(.*?)</td>", sheet)[1]
    real = [course.exam(student).data("q1")[0] for student in course.ids]
    assert min(abs(value - float(first)) for value in real) > 1e-4
    assert not re.search("s00|mle-grader/", sheet + solution)
    # Tolerances and recipes are those that the class gets.
    issued = (course / "sheets/s001.html").read_text()
    assert re.findall(r"± \S+", sheet) == re.findall(r"± \S+", issued) != []
    assert recipes({"cells": [{"cell_type": "markdown", "source": sheet}]}) == recipes(course.sheet("s001")) != []


def test_it_follows_every_kind_of_file_and_redoes_only_what_changed(draft, caplog):
    caplog.set_level(logging.INFO, "grader")

    def redone_by(edit):
        caplog.clear()
        edit()
        page = settled(server.url + "solution")
        return page, re.findall(r"(\S+): (?:working out|running)", caplog.text)

    picture = (ROOT / "templates/examples/final/censoring.png").read_bytes()
    with grader.preview(draft.path) as server:
        assert "logged 100 waits" in settled(server.url)
        page, redone = redone_by(lambda: draft.edit("The desk", "The shop"))
        assert ("The shop logged" in page, redone) == (True, [])
        page, redone = redone_by(lambda: draft.write("templates/waits.md.j2", "Memoryless."))
        assert ("Memoryless." in page, redone) == (True, [])
        page, redone = redone_by(lambda: draft.edit('"per hour", "hours"', '"hours", "per hour"'))
        assert (page.index("hours") < page.index("per hour"), redone) == (True, ["q2"])
        page, redone = redone_by(lambda: draft.write("problems/waits.py", WAITS.replace("n=100", "n=70")))
        assert ("logged 70 waits" in page, redone) == (True, ["q1.a", "q1.b", "q1"])
        draft.write("keys.py", 'def mean_wait(estimate):\n    return {"median": 0.693 / estimate["rate"]}\n')
        assert "median=..." in text(server.url)
        draft.edit("waits.", "waits. ![The desk](art/desk.png)")
        assert "There is no picture" in text(server.url)
        draft.write("art/desk.png", picture)
        assert base64.b64encode(picture).decode() in text(server.url)
        draft.write("waits.csv", "x\n0.125\n0.5\n0.25\n0.75\n0.2\n0.3\n")
        draft.edit('problem = "waits"', 'problem = "waits"\ndata = "waits.csv"')
        assert "<td>0.125</td>" in text(server.url)
        draft.write("waits.csv", "x\n0.375\n0.5\n0.25\n0.75\n0.2\n0.3\n")
        assert "<td>0.375</td>" in text(server.url)
    assert sorted(path.name for path in draft.path.glob("private/*")) == ["secret"]


def test_each_error_shows_with_its_line_and_goes_when_it_is_mended(draft):
    slips = [
        ("exam.toml", "points = 4", "points = ", "points = "),
        ("exam.toml", "points = 4", "pionts = 4", "pionts = 4"),
        ("exam.toml", "{{ n }}", "{{ size }}", "{{ size }}"),
        ("templates/waits.md.j2", "`x`", "{% if %}<script>", "{% if %}"),
        ("problems/waits.py", "rng.exponential", "rng.exponentail", "rng.exponentail"),
        ("keys.py", '["rate"]}', '["rate"]', "return"),
        ("keys.py", "1 /", "len(__file__) /", "__file__"),
    ]
    with grader.preview(draft.path) as server:
        for name, old, new, marked in slips:
            good = (draft / name).read_text()
            assert DONE in settled(server.url)
            draft.write(name, good.replace(old, new))
            page = settled(server.url)
            assert str(draft / name) in page
            assert marked in re.search("<mark>(.*?)</mark>", page)[1]
            assert "The desk logged" in page
            assert b"<script>" not in urllib.request.urlopen(server.url).read()
            draft.write(name, good)
        draft.write("templates/waits.md.j2", "Fine.\nRate $\\lamda$.")
        assert r"waits.md.j2, line 2: The formula $\lamda$ cannot be typeset" in text(server.url)


def test_a_sampler_that_does_not_end_is_left_once_it_is_mended(draft):
    stuck = 'open(__file__ + ".began", "w").close()\n    for _ in range(6000):\n        time.sleep(0.01)\n    raise OSError\n    return {"x"'
    draft.write("problems/waits.py", "import time\n" + WAITS.replace('return {"x"', stuck))
    with grader.preview(draft.path, "q1.b") as server:
        for _ in range(3000):
            if (draft / "problems/waits.py.began").exists():
                break
            time.sleep(0.01)
        draft.write("problems/waits.py", WAITS)
        page = text(server.url)
    assert "logged 100 waits" in page
    assert "q2" not in page


def test_a_pool_is_shown_whole_and_a_broken_exam_still_opens(tmp_path):
    claim = 'ask = "choice"\nprompt = "So?"\ncorrect = true'
    toml = question("a", "", claim) + question("b", "", claim) + '[[pool]]\nquestions = ["a", "b"]'
    course = Course(tmp_path / "exam", "title = ", generate=False)
    with grader.preview(course.path) as server:
        assert "There is an error" in text(server.url)
        course.write("exam.toml", toml)
        page = text(server.url)
    assert all(words in page for words in ("a (10 points)", "b (10 points)", "· 10 points", "gets 1 of a, b"))
    assert "has no question 'c'" in refusal("preview", course.path, "c")
    assert "no such file" in refusal("preview", tmp_path / "nowhere")


def test_the_command_serves_only_whoever_has_its_address(draft):
    with subprocess.Popen([*GRADER, "preview", draft.path, "q2"], stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[1]
            root, port = re.match(r"http://127\.0\.0\.1:(\d+)/", url).group(0, 1)
            assert "Which is a rate?" in text(url)
            assert "frame-ancestors 'none'" in urllib.request.urlopen(url).headers["Content-Security-Policy"]
            other_host = urllib.request.Request(url + "solution", headers={"Host": "exam.example"})
            for request, status in [(root, 403), (root + "guess/solution", 403), (other_host, 400)]:
                with pytest.raises(urllib.error.HTTPError) as refused:
                    urllib.request.urlopen(request)
                assert refused.value.code == status
            assert "Choose another" in refusal("preview", draft.path, "--port", port)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_the_page_changes_by_itself_and_keeps_the_readers_place(draft, page):
    def top():
        return page.get_by_text("Estimate the mean wait.").bounding_box()["y"]

    page.set_viewport_size({"width": 900, "height": 500})
    with grader.preview(draft.path) as server:
        page.goto(server.url)
        page.get_by_text(DONE).wait_for()
        page.get_by_text("Estimate the mean wait.").evaluate(
            "element => scrollBy(0, element.getBoundingClientRect().y - 100)"
        )
        place = top()
        draft.edit("waits.", r"waits.\n\nAnother paragraph.\n\nAnd a third.")
        page.get_by_text("And a third.").wait_for()
        assert top() == pytest.approx(place, abs=2)
        draft.edit("{{ n }}", "{{ m }}")
        assert "line 7" in page.get_by_role("alert").inner_text()
        assert top() == pytest.approx(place, abs=2)
        draft.edit("{{ m }}", "many")
        page.get_by_text("logged many waits").wait_for()
        assert page.get_by_role("alert").count() == 0
        page.get_by_role("link", name="Solution").click()
        page.get_by_text("Draft: solution").wait_for()
        assert page.errors == []
        assert all(request.startswith((server.url, "data:")) for request in page.requests)
    page.get_by_text("The preview has stopped").wait_for()
