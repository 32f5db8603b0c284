"""Starts the warm process, and has it fork a confined child for each pass."""

import os
import signal
import site
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import TypeVar

import psutil

from grader.records.run import Job, Outputs, Run
from grader.runner.libraries import environment
from grader.runner.trusted import installed
from grader.runner.trusted.process import Child, RunnerFault
from grader.runner.trusted.supervisor import run_notebook

Result = tuple[Run, Outputs]
Pending = TypeVar("Pending")


class Pool:
    def __init__(self, modules: set[str], sandbox: bool) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="mle-grader-")).resolve()
        home = self.root / "warm"
        home.mkdir()
        variables = environment(home) | {"HOME": str(home), "PYTHONUSERBASE": site.getuserbase()}
        # These two say how the numerical libraries are to be found and run on this machine.
        variables |= {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "OPENBLAS_CORETYPE") if name in os.environ}
        self._versions = installed.versions()
        self._lock = threading.Lock()
        self._control, theirs = socket.socketpair()
        command = [sys.executable, "-P", "-m", "grader.runner.child.warm", str(theirs.fileno()), str(int(sandbox))]
        with theirs, (self.root / "log").open("wb") as log:
            self._warm = subprocess.Popen(
                [*command, *sorted(modules)],
                env=variables,
                cwd=self.root,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def run(self, job: Job) -> Result:
        run, outputs = run_notebook(self._launch, job)
        run.versions = self._versions
        return run, outputs

    def close(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._warm.pid, signal.SIGKILL)
        self._warm.wait()
        with self._lock:
            self._control.close()
            remove_tree(self.root)

    @contextmanager
    def _launch(self) -> Iterator[Child]:
        (job_in, job_out), (reports_in, reports_out) = os.pipe(), os.pipe()
        with open(job_out, "wb") as job, open(reports_in, "rb") as reports:
            try:
                with self._lock:
                    scratch = Path(tempfile.mkdtemp(dir=self.root))
                    socket.send_fds(self._control, [scratch.name.encode()], [job_in, reports_out])
                    process = psutil.Process(int(self._control.recv(32)))
                    inherited = psutil.Process(self._warm.pid).memory_info().rss
            except (OSError, ValueError, psutil.Error) as error:
                raise RunnerFault(f"no process could be started: {self._last_words() or error}") from error
            finally:
                os.close(job_in)
                os.close(reports_out)
            try:
                yield Child(process, job, reports, scratch, inherited)
            finally:
                remove_tree(scratch)

    def _last_words(self) -> str:
        with suppress(OSError):
            return (self.root / "log").read_text(errors="replace").strip().rpartition("\n")[2]
        return ""


def run_locally(
    jobs: Iterable[tuple[str, Job]], modules: set[str], sandbox: bool, workers: int
) -> Generator[tuple[str, Result], None, None]:
    pool, threads = Pool(modules, sandbox), ThreadPoolExecutor(workers)

    def first_done(futures: Iterable[Future[Result]]) -> Iterable[Future[Result]]:
        return wait(futures, return_when=FIRST_COMPLETED).done

    try:
        for id_, future in in_turn(jobs, lambda job: threads.submit(pool.run, job), first_done, 2 * workers):
            yield id_, future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        pool.close()
        threads.shutdown()


def in_turn(
    jobs: Iterable[tuple[str, Job]],
    submit: Callable[[Job], Pending],
    first_done: Callable[[list[Pending]], Iterable[Pending]],
    most: int,
) -> Iterator[tuple[str, Pending]]:
    """Yield jobs as they finish. Only `most` are under way, so memory does not grow with the class."""
    waiting, pending = iter(jobs), dict[Pending, str]()
    while True:
        pending |= {submit(job): id_ for id_, job in islice(waiting, most - len(pending))}
        if not pending:
            return
        for finished in first_done(list(pending)):
            yield pending.pop(finished), finished


def remove_tree(folder: Path) -> None:
    try:
        folder.rmdir()
    except OSError:
        # Student code can nest folders more deeply than shutil.rmtree can recurse.
        subprocess.run(["/bin/rm", "-rf", "--", str(folder)], stderr=subprocess.DEVNULL, check=False)
