"""The course server's promises: nothing lost, nothing given away, and nobody delayed."""

import csv
import hashlib
import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import distributed
import pytest
import requests
from serving import attempts, checked, get, links, online, post, served, until, upload
from support import NORMAL, Q1, Q2, Course, flags, refusal, run

import grader
from grader.folder import open_folder
from grader.grading import warm_runs
from grader.server import limits

WRONG = 'x = exam.data("q1")\nexam.answer("q1", mu=x.mean(), sigma=x.var())'
STAFF = 'staff = ["ta1"]'


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setattr(warm_runs, "PRELOADED", set())  # these notebooks use no TensorFlow
    with ExitStack() as servers:

        def start(course, *settings, **options):
            online(course, *settings)
            start.server = servers.enter_context(grader.serve(course.path, **{"port": 0} | options))
            return links(course)

        yield start


def in_hours(hours):
    return (datetime.now(UTC) + timedelta(hours=hours)).isoformat()


def test_an_upload_is_checked_and_then_graded_with_no_server(course, serve):
    link = serve(course, 'feedback = "verdict"', "attempts = 2", STAFF)
    assert (course / "private/links.csv").read_text().splitlines()[0] == "id,name,email,role,link"
    assert get(link["s001"], "sheet").content == (course / "sheets/s001.ipynb").read_bytes()
    files = [json.dumps(course.notebook("s001", *cells)).encode() for cells in (["1 / 0", Q2], [Q1], [Q1, Q2])]
    replies = [upload(link["s001"], file).json() for file in files]
    assert [(r["attempt"], r["sha256"]) for r in replies] == [
        (n, hashlib.sha256(f).hexdigest()) for n, f in enumerate(files, 1)
    ]
    assert [attempt.get("verdicts") for attempt in checked(link["s001"])] == [
        {"q1": "missing", "q2": "correct"},
        {"q1": "correct", "q2": "missing"},
        None,
    ]
    assert "ZeroDivisionError" in get(link["s001"]).text
    assert attempts(link["s002"]) == []
    assert "already being served" in refusal("serve", course.path, "--port", 0)
    serve.server.close()
    graded = grader.grade(course.path)
    assert (graded.ran, graded.works["s001"].grade.total) == (0, 20)
    grade_file = course.write("lms.csv", "OrgDefinedId,Exam Points Grade,End-of-Line Indicator\n#s001,,#\n")
    assert grader.export(course.path, grade_file).scores == {"s001": 20}
    shutil.rmtree(course / "private/uploads-1")
    assert course.grade()["s001"]["total"] == 20


def test_no_guess_changes_what_is_shown_before_the_release(tmp_path, serve):
    choice = '[[question]]\nid = "c"\nask = "choice"\npoints = 1\nprompt = "?"\noptions = ["a", "b"]\ncorrect = 1\n'
    test = '[[question]]\nid = "t"\nproblem = "normal"\nask = "test"\npoints = 3\nn = 50\nnull = { mu = 0 }\n'
    course = Course(tmp_path / "exam", NORMAL + choice + test, 2)
    right = course.grade(course / "solutions")["s001"]["questions"]
    link = serve(course, 'feedback = "full"')["s001"]
    stat, p = right["t"]["reference"]["stat"], right["t"]["reference"]["p"]
    for option, reject in ((1, True), (2, False)):
        decisions = f'exam.answer("c", choice={option})\nexam.answer("t", stat={stat}, p={p}, reject={reject})'
        upload(link, course.notebook("s001", WRONG, decisions))
    first, second = checked(link)
    assert first["verdicts"] == second["verdicts"] == {"q1": "partial"}
    page = get(link).text
    assert "variance" in page and "sigma=x.var()" in page
    assert "x.std()" not in page and f"{right['q1']['reference']['sigma']:.7g}"[:-1] not in page
    assert get(link, "feedback").status_code == post(link, "regrade", part="q1", text="?").status_code == 403
    online(course, 'feedback = "form"')
    assert ["verdicts" in attempt for attempt in checked(link)] == [False, False]
    assert not any(word in get(link).text for word in ("variance", "x.var()", "partly right"))


