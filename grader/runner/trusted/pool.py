"""Keeps a warm process alive, and has it fork a confined child for each pass."""

import logging
import os
import signal
import site
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

import psutil

from grader.records.repair import TrialJob
from grader.records.run import Job, Outputs, Run
from grader.runner import other_user, sandbox
from grader.runner.libraries import environment
from grader.runner.trusted import installed
from grader.runner.trusted.process import Child, Interrupted, RunnerFault, ending_signal, has_ended
from grader.runner.trusted.supervisor import run_notebook
from grader.runner.trusted.trials import TrialRunner

log = logging.getLogger(__name__)

Result = tuple[Run, Outputs]
Pending = TypeVar("Pending")

_MAX_FAILED_STARTS = 5  # in a row; a library that cannot be imported would otherwise be tried for every notebook


class WarmProcess:
    """One life of the warm process, and the folder that holds its children's scratch folders."""

    def __init__(self, modules: set[str], confined: bool) -> None:
        self._confined, self._lock = confined, threading.Lock()
        self._finished: list[int] = []  # children that it may now reap
        self._closed = False
        with ExitStack() as undo:
            self._root = Path(tempfile.mkdtemp(prefix="mle-grader-")).resolve()
            undo.callback(remove_tree, self._root)
            home = self._root / "warm"
            home.mkdir()
            self._control, theirs = socket.socketpair()
            undo.enter_context(self._control)
            command = [sys.executable, "-P", "-m", "grader.runner.child.warm", str(theirs.fileno()), str(int(confined))]
            with theirs, (self._root / "log").open("wb") as output:
                self._popen = subprocess.Popen(
                    [*command, *sorted(modules)],
                    env=_variables(home),
                    cwd=self._root,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
            self._process = psutil.Process(self._popen.pid)
            undo.pop_all()

    def has_ended(self) -> bool:
        return self._closed or has_ended(self._process)

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._popen.pid, signal.SIGKILL)
        self._popen.wait()
        with self._lock:
            self._control.close()
            other_user.unmount_roots(self._root)
            remove_tree(self._root)

    @contextmanager
    def fork(self) -> Iterator[Child]:
        try:
            with ExitStack() as ours:
                with ExitStack() as theirs, self._lock:
                    job_in, job_out = os.pipe()
                    theirs.callback(os.close, job_in)
                    job = ours.enter_context(open(job_out, "wb"))
                    reports_in, reports_out = os.pipe()
                    theirs.callback(os.close, reports_out)
                    reports = ours.enter_context(open(reports_in, "rb"))
                    scratch = Path(tempfile.mkdtemp(dir=self._root))
                    ours.callback(remove_tree, scratch)
                    process = self._request_child(scratch, [job_in, reports_out])
                ours.callback(self._finished.append, process.pid)
                yield Child(process, job, reports, scratch, self._process, partial(self._killed_from_outside, process))
        except (OSError, psutil.Error) as error:
            if self._answers():
                raise
            raise Interrupted("the process that starts notebooks was killed") from error

    def _request_child(self, scratch: Path, pipes: list[int]) -> psutil.Process:
        reap = [str(self._finished.pop()) for _ in range(min(len(self._finished), 20))]
        try:
            socket.send_fds(self._control, [" ".join([scratch.name, *reap]).encode()], pipes)
            return psutil.Process(int(self._control.recv(32)))
        except (ConnectionError, ValueError) as error:
            self._popen.kill()
            self._popen.wait()
            raise Interrupted(f"no process could be started: {self._last_words() or 'it was killed'}") from error

    def _killed_from_outside(self, child: psutil.Process) -> bool:
        # Only the system-call filter keeps a notebook from sending these signals to itself.
        filtered = self._confined and sys.platform == "linux"
        return (filtered and ending_signal(child) in sandbox.OUTSIDE_SIGNALS) or not self._answers()

    def _answers(self) -> bool:
        """Surer than `has_ended`: its children may be gone while it is still dying."""
        with self._lock, suppress(OSError):
            self._control.sendall(b"?")
            return bool(self._control.recv(32))
        return False

    def _last_words(self) -> str:
        with suppress(OSError):
            return (self._root / "log").read_text(errors="replace").strip().rpartition("\n")[2]
        return ""


class Pool:
    """Runs notebooks from any number of threads, and starts the warm process again whenever it dies."""

    def __init__(self, modules: set[str], confined: bool, hidden: Sequence[Path] = ()) -> None:
        """Raises a `GraderError` unless the sandbox, if it is wanted, is seen to hide the `hidden` folders."""
        sandbox.require_support(confined)
        self._start = partial(WarmProcess, modules, confined)
        self._lock, self._closed = threading.Lock(), False
        self._starts_since_a_child, self._last_fault = 1, ""
        self._warm = self._start()
        try:
            # These take place while the warm process imports its libraries.
            self._versions = installed.versions()
            if confined:
                sandbox.require_proof(hidden)
        except BaseException:
            self.close()
            raise

    @property
    def has_given_up(self) -> bool:
        return self._starts_since_a_child >= _MAX_FAILED_STARTS and self._warm.has_ended()

    def trials(self, job: TrialJob) -> TrialRunner:
        return TrialRunner(self._launch, job)

    def run(self, job: Job) -> Result:
        run, outputs = run_notebook(self._launch, job)
        run.versions = self._versions
        return run, outputs

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._warm.close()

    @contextmanager
    def _launch(self) -> Iterator[Child]:
        try:
            with self._living_warm_process().fork() as child:
                self._starts_since_a_child = 0
                yield child
        except Interrupted as fault:
            self._last_fault = str(fault)
            raise

    def _living_warm_process(self) -> WarmProcess:
        with self._lock:
            if self._closed:
                raise RunnerFault("grading was stopped")
            if self.has_given_up:
                raise RunnerFault(self._last_fault or "no process could be started")
            if self._warm.has_ended():
                log.info("The warm process has died; starting another")
                self._warm.close()
                self._starts_since_a_child += 1
                self._warm = self._start()
            return self._warm


def _variables(home: Path) -> dict[str, str]:
    own = {
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        # Without it, macOS aborts a forked child as soon as a library makes its first use of Objective-C.
        "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
    }
    return environment(home) | own | installed.library_settings()


def run_locally(
    jobs: Iterable[tuple[str, Job]], modules: set[str], confined: bool, workers: int, hidden: Sequence[Path] = ()
) -> Generator[tuple[str, Result], None, None]:
    pool, threads = Pool(modules, confined, hidden), ThreadPoolExecutor(workers)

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
