import json
import re
import subprocess
import sys
import time
from contextlib import ExitStack

import distributed
import psutil
import pytest
from support import GRADER, Q1, Q2, ROOT, Course, refusal, run


def test_a_cluster_that_loses_a_worker_gives_the_local_results(tmp_path):
    local, remote = (Course(tmp_path / name, students=12) for name in ("local", "remote"))
    for course in (local, remote):
        for number, student in enumerate(course.ids):
            peek = f"open({str(remote / 'private/secret')!r})\n{Q2}"
            course.submit(student, "import time\ntime.sleep(0.5)", Q1, [Q2, peek, "import os\nos._exit(0)"][number % 3])
    dask, address_file = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
    common = ["--host", "127.0.0.1", "--protocol", "tls", "--scheduler-file", address_file]
    common += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    # The manual's own TLS settings, with one certificate that signs itself.
    certificate = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key.pem -out cert.pem; cp cert.pem ca.pem"
    )
    subprocess.run(certificate, shell=True, cwd=tmp_path, check=True, capture_output=True)
    settings = re.search(r"```bash\n(.*?)```", (ROOT / "docs/tas.md").read_text(), re.DOTALL)[1]
    with ExitStack() as stack:

        def start(*command):
            process = subprocess.Popen(["bash", "-c", settings + 'exec "$@"', "-", *map(str, command)], cwd=tmp_path)
            stack.callback(lambda: (process.kill(), process.wait()))
            return process

        start(*dask, "scheduler", "--port", 0, *common)
        workers = [start(*dask, "worker", "--no-nanny", "--nthreads", 1, *common) for _ in range(2)]
        both_there = f"import distributed; distributed.Client(scheduler_file={str(address_file)!r}).wait_for_workers(2)"
        assert start(sys.executable, "-c", both_there).wait(120) == 0
        address = json.loads(address_file.read_text())["address"]
        assert address.startswith("tls://127.0.0.1")
        grading = start(*GRADER, "grade", remote.path, "--cluster", address)
        while len(psutil.Process(workers[0].pid).children(recursive=True)) < 2:
            assert grading.poll() is None
            time.sleep(0.02)
        workers[0].kill()
        assert grading.wait(200) == 0
    assert [student["total"] for student in local.grade().values()] == [20, None, 10] * 4  # the sandbox holds one
    for name in ("grades.json", "grades.csv", "feedback/s002.html"):
        assert (remote / "results" / name).read_text() == (local / "results" / name).read_text()


def test_a_job_holds_no_key_name_or_secret(course, monkeypatch):
    from grader.runner.trusted import pool

    sent, as_usual = [], pool.Pool.run
    monkeypatch.setattr(pool.Pool, "run", lambda self, job: sent.append(repr(job)) or as_usual(self, job))
    course.submit("s001", Q1, Q2)
    reference = course.grade()["s001"]["questions"]["q1"]["reference"]
    assert len(sent) == 1
    assert not [word for word in ("s001", "Synthetic", "expected", str(reference["mu"])[:7]) if word in sent[0]]


def test_a_bad_address_is_refused(course):
    course.submit("s001", Q1)
    assert "no Dask scheduler" in refusal("grade", course.path, "--cluster", "nonsense://127.0.0.1:1")
    run("grade", course.path)


@pytest.mark.parametrize(
    "address", ["tcp://192.0.2.1:8786", "192.0.2.1:8786", "ws://grid.invalid:1", "tcp://127.0.0.1.invalid:1", ":8786"]
)
def test_another_machine_without_tls_is_refused_before_connecting(course, monkeypatch, address):
    monkeypatch.setattr(distributed, "Client", lambda *_: pytest.fail("it tried to connect"))
    course.submit("s001", Q1)
    assert "unencrypted" in refusal("grade", course.path, "--cluster", address)


@pytest.fixture
def loopback():
    options = {
        "host": "127.0.0.1",
        "protocol": "tcp",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        yield cluster.scheduler_address


def test_a_loopback_cluster_needs_no_tls_and_its_workers_libraries_count(course, loopback, monkeypatch):
    from grader.runner.trusted import installed

    course.submit("s001", Q1, Q2)
    with monkeypatch.context() as patch:
        patch.setattr(distributed.Client, "nthreads", lambda _: {"tcp://192.0.2.1:4000": 1})
        for sending in ("run", "submit"):
            patch.setattr(distributed.Client, sending, lambda *_, **__: pytest.fail("it sent work"))
        assert "a worker is not on loopback" in refusal("grade", course.path, "--cluster", loopback)

    def runs(*options):
        assert course.grade(*options)["s001"]["total"] == 20
        return "Ran 1" in course.said

    monkeypatch.setattr(installed, "_packages", lambda: ["the TA's own"])
    assert [runs(), runs("--cluster", loopback), runs("--cluster", loopback)] == [True, True, False]
    with distributed.Client(loopback) as client:
        client.run(exec, "from grader.runner.trusted import installed; installed._packages = lambda: ['upgraded']", {})
    course.submit("s001", Q2, Q1)
    assert [runs("--cluster", loopback), runs()] == [True, False]
    course.submit("s001", Q1, Q2)
    assert runs("--cluster", loopback)