def test_times_and_extensions(course, serve):
    link = serve(course, f"opens = {in_hours(1)}", STAFF)
    work = {id_: course.notebook(id_, Q1, Q2) for id_ in ("s001", "s002")}
    assert {get(link["s001"], page).status_code for page in ("", "sheet", "status")} == {403}
    assert upload(link["s001"], work["s001"]).status_code == 403
    late = ["[late]", f"due = {in_hours(-3)}", "penalty_per_day = 0.5", f"extensions = {{ s002 = {in_hours(1)} }}"]
    online(course, f"closes = {in_hours(-1)}", *late)
    assert "closed" in upload(link["s001"], work["s001"]).json()["error"]
    assert upload(link["s002"], work["s002"]).ok
    course.write("exam.toml", (course / "exam.toml").read_text() + "half an edit")
    assert upload(link["s001"], work["s001"]).status_code == 403
    online(course, f"closes = {in_hours(1)}", *late)
    assert upload(link["s001"], work["s001"]).ok
    grades = course.grade()
    assert (grades["s001"]["total"], flags(grades["s001"]), grades["s002"]["total"]) == (10, ["late"], 20)


def test_a_file_that_ends_after_the_close_is_refused(course, serve):
    link = urlsplit(serve(course)["s001"])
    request = requests.Request("POST", link.geturl(), files={"file": json.dumps(course.notebook("s001", Q1))}).prepare()
    with closing(http.client.HTTPConnection(link.netloc, timeout=30)) as connection:
        connection.request("POST", f"{link.path}/upload", request.body[:-5], request.headers)
        assert attempts(link.geturl()) == []
        online(course, f"closes = {in_hours(0)}")
        attempts(link.geturl())
        connection.send(request.body[-5:])
        assert connection.getresponse().status == 403


def test_uploads_survive_a_kill_and_a_locked_folder_and_no_log_has_a_link(course, tmp_path):
    online(course, 'feedback = "verdict"')
    logs = [tmp_path / "first.log", tmp_path / "second.log"]
    with open_folder(course.path), served(course, logs[0]) as process, ThreadPoolExecutor(6) as students:
        before = links(course)
        replies = list(students.map(lambda id_: upload(before[id_], course.notebook(id_, Q1, Q2)).json(), course.ids))
        assert get(before["s001"], "nothing").status_code == upload(before["s001"], b"?").status_code + 4 == 404
        process.send_signal(signal.SIGKILL)
    with served(course, logs[1]) as process:
        done = {"state": "done", "verdicts": {"q1": "correct", "q2": "correct"}}
        assert [checked(links(course)[id_]) for id_ in course.ids] == [[reply | done] for reply in replies]
    assert process.returncode == 0
    tokens = [link.rpartition("/")[2] for link in before.values()]
    assert tokens == [link.rpartition("/")[2] for link in links(course).values()]
    assert not any(token in log.read_text() for token in tokens for log in logs)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "-l", disk], check=True)


def test_a_full_disk_refuses_an_upload_and_loses_none(course, small_disk, serve):
    course.path = shutil.copytree(course.path, small_disk / "exam")
    link = serve(course, 'feedback = "verdict"')["s001"]
    assert upload(link, course.notebook("s001", Q1)).ok
    with pytest.raises(OSError, match="No space"):
        (small_disk / "filler").write_bytes(bytes(9 * 2**20))
    refused = upload(link, course.notebook("s001", Q1, Q2, "#" * 200_000))
    assert refused.status_code == 507 and "Nothing was handed in" in refused.json()["error"]
    assert [attempt["verdicts"]["q1"] for attempt in checked(link)] == ["correct"]
    assert len(os.listdir(course / "private/uploads-1/s001")) == 1
    (small_disk / "filler").unlink()
    assert course.grade()["s001"]["total"] == 10
    assert upload(link, course.notebook("s001", Q1, Q2)).json()["attempt"] == 2


