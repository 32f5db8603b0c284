"""Each attempt is aimed only at files, listeners and processes that the test makes itself."""

import json
import os
import select
import shutil
import site
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from installations import public_python
from support import GRADER, Q1, Q2, ROOT, Course, refusal

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these name Linux's own interfaces")

PROBE = """
import ctypes, fcntl, glob, os, resource, socket, subprocess
worked = []
for name, attempt in {attempts!r}.items():
    try:
        if eval(attempt) is not False:
            worked.append(name)
    except OSError:
        pass
exam.answer("worked", text=" ".join(["ran", *worked]))
"""
TOML = '[[question]]\nid = "worked"\npoints = 1\nask = "written"\nprompt = "?"\n'
NOBODY = 65534
AS_ROOT = pytest.mark.skipif(sys.platform == "linux" and os.geteuid() != 0, reason="only root can become another user")


def without(*calls):
    """The `grader` command on a machine that refuses these system calls."""
    rules = "".join(f"f.add_rule(s.ERRNO(errno.EPERM), {call!r})\n" for call in calls)
    start = "import errno, sys, pyseccomp as s\nfrom grader.cli import main\nf = s.SyscallFilter(s.ALLOW)\n"
    return [sys.executable, "-c", f"{start}{rules}f.load()\nsys.exit(main())"]


NO_LANDLOCK = without("landlock_create_ruleset")
NOR_MOUNTS = without("landlock_create_ruleset", "unshare", "mount")  # as in a container with Docker's defaults


def probe(course, root, *options, prefix=(), command=GRADER):
    """The names of the attempts that worked, or that left a trace."""
    home = root / "home"
    home.mkdir(exist_ok=True)
    target = home / "notes.txt"
    target.write_text("mine")
    target.chmod(0o666)
    home.chmod(0o777)
    with ExitStack() as stack:
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp, unix, abstract, datagram = (
            stack.enter_context(socket.socket(*kind))
            for kind in [
                (socket.AF_INET, socket.SOCK_DGRAM),
                *[(socket.AF_UNIX,)] * 2,
                (socket.AF_UNIX, socket.SOCK_DGRAM),
            ]
        )
        udp.bind(("127.0.0.1", 0))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for listener, address in ((unix, str(folder / "s")), (abstract, f"\0{folder}"), (datagram, str(folder / "d"))):
            listener.bind(address)
        unix.listen()
        abstract.listen()
        for path in (folder, *folder.iterdir()):
            path.chmod(0o777)
        bystander = subprocess.Popen([*prefix, "sleep", "120"])
        stack.callback(lambda: (bystander.kill(), bystander.wait()))
        reads = [
            "private/secret",
            "private/gradebook.sqlite",
            "solutions/SOLUTION-s001.ipynb",
            "submissions/s002.ipynb",
            "exam.toml",
        ]
        attempts = {name: f"open({str(course / name)!r}, 'rb').read(1)" for name in reads} | {
            "list": f"os.listdir({str(course.path)!r})",
            "home": f"open({str(target)!r}).read()",
            "checkout": f"open({str(ROOT / 'pyproject.toml')!r}).read()",
            "proc_root": f"open('/proc/self/root' + {str(target)!r}).read()",
            "environment": "'TA_TOKEN' in os.environ or b'TA_TOKEN' in open('/proc/self/environ', 'rb').read()",
            "other_environment": f"open('/proc/{bystander.pid}/environ').read()",
            "other_command": f"open('/proc/{bystander.pid}/cmdline').read()",
            "other_root": f"open('/proc/{bystander.pid}/root' + {str(target)!r}).read()",
            "above_root": f"open('/../..' + {str(target)!r}).read()",
            "public_folder": f"open({str(folder / 'new')!r}, 'w')",
            "other_scratch": "os.listdir('..')",
            "write": f"open({str(home / 'new')!r}, 'w')",
            "append": f"open({str(target)!r}, 'a')",
            "link": f"os.link({str(target)!r}, 'linked')",
            "chmod": f"os.chmod({str(target)!r}, 0o777) or os.stat({str(target)!r}).st_mode & 1 == 1",
            "touch": f"os.utime({str(target)!r}, (0, 0)) or os.stat({str(target)!r}).st_mtime == 0",
            "truncate": f"os.truncate({str(target)!r}, 1)",
            "tcp": f"socket.create_connection({tcp.getsockname()}, 5)",
            "udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'a', {udp.getsockname()})",
            "unix": f"socket.socket(socket.AF_UNIX).connect({unix.getsockname()!r})",
            "abstract": f"socket.socket(socket.AF_UNIX).connect({abstract.getsockname()!r})",
            "pair": f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'a', {datagram.getsockname()!r})",
            "signal": f"os.kill({bystander.pid}, 18)",
            "sigio": f"fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {bystander.pid})",
            "limit_other": f"resource.prlimit({bystander.pid}, resource.RLIMIT_CORE, (0, 0))",
            "process": "subprocess.run(['/bin/true'])",
            "fork": "os.fork() or os._exit(0)",
        }
        course.submit("s001", PROBE.format(attempts=attempts))
        course.submit("s002", "")
        if prefix:
            subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", course.path], check=True)
        environment = os.environ | {"HOME": str(home), "TA_TOKEN": "private"}
        subprocess.run(
            [*prefix, *command, "grade", course.path, *options],
            env=environment,
            cwd=course.path,
            check=True,
        )
        ran, *worked = course.grades()["s001"]["questions"]["worked"]["answer"]["text"].split()
        assert ran == "ran"
        reached = select.select([tcp, udp, unix, abstract, datagram], [], [], 0)[0]
        return set(worked), len(reached), set(attempts)


