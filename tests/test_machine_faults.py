"""A fault of the grader's own machine costs no student anything, and a stored run is used only while it still holds."""

import errno
import logging
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from importlib import metadata

import psutil
import pytest
from support import GRADER, Q1, Q2, SMALL, TF, Course, spawn

import grader
from grader.gradebook.book import open_gradebook
from grader.runner.trusted import installed, process

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these use Linux's own interfaces")

SAVE = "np.save('a.npy', np.ones(2**21))"


def outcomes(course, count):
    return [(student["status"], student["total"]) for student in list(course.grades().values())[:count]]


def test_a_nearly_full_disk_is_our_error_and_is_not_remembered(course, tmp_path):
    small = tmp_path / "small"
    small.mkdir()
    mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=8m none "$TMPDIR" && exec "$@"', "-"]
    environment = os.environ | {"TMPDIR": str(small)}
    if not shutil.which("unshare") or subprocess.run([*mount, "true"], env=environment).returncode:
        pytest.skip("needs a mount namespace")
    tidy = "import tempfile\nwith tempfile.TemporaryFile() as f: f.write(bytes(2**24))"
    cells = [SAVE, f"try: {SAVE}\nexcept OSError: raise SystemExit", tidy, "np.save('a.npy', [1])", "1 / 0", "pass"]
    for student, cell in zip(course.ids, cells, strict=True):
        course.submit(student, f"import numpy as np\n{cell}\n{Q1}", Q2)
    done = subprocess.run([*mount, *GRADER, "grade", course.path, "--jobs", "1"], env=environment, capture_output=True)
    assert done.returncode == 1
    assert outcomes(course, 6) == [("error", None)] * 3 + [("graded", 20), ("graded", 10), ("graded", 20)]
    assert "Free some space" in course.grades()["s001"]["cause"]
    course.grade()
    assert (outcomes(course, 3), "Ran 3" in course.said) == ([("graded", 20)] * 3, True)


def test_less_memory_than_the_exam_allows_is_our_error(course):
    course.submit("s001", f"import numpy as np\nnp.empty(2**28)\n{Q1}", Q2)
    course.submit("s002", Q1, Q2)
    spawn("grade", course.path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30)))
    assert outcomes(course, 2) == [("error", None), ("graded", 20)]
    assert course.grade()["s001"]["total"] == 20