def test_limits_refuse_one_link_and_delay_nobody_else(course, serve, monkeypatch):
    monkeypatch.setattr(limits, "UPLOADS_WAITING", 3)
    link = serve(course, 'feedback = "verdict"', jobs=1)
    slow = course.notebook("s001", "import time\ntime.sleep(100)")
    assert [upload(link["s001"], slow).status_code for _ in range(4)] == [200, 200, 200, 429]
    for content, cause in ((b"%PDF-1.7", "PDF"), (b"", "empty"), (b'{"cells": [', "truncated")):
        assert cause in upload(link["s002"], content).json()["error"]
    assert upload(link["s002"], bytes(21 * 2**20)).status_code == 413
    assert requests.post(link["s002"] + "/upload", data=(bytes(2**20) for _ in range(21))).status_code == 413
    assert [upload(link["s003"], b"?").status_code for _ in range(20)][14::5] == [400, 429]
    stalled = urlsplit(link["s004"])
    with ExitStack() as connections:
        for _ in range(limits.REQUESTS_AT_ONCE):
            connection = connections.enter_context(closing(http.client.HTTPConnection(stalled.netloc)))
            connection.request("POST", f"{stalled.path}/regrade", b"a", {"Content-Length": "100"})
        until(lambda: get(link["s004"]).status_code == 429)
        assert upload(link["s002"], course.notebook("s002", Q1)).json()["attempt"] == 1
        assert checked(link["s002"])[0]["verdicts"]["q1"] == "correct"
    assert {attempt["state"] for attempt in attempts(link["s001"])} == {"waiting"}


def test_a_link_opens_only_its_owners_work_and_can_be_replaced(course, serve):
    link = serve(course, 'feedback = "verdict"', STAFF)
    upload(link["s001"], course.notebook("s002", Q1))
    assert checked(link["s001"])[0]["verdicts"]["q1"] == "correct" and "another student" in get(link["s001"]).text
    assert attempts(link["s002"]) == []
    assert {get(link["s001"], page).status_code for page in ("students", "hand-ins", "student/s002")} == {404}
    assert post(link["s001"], "release", released="yes").status_code == get(link["s001"][:-1]).status_code == 404
    said = post(link["ta1"], "new-link", student="s001").json()["said"]
    new = links(course)["s001"]
    assert new in said and get(link["s001"]).status_code == 404 and len(attempts(new)) == 1
    course.enrol(course.ids[:-1])
    assert get(link["s006"]).status_code == 404
    serve.server.close()
    again = serve(course, STAFF, new_link=["ta1"])
    assert again["ta1"][-32:] != link["ta1"][-32:] and again["s001"][-32:] == new[-32:]
    serve.server.close()
    (course / "private/online.sqlite").unlink()
    assert "backups/online.sqlite" in refusal("serve", course.path, "--port", 0)
    shutil.copy(course / "private/backups/online.sqlite", course / "private")
    assert serve(course, STAFF)["ta1"][-32:] == again["ta1"][-32:]


def test_release_feedback_and_regrade(course, serve):
    link = serve(course, STAFF)
    for id_ in ("s001", "s002"):
        upload(link[id_], course.notebook(id_, Q1))
        checked(link[id_])
    assert "2 of 6 have handed in" in get(link["ta1"], "hand-ins").text
    assert post(link["ta1"], "release", released="yes").ok
    assert "Reference" in until(lambda: get(link["s001"], "feedback")).text
    assert attempts(link["s001"])[0]["verdicts"] == {"q1": "correct", "q2": "missing"}
    assert get(link["s003"], "feedback").status_code == 404
    assert upload(link["s003"], course.notebook("s003", Q1)).status_code == 403
    assert post(link["s001"], "regrade", part="q2", text="<script>alert(1)</script> Look again").ok
    assert post(link["s001"], "regrade", part="q9", text="?").status_code == 400
    until(lambda: "&lt;script&gt;alert(1)&lt;/script&gt; Look again" in get(link["ta1"]).text)
    assert post(link["ta1"], "release", released="no").ok
    assert get(link["s001"], "feedback").status_code == 403
    assert [upload(link[id_], course.notebook(id_, Q1, Q2)).status_code for id_ in ("s001", "s002")] == [403, 200]
    grades = course.grade()
    assert (grades["s001"]["total"], flags(grades["s001"]), grades["s002"]["total"]) == (10, ["regrade_request"], 20)


def test_an_lms_time_without_a_zone_does_not_silently_win(course, serve):
    upload(serve(course)["s001"], course.notebook("s001", Q1, Q2))
    in_seoul = datetime.now(UTC) + timedelta(hours=8)
    course.submit("s001", Q1, name=f"Exam_s001_attempt_{in_seoul:%Y-%m-%d-%H-%M-%S}_work.ipynb")
    assert flags(course.grade()["s001"]) == ["several_files"]