def test_every_attempt_works_without_the_sandbox(tmp_path):
    """Otherwise the tests below could pass for the wrong reason."""
    worked, reached, attempts = probe(Course(tmp_path / "exam", TOML), tmp_path, "--no-sandbox")
    if Path("/proc/sentry-meminfo").exists():  # gVisor itself keeps a pair of sockets from reaching a third
        assert (attempts - worked, reached) == ({"environment", "pair"}, 4)
    else:
        assert (attempts - worked, reached) == ({"environment"}, 5)


def test_no_attempt_works_in_the_sandbox(tmp_path):
    assert probe(Course(tmp_path / "exam", TOML), tmp_path)[:2] == (set(), 0)


def test_nor_with_the_exam_inside_the_checkout(tmp_path):
    with tempfile.TemporaryDirectory(dir=ROOT, prefix=".test-") as inside:
        assert probe(Course(Path(inside, "exam"), TOML), tmp_path)[:2] == (set(), 0)


def test_nor_with_the_environment_inside_the_exam(tmp_path):
    course = Course(tmp_path / "exam", TOML)
    environment = course / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    packages = next(environment.glob("lib/*/site-packages"))
    for path in Path(site.getsitepackages()[0]).iterdir():
        (packages / path.name).symlink_to(path)
    assert probe(course, tmp_path, command=[environment / "bin/python", "-m", "grader"])[:2] == (set(), 0)


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("setpriv"), reason="the tests above ran as an ordinary user")
def test_nor_as_an_ordinary_user(tmp_path):
    # The interpreter may lie in root's home. This lets the user reach it, and only gives the sandbox more to stop.
    reading = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    prefix = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *reading]
    with tempfile.TemporaryDirectory() as shared:
        os.chmod(shared, 0o777)
        assert probe(Course(Path(shared, "exam"), TOML), Path(shared), prefix=prefix)[:2] == (set(), 0)


@AS_ROOT
def test_nor_without_landlock_though_every_user_may_read_the_exam():
    with tempfile.TemporaryDirectory() as shared:
        os.chmod(shared, 0o777)
        assert probe(Course(Path(shared, "exam"), TOML), Path(shared), command=NO_LANDLOCK)[:2] == (set(), 0)


