"""One bad cell costs only itself, and nothing is lost. Runaway code here is bounded, and runs under outer limits."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
import zipfile

import psutil
import pytest
from support import GRADER, Q1, Q2, SMALL, Course, flags, refusal, spawn, verdicts, zipped

from grader.gradebook.book import open_gradebook

SPIN = "import time\nend = time.time() + 120\nwhile time.time() < end:\n"
BAD_CELLS = {
    "raises": ("1 / 0", "ZeroDivisionError"),
    "recurses": ("def f(): f()\nf()", "RecursionError"),
    "interrupts": ("raise KeyboardInterrupt", "KeyboardInterrupt"),
    "endless": (SPIN + "    pass", "time limit"),
    "swallows": (SPIN + "    try: sum(range(9999))\n    except BaseException: pass", "time limit"),
    "one_long_call": ("sum(range(10**10))", "time limit"),
    "sleeps": ("import time\ntime.sleep(120)", "slept"),
    "allocates": ("import numpy\nheld = numpy.ones(2**28)", "memory limit"),
    "hoards": ("held = []\nfor _ in range(1500): held.append(b'a' * 2**20)\n" + SPIN + "    pass", "memory limit"),
    "maps": (
        "import mmap\nm = mmap.mmap(-1, 2**30)\nfor _ in range(1000): m.write(b'a' * 2**20)\n" + SPIN + "    pass",
        "memory limit",
    ),
    "hides_maps": (
        "import mmap\nm = mmap.mmap(-1, 600 * 2**20)\nfor n in range(600):\n    m.write(b'a' * 2**20)\n"
        "    m.madvise(mmap.MADV_DONTNEED)\n" + SPIN + "    pass",
        "memory limit",
    ),
    "maps_by_hand": (
        "import ctypes, mmap\nflags = mmap.MAP_SHARED | mmap.MAP_ANONYMOUS\n"
        "assert ctypes.CDLL(None).mmap(None, 4096, 3, flags, -1, 0) != -1, 'it was refused'",
        "AssertionError: it was refused",
    ),
    "maps_a_deleted_file": (
        "import ctypes, os\nwith open('f', 'w+b') as f:\n    f.truncate(4096)\n"
        "    ctypes.CDLL(None).mmap(None, 4096, 3, 1, f.fileno(), 0)\nos.remove('f')\n" + SPIN + "    pass",
        "too much to disk",
    ),
    "kills_itself": ("import os\nos.kill(os.getpid(), 9)", "crashed"),
    "terminates_itself": ("import signal\nsignal.raise_signal(signal.SIGTERM)", "crashed"),
    "blames_the_disk": ("open('f', 'w').close()\nraise OSError(28, 'No space left on device')", "No space"),
    "blames_the_memory": ("raise MemoryError", "memory limit"),
    "opens": ("held = [open('/dev/null') for _ in range(300)]", "Too many open files"),
    "prints": ("for _ in range(10**6): print('a' * 5000)", "printed too much"),
    "writes": ("for n in range(8): open(f'f{n}', 'wb').write(bytes(2**26))\n" + SPIN + "    pass", "disk"),
    "hides_files": (
        "import tempfile\nheld = [tempfile.TemporaryFile() for _ in range(8)]\nfor f in held: f.write(bytes(2**26))\n"
        + SPIN
        + "    pass",
        "disk",
    ),
    "nests": ("import os\nfor _ in range(3000):\n    os.mkdir('d')\n    os.chdir('d')\n" + SPIN + "    pass", "disk"),
    "segfaults": ("import ctypes\nctypes.string_at(0)", "crashed"),
    "quits": ("import os\nos._exit(0)", "crashed"),
    "closes": ("import os\nos.closerange(0, 256)", "crashed"),
}


def outer_limits(memory=6 * 2**30, file_size=None):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (200, 200))
        if file_size:
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size))

    return limit


@pytest.fixture(scope="module")
def bad(tmp_path_factory):
    root = tmp_path_factory.mktemp("bad")
    course = Course(
        root / "exam",
        "[limits]\ncell_seconds = 3\nmemory_mb = 400\n" + SMALL,
        [*BAD_CELLS, "syntax", "inside", "naps", "many"],
    )
    for name, (source, _) in BAD_CELLS.items():
        course.submit(name, Q1, f"import math\n{source}\nexam.answer('q1', mu=0)", "math.pi\n" + Q2)
    course.submit("syntax", Q1, "for for", "  a\n b", Q2)
    course.submit(
        "inside",
        "if True:\n    exam.answer('q1', mu=exam.data('q1').mean())\n    sum(range(10**10))",
        "exam.answer('q1', sigma=exam.data('q1').std())",
        Q2,
    )
    course.submit("naps", "import time\ntime.sleep(5)\n" + Q1, Q2)
    course.submit("many", Q1, *["import os\nos._exit(0)"] * 20, Q2)
    (root / "tmp").mkdir()
    done = spawn(
        "grade", course.path, "--jobs", 3, preexec_fn=outer_limits(), env=os.environ | {"TMPDIR": str(root / "tmp")}
    )
    assert done.returncode == 0, done.stderr
    assert not list((root / "tmp").iterdir())
    return course


@pytest.mark.parametrize("name", BAD_CELLS)
def test_earlier_answers_stand_and_later_questions_run(bad, name):
    assert bad.grades()[name]["total"] == 20
    assert BAD_CELLS[name][1] in bad.feedback(name).split('class="failure"')[1]


@pytest.mark.parametrize("name", ["syntax", "inside", "naps"])
def test_syntax_errors_answers_in_a_killed_statement_and_naps(bad, name):
    assert bad.grades()[name]["total"] == 20


def test_a_notebook_that_cannot_be_finished_waits_for_the_ta(bad):
    student = bad.grades()["many"]
    assert (verdicts(student), flags(student), student["total"]) == (["correct", "manual"], ["unfinished"], None)


def test_a_loaded_machine_changes_no_grade(tmp_path):
    course = Course(tmp_path / "exam", "[limits]\ncell_seconds = 1\n" + SMALL, 12)
    for student in course.ids:
        course.submit(student, "import time\nwhile time.process_time() < 0.7: pass\n" + Q1, Q2)
    one_core = {min(os.sched_getaffinity(0))}
    assert (
        spawn("grade", course.path, "--jobs", 12, preexec_fn=lambda: os.sched_setaffinity(0, one_core)).returncode == 0
    )
    assert {student["total"] for student in course.grades().values()} == {20}


@pytest.mark.parametrize(
    ("ending", "delay"), [(signal.SIGKILL, 0), (signal.SIGKILL, 1), (signal.SIGINT, 0), (signal.SIGINT, 1)]
)
def test_grading_resumes_after_a_kill_and_leaves_no_worker(course, tmp_path, ending, delay):
    for student in course.ids:
        course.submit(student, Q1, "import time\ntime.sleep(0.7)", Q2)
    (tmp_path / "tmp").mkdir()
    command = [*GRADER, "grade", course.path, "--jobs", "2"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    ) as grading:
        while len(workers := psutil.Process(grading.pid).children(recursive=True)) < (3 if delay else 1):
            time.sleep(0.01)
        time.sleep(delay)
        workers += psutil.Process(grading.pid).children(recursive=True)
        grading.send_signal(ending)
        assert "Traceback" not in grading.communicate()[1]
    deadline = time.time() + 20

    def leftovers():
        alive = [
            worker
            for worker in psutil.process_iter(["status"])
            if worker in workers and worker.info["status"] != "zombie"
        ]
        return alive + list((tmp_path / "tmp").iterdir())

    while leftovers() and time.time() < deadline:
        time.sleep(0.05)
    assert not leftovers()
    assert {student["total"] for student in course.grade().values()} == {20}
    assert not delay or "Ran 6" not in course.said


def test_only_new_or_changed_notebooks_run(course):
    course.submit("s001", Q1)
    course.submit("s002", Q1)
    course.grade()
    course.submit("s002", Q1, Q2)
    course.submit("s003", Q2)
    assert [student["total"] for student in course.grade().values()][:4] == [10, 20, 10, None]
    assert "Ran 2" in course.said


def test_a_second_command_on_the_same_folder_is_refused(course):
    with open_gradebook(course / "private"):
        done = spawn("grade", course.path)
    assert done.returncode == 2
    assert "another grader command" in done.stderr


def test_a_full_disk_gets_a_clear_message_and_spoils_nothing(course):
    course.submit("s001", Q1)
    course.grade()
    before = (course / "results/grades.json").read_bytes()
    course.submit("s002", Q1, Q2)
    done = spawn("grade", course.path, preexec_fn=outer_limits(file_size=2000))
    assert (done.returncode, "disk" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    (course / "results/.grades.json.partial").symlink_to("/dev/full")
    assert "The disk is full" in refusal("grade", course.path)
    assert (course / "results/grades.json").read_bytes() == before
    assert course.grade()["s002"]["total"] == 20


def test_oversized_submissions_are_refused_one_by_one(tmp_path):
    course = Course(tmp_path / "exam", students=["fine", "huge", "bomb", "many", "deep", "cells", "values", "lies"])
    course.submit("fine", Q1, Q2)
    with open(course / "submissions/huge.ipynb", "wb") as sparse:
        sparse.truncate(2**32)
    with zipfile.ZipFile(course / "submissions/bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.ipynb", bytes(120 * 2**20))
    lying = bytearray((course / "submissions/bomb.zip").read_bytes())
    at = lying.rindex(b"PK\x01\x02") + 24
    lying[at : at + 4] = (100).to_bytes(4, "little")
    course.hand_in("lies.zip", bytes(lying))
    course.hand_in("many.zip", zipped({f"{number}.ipynb": "" for number in range(60_000)}))
    nested = json.dumps(course.notebook("deep", Q1))
    for name in ("a.ipynb", "a.zip", "a.zip", "a.zip"):
        nested = zipped({name: nested})
    course.hand_in("deep.zip", nested)
    course.hand_in("cells.ipynb", {"cells": [{}] * 6000})
    course.hand_in("values.ipynb", b"[" + b"{}," * 20_000_000 + b"{}]")
    assert spawn("grade", course.path, preexec_fn=outer_limits(memory=2**30)).returncode == 0
    grades = course.grades()
    assert grades.pop("fine")["total"] == 20
    assert "damaged" in grades.pop("lies")["cause"]
    assert all(student["status"] == "unreadable" and "limit" in student["cause"] for student in grades.values())


@pytest.mark.skipif(sys.platform != "linux", reason="hides Landlock with a seccomp filter")
def test_a_machine_without_a_sandbox_refuses_to_grade(course):
    course.submit("s001", Q1, Q2)
    without_landlock = (
        "import errno, sys, pyseccomp as s\nfrom grader.cli import main\nf = s.SyscallFilter(s.ALLOW)\n"
        "f.add_rule(s.ERRNO(errno.ENOSYS), 'landlock_create_ruleset')\n"
        "f.add_rule(s.ERRNO(errno.EPERM), 'setresuid')\nf.load()\nsys.exit(main())"
    )
    command = [sys.executable, "-c", without_landlock, "grade", course.path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "--no-sandbox" in done.stderr) == (2, True)
    subprocess.run([*command, "--no-sandbox"], check=True, capture_output=True)
    assert course.grades()["s001"]["total"] == 20