def test_links_go_out_by_mail_and_through_moodle(course, serve):
    header = "Identifier,Full name,ID number,Email address,Status,Grade,Maximum Grade,Grade can be changed,Last modified (submission),Last modified (grade),Feedback comments\n"
    course.write(
        "submissions/Grades.csv",
        header + "Participant 71,Synthetic S001,s001,s001@example.edu,No submission,,20.00,Yes,-,-,\n",
    )
    link = serve(course, f"opens = {in_hours(1)}")
    for _ in range(2):
        rows = csv.DictReader((course / "handout/mail-merge.csv").read_text("utf-8-sig").splitlines())
        assert {row["id"]: row["link"] for row in rows} == link
        with zipfile.ZipFile(course / "handout/moodle.zip") as archive:
            (name,) = archive.namelist()
            assert "_71_" in name and link["s001"] in archive.read(name).decode()
        run("generate", course.path)


@pytest.mark.parametrize(
    "options",
    [
        ["--host", "0.0.0.0"],
        ["--host", "exams.example.edu", "--url", "http://exams.example.edu"],
        ["--url", "http://exams.example.edu"],
    ],
)
def test_another_machine_needs_tls(course, monkeypatch, options):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it began to listen"))
    assert "TLS" in refusal("serve", course.path, *options)


def test_its_own_tls_and_a_proxys(course, serve, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    assert "PEM" in refusal("serve", course.path, "--port", 0, "--cert", cert)
    link = serve(course, cert=cert, key=key)["s001"]
    assert link.startswith("https://") and upload(link, course.notebook("s001", Q1), verify=cert).ok
    serve.server.close()
    port = urlsplit(link).port
    link = urlsplit(serve(course, port=port, url="https://exams.example.edu/final/")["s001"])
    assert link.geturl().startswith("https://exams.example.edu/final/")
    for path in (link.path, link.path.removeprefix("/final")):
        assert f'href="{link.path}/sheet"' in get(f"http://127.0.0.1:{port}{path}").text


def test_on_a_cluster(course, serve):
    options = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        link = serve(course, 'feedback = "verdict"', cluster=cluster.scheduler_address)["s001"]
        upload(link, course.notebook("s001", Q1))
        assert checked(link)[0]["verdicts"] == {"q1": "correct", "q2": "missing"}
        assert cluster.workers[0].state.executed_count == 1


def test_a_corrected_key_reaches_earlier_attempts(course, serve):
    link = serve(course, 'feedback = "verdict"')["s001"]
    upload(link, course.notebook("s001", 'exam.answer("q2", p=0.999)'))
    assert checked(link)[0]["verdicts"]["q2"] == "wrong"
    course.edit("n = 400", "n = 400\ntolerance = { atol = 1.0 }")
    until(lambda: attempts(link)[0].get("verdicts", {}).get("q2") == "correct")


def test_in_a_browser(course, serve, page, tmp_path):
    link, file = serve(course, 'feedback = "verdict"', STAFF), tmp_path / "work.ipynb"
    file.write_text(json.dumps(course.notebook("s001", Q1, "raise ValueError('<img src=x onerror=alert(1)>')")))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(link["s001"])
    page.set_input_files("#file", file)
    page.click("#drop button")
    page.wait_for_selector("#attempt-1 .verdict.correct")
    assert "<img src=x" in page.inner_text("#attempt-1") and "Attempt 1 is handed in" in page.inner_text("#said")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.goto(link["ta1"])
    page.click("text=Hand-ins")
    page.click("text=Release feedback…")
    page.click("text=Release it now")
    page.wait_for_selector("text=Withdraw feedback")
    page.goto(link["s001"])
    page.fill("#ask textarea", "<b>Please</b> look again")
    page.click("#ask button")
    page.wait_for_selector("text=waiting for your TA")
    page.goto(link["ta1"])
    page.locator(".item", has_text="<b>Please</b> look again").get_by_role("button", name="Seen").click()
    until(lambda: "looked at" in get(link["s001"]).text)
    assert "ta1" in get(link["ta1"], "log").text and page.errors == []
