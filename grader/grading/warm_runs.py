"""Runs notebooks one by one in warm processes that stay up, where a command starts its own for each batch."""

import threading
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

from grader.folder import ExamFolder
from grader.grading.runs import RunOptions, Runs, Work
from grader.records.run import Outputs, Run
from grader.runner.libraries import needed_by
from grader.runner.trusted import installed
from grader.runner.trusted.pool import Pool
from grader.runner.trusted.process import RunnerFault

PRELOADED = needed_by(["tensorflow keras matplotlib pandas scipy"])


class WarmPools:
    """One with the usual libraries, and one that is quicker to start and to fork, for notebooks that need none."""

    def __init__(self, exam: Path, confined: bool) -> None:
        self._hidden, self._confined = [exam, exam / "private"], confined
        self._pools: dict[bool, tuple[Pool, str]] = {}
        self._users: dict[Pool, int] = {}
        self._lock, self._closed = threading.Lock(), False

    def start(self) -> None:
        """Raises a `GraderError` if this machine cannot confine students' code."""
        for modules in (set(), PRELOADED):
            with self.pool(modules, installed.fingerprint()):
                pass

    @contextmanager
    def pool(self, modules: set[str], fingerprint: str) -> Iterator[Pool]:
        """A pool from before a package was installed has the old one loaded, so another takes its place."""
        is_heavy = bool(modules & PRELOADED)
        with self._lock:
            if self._closed:
                raise RunnerFault("the server was stopped")
            pool, started_with = self._pools.get(is_heavy, (None, ""))
            if not pool or pool.has_given_up or started_with != fingerprint:
                pool = Pool(PRELOADED if is_heavy else set(), self._confined, self._hidden)
                self._pools[is_heavy] = pool, fingerprint
            self._users[pool] = self._users.get(pool, 0) + 1
        try:
            yield pool
        finally:
            with self._lock:
                self._users[pool] -= 1
                current = [pool for pool, _ in self._pools.values()]
                for old in [pool for pool, users in self._users.items() if not users and pool not in current]:
                    del self._users[old]
                    old.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for pool in self._users:
                pool.close()


class WarmRuns(Runs):
    def __init__(self, folder: ExamFolder, options: RunOptions, pools: WarmPools) -> None:
        super().__init__(folder, options)
        self._pools = pools

    def _results(
        self, wanted: dict[str, Work], compile_loops: bool
    ) -> Generator[tuple[str, tuple[Run, Outputs], str], None, None]:
        if self.options.cluster:
            yield from super()._results(wanted, compile_loops)
            return
        for key, job in self._jobs(wanted, compile_loops):
            with self._pools.pool(needed_by(cell.source for cell in job.cells), self._local_fingerprint) as pool:
                result = pool.run(job)
            yield key, result, self._local_fingerprint