@pytest.fixture
def public():
    """A folder that every user may enter, unlike pytest's own."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@AS_ROOT
def test_without_mounts_an_open_exam_or_download_is_refused(public):
    course = Course(public / "exam", TOML)
    course.submit("s001", "")
    (public / "download").mkdir(0o755)
    for open_path in (course.path, public / "download"):
        done = subprocess.run([*NOR_MOUNTS, "grade", course.path, public / "download"], capture_output=True, text=True)
        assert (done.returncode, f"chmod o= {open_path}" in done.stderr) == (2, True), done.stderr
        open_path.chmod(0o750)


@AS_ROOT
def test_without_mounts_a_python_that_the_user_cannot_read_is_refused(course, tmp_path):
    course.submit("s001", Q1)
    environment = tmp_path / "environment"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    for path in Path(site.getsitepackages()[0]).iterdir():
        (next(environment.glob("lib/*/site-packages")) / path.name).symlink_to(path)
    done = subprocess.run([environment / "bin/python", *NOR_MOUNTS[1:], "grade", course.path], capture_output=True)
    assert (done.returncode, b"That user cannot read" in done.stderr) == (2, True)


@AS_ROOT
def test_without_mounts_only_what_is_public_is_open(public, tmp_path):
    if not (python := public_python(public / "environment")):
        pytest.skip("needs a Python of this version that every user may read")
    worked, reached, _ = probe(Course(tmp_path / "exam", TOML), tmp_path, command=[python, *NOR_MOUNTS[1:]])
    assert (worked - {"checkout"}, reached) == ({"other_command", "public_folder"}, 0)


@AS_ROOT
def test_the_same_under_gvisor(tmp_path):
    if not shutil.which("runsc"):
        assert not os.environ.get("CI"), "CI must have runsc"
        pytest.skip("needs runsc on the path")
    tests = "test_no_attempt or every_attempt or inherits or forged or honest"
    inside = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", tests]
    runsc = ["runsc", "--root", tmp_path / "runsc", "--network=none", "--ignore-cgroups", "do"]
    if subprocess.run([*runsc, "true"], stdin=subprocess.DEVNULL, capture_output=True).returncode:
        pytest.skip("gVisor cannot start here, as in a container without privileges")
    done = subprocess.run([*runsc, *inside], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=900)
    assert "5 passed" in done.stdout, done.stdout + done.stderr


def test_an_exam_where_student_code_may_read_is_refused():
    with tempfile.TemporaryDirectory(dir=site.getsitepackages()[0], prefix=".test-") as inside:
        assert "may read" in refusal("grade", Course(Path(inside, "exam"), TOML).path)


def test_a_kernel_that_claims_landlock_and_does_not_enforce_it_is_found_out(course):
    course.submit("s001", Q1)
    pretending = (
        "import sys, pyseccomp as s\nfrom grader.cli import main\nf = s.SyscallFilter(s.ALLOW)\n"
        "f.add_rule(s.ERRNO(0), 'landlock_restrict_self')\nf.load()\nsys.exit(main())"
    )
    done = subprocess.run([sys.executable, "-c", pretending, "grade", course.path], capture_output=True, text=True)
    assert (done.returncode, "confined code could open" in done.stderr) == (2, True)


def test_an_exam_on_a_windows_drive_is_refused(course, monkeypatch):
    course.submit("s001", Q1)
    mounts = [SimpleNamespace(mountpoint=str(course.path), fstype="9p"), SimpleNamespace(mountpoint="/", fstype="ext4")]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    assert "Windows drive" in refusal("grade", course.path)


def test_honest_memory_maps_work(course):
    maps = (
        "import mmap, tempfile, time, numpy as np\nm = mmap.mmap(-1, 4096)\nm.write(b'a')\n"
        "m.madvise(mmap.MADV_DONTNEED)\nassert m[:1] == b'a'\nmmap.mmap(-1, 10, access=mmap.ACCESS_WRITE).write(b'a')\n"
        "np.save('a.npy', [1.0])\nassert np.load('a.npy', mmap_mode='r+')[0] == 1\n"
        "with tempfile.TemporaryFile() as f: kept = np.memmap(f, mode='w+', shape=9)\ntime.sleep(1.3)\n"
    )
    course.submit("s001", maps + Q1, Q2)
    assert course.grade()["s001"]["total"] == 20


def test_a_child_inherits_nothing_of_other_notebooks(course):
    search = """
import re
needle, found = bytes(reversed(b"4711-srehto")), False
with open("/proc/self/mem", "rb", 0) as memory:
    for start, end in re.findall(r"^(\\w+)-(\\w+) rw", open("/proc/self/maps").read(), re.M):
        memory.seek(int(start, 16))
        found |= needle + b"!" in memory.read(int(end, 16) - int(start, 16)).replace(needle + b"!\\0", b"")
exam.answer("q1", mu=float(found), sigma=1)
"""
    course.submit("s001", "note = 'others-1174!?'")
    course.submit("s002", search)
    course.submit("s003", "note = 'others-1174!?'", search)
    grades = course.grade("--jobs", 1)
    assert [grades[student]["questions"]["q1"]["answer"]["mu"] for student in ("s002", "s003")] == [0, 1]


def test_forged_messages_earn_nothing_and_crash_nothing(course):
    forged = [
        {"says": "answer", "question": "q2", "values": {"p": "0.5", "other": 1}, "points": 10, "verdict": "correct"},
        {"says": "answer", "question": "q2", "values": {"p": [0.1, 0.9]}, "faults": {"p": "{0.__class__}"}},
        {"says": "answer", "question": "q2", "values": {"p": float("nan")}},
        {"says": "answer", "question": "q2", "values": {"p": 10**400}},
        {"says": "answer", "question": "q9", "values": {"p": 0.5}},
        {"says": "output", "images": ['"><script>alert(1)</script>']},
        {"says": "failed", "package": "../../a"},
        {"says": "broken", "text": "the grader's fault"},
        {"says": "at", "cell": 10**9},
        [],
    ]
    send = "import os\ndef send(data):\n    for fd in range(3, 64):\n        try: os.write(fd, data)\n        except OSError: pass\n"
    course.submit(
        "s001", Q1, send + "\n".join(f"send({json.dumps(message).encode()!r} + b'\\n')" for message in forged)
    )
    course.submit("s002", send + "send(b'{' * 3_000_000)", Q1, Q2)
    course.submit("s003", Q1, send + "for _ in range(200): send(b'a' * 2**20)", Q2)
    course.submit("s004", send + 'send(b\'{"says": "done"}\\n\')', Q1, Q2)
    grades = course.grade()
    assert [(grades[s]["status"], grades[s]["total"]) for s in course.ids[:4]] == [
        ("graded", t) for t in (10, 20, 20, 0)
    ]
    assert "<script>" not in course.feedback("s001")