@pytest.mark.parametrize("call", ["pipe", "listdir"])
def test_running_out_of_descriptors_is_our_error(course, monkeypatch, call):
    course.submit("s001", "import time\ntime.sleep(0.3)", Q1, Q2)
    as_usual = getattr(os, call)

    def exhausted(*arguments):
        if sys._getframe(1).f_globals["__name__"].endswith(("trusted.pool", "trusted.process")):
            raise OSError(errno.EMFILE, "Too many open files")
        return as_usual(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(os, call, exhausted)
        assert "Too many open files" in course.grade(expect=1)["s001"]["cause"]
    assert course.grade()["s001"]["total"] == 20


def napping_child(grading):
    """The warm process and its child, once that has reached the cell that naps."""
    while grading.poll() is None:
        for child in psutil.Process(grading.pid).children(recursive=True):
            try:
                if os.path.exists(f"{child.cwd()}/napping"):
                    os.remove(f"{child.cwd()}/napping")
                    return child.parent(), child
            except psutil.Error:
                continue
        time.sleep(0.01)
    pytest.fail("grading ended too soon")


@pytest.mark.parametrize(
    ("victim", "ending", "options"),
    [(0, signal.SIGKILL, []), (0, signal.SIGTERM, ["--no-sandbox"]), (1, signal.SIGKILL, [])],
    ids=["warm", "warm_unconfined", "child"],
)
def test_a_process_that_is_killed_twice_is_started_again(course, victim, ending, options):
    course.submit("s001", f"import time\nopen('napping', 'w').close()\ntime.sleep(1)\n{Q1}", Q2)
    course.submit("s002", Q1, Q2)
    with subprocess.Popen([*GRADER, "grade", course.path, "--jobs", "1", *options], stdout=subprocess.PIPE) as grading:
        for _ in range(2):
            napping_child(grading)[victim].send_signal(ending)
        assert grading.wait(100) == 0
    assert outcomes(course, 2) == [("graded", 20)] * 2
    assert "crashed" not in course.feedback("s001")


def test_a_child_that_is_always_killed_is_our_error(course):
    course.submit("s001", f"import time\nopen('napping', 'w').close()\ntime.sleep(2)\n{Q1}", Q2)
    with subprocess.Popen([*GRADER, "grade", course.path], stdout=subprocess.PIPE) as grading:
        for _ in range(5):
            napping_child(grading)[1].kill()
        assert grading.wait(100) == 1
    assert outcomes(course, 1) == [("error", None)]


def test_a_warm_process_that_cannot_start_is_not_tried_for_ever(course, monkeypatch, caplog):
    for student in course.ids:
        course.submit(student, Q1)
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    with caplog.at_level(logging.INFO, "grader"):
        course.grade("--no-sandbox", expect=1)
    assert outcomes(course, 6) == [("error", None)] * 6
    assert caplog.text.count("starting another") == 4


def test_a_sleeper_is_stopped_where_the_system_calls_it_running(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "_LINUX", False)
    monkeypatch.setattr(psutil.Process, "status", lambda _: psutil.STATUS_RUNNING)
    monkeypatch.setattr("grader.runner.trusted.supervisor._IDLE_GRACE_SECONDS", 0)
    course = Course(tmp_path / "exam", "[limits]\ncell_seconds = 1\n" + SMALL, 2)
    course.submit("s001", Q1, "import time\ntime.sleep(30)", Q2)
    course.submit("s002", Q1, "import time\nfor _ in range(1000): time.sleep(0.03)", Q2)
    course.grade()
    assert all("slept" in course.feedback(student) for student in course.ids)


def test_what_makes_a_notebook_run_again(course, monkeypatch, tmp_path):
    def runs(*options):
        course.grade(*options)
        return "Ran 1" in course.said

    course.submit("s001", Q1, Q2)
    packages = tmp_path / "site-packages"
    packages.mkdir()
    monkeypatch.setattr(installed.site, "getusersitepackages", lambda: str(packages))
    monkeypatch.setattr(installed.site, "ENABLE_USER_SITE", True)
    assert [runs(), runs(), runs("--no-sandbox"), runs()] == [True, False, True, False]
    (packages / "tools-1.0.dist-info").mkdir()
    assert runs()
    (packages / "tools-1.0.dist-info").rename(packages / "tools-1.1.dist-info")
    assert runs()
    course.edit("points = 10", "points = 5")
    assert not runs()


def test_a_change_to_the_runner_changes_the_fingerprint(monkeypatch, tmp_path):
    copy = shutil.copytree(grader.__path__[0], tmp_path / "grader", ignore=shutil.ignore_patterns("__pycache__"))
    before = installed.fingerprint()
    monkeypatch.setattr(installed, "__file__", str(copy / "runner/trusted/installed.py"))
    assert installed.fingerprint() == before
    (copy / "runner/child/shell.py").write_text("")
    assert installed.fingerprint() != before


def test_a_run_records_versions_and_rescoring_imports_no_tensorflow(course):
    course.submit("s001", Q1, Q2)
    run_id = grader.grade(course.path).works["s001"].run_id
    with open_gradebook(course / "private") as book:
        assert book.returned.run(run_id).versions["numpy"] == metadata.version("numpy")
    script = "import sys, grader\ngrader.grade('.')\nassert not {'tensorflow', 'grader.runner.trusted.pool'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], cwd=course.path, check=True)


def test_an_endless_loop_is_not_waited_for_again_in_the_run_as_written(tmp_path, caplog):
    course = Course(tmp_path / "exam", "[limits]\ncell_seconds = 3\n" + SMALL, 1)
    loop = (
        "v = tf.Variable(1.0)\nfor _ in range(300):\n    with tf.GradientTape() as tape:\n        loss = v * v\n"
        "    v.assign_sub(0.1 * tape.gradient(loss, v))"
    )
    course.submit("s001", TF, "sum(range(10**10))", loop, Q1, Q2)
    with caplog.at_level(logging.INFO, "grader"):
        course.grade()
        course.grade("--no-compile")
    assert ("Ran 1" in course.said, caplog.text.count("Stopped cell")) == (True, 1)
    assert "time limit" in course.feedback("s001")
