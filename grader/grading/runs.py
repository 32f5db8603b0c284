"""Finds each notebook's run in the gradebook, and makes those that are not there.

A run's id is a digest of all that can change it: the code, the sheet, the limits, the sandbox, and the fingerprint of
what is installed where it ran.
"""

import hashlib
import os
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from grader.folder import ExamFolder
from grader.keys.sheet_data import describe, sheet_data
from grader.records.issue import Revision
from grader.records.run import Job, Outputs, Run
from grader.records.submission import Attempt
from grader.runner import sandbox
from grader.runner.libraries import needed_by
from grader.runner.trusted import installed


@dataclass(frozen=True)
class RunOptions:
    jobs: int | None = None
    cluster: str | None = None
    sandbox: bool = True
    compile: bool = True
    progress: bool = False
    repair: bool = True  # without it, only repairs that were found earlier count


@dataclass(frozen=True)
class Work:
    """A notebook, and the data to run it on."""

    attempt: Attempt
    data_of: str
    revisions: dict[str, Revision]


class Runs:
    def __init__(self, folder: ExamFolder, options: RunOptions) -> None:
        self.folder, self.options, self.returned = folder, options, folder.book.returned
        self.made: dict[str, Run] = {}  # by this command; a failure of ours is only ever here
        self._sheet_digests: dict[tuple[tuple[str, int], ...], str] = {}

    def obtain(self, works: dict[str, Work], as_written: bool = False) -> dict[str, tuple[str, Run]]:
        """The id and the run of each student's work."""
        compile_loops = self.options.compile and not as_written
        keys = {student: self._key(work) for student, work in works.items()}
        stored = {key: self._stored(key, compile_loops) for key in keys.values()}
        wanted = {key: works[student] for student, key in keys.items() if not stored[key]}
        made = self._make(wanted, compile_loops) if wanted else {}
        return {student: stored[key] or made[key] for student, key in keys.items()}

    def sheet(self, work: Work, with_data: bool = True) -> dict[str, Any]:
        folder, asked = self.folder, work.revisions
        parts = {part.name: describe(part, r.dataset) for r in asked.values() for part in r.parts}
        data = {id_: folder.book.issued.sample(r, work.data_of).data for id_, r in asked.items()} if with_data else {}
        return sheet_data(parts, data, folder.wording.messages["notebook"])

    def _key(self, work: Work) -> str:
        """Names what is to be run, wherever it runs. A student and a revision fix the data, so none is loaded."""
        numbers = tuple(sorted((id_, revision.number) for id_, revision in work.revisions.items()))
        if numbers not in self._sheet_digests:
            self._sheet_digests[numbers] = _digest(numbers, self.sheet(work, with_data=False))
        limits = self.folder.exam.settings.limits
        settings = float(limits.cell_seconds), limits.memory_mb, self.options.sandbox
        return _digest(work.attempt.summary.code_digest, work.data_of, self._sheet_digests[numbers], settings)

    @cached_property
    def _local_fingerprint(self) -> str:
        return installed.fingerprint()

    @cached_property
    def _fingerprints(self) -> list[str]:
        """Of the machines whose runs count.

        A cluster's are remembered, so that `review` and `export` show what `grade --cluster` found. They are forgotten
        when anything installed here changes.
        """
        facts, name = self.folder.book.facts, f"workers of {self._local_fingerprint}"
        if self.options.cluster:
            from grader.runner.trusted.cluster import fingerprints

            workers = fingerprints(self.options.cluster)
            facts.put(name, " ".join(workers))
            return workers
        return list(dict.fromkeys([*(facts.get(name) or "").split(), self._local_fingerprint]))

    def _stored(self, key: str, compile_loops: bool) -> tuple[str, Run] | None:
        for fingerprint in self._fingerprints:
            for compiling in (False, True):
                run = self.returned.run(id_ := _digest(key, compiling, fingerprint))
                if run and (compile_loops or not run.compiled) and not self._package_has_come(run, fingerprint):
                    return id_, run
        return None

    def _package_has_come(self, run: Run, fingerprint: str) -> bool:
        return fingerprint == self._local_fingerprint and any(map(installed.has_module, run.missing_packages))

    def _make(self, wanted: dict[str, Work], compile_loops: bool) -> dict[str, tuple[str, Run]]:
        from tqdm import tqdm

        hide_bar, made = None if self.options.progress else True, {}
        bar = tqdm(desc="Running", total=len(wanted), unit="notebook", leave=False, disable=hide_bar)
        with closing(self._results(wanted, compile_loops)) as results, bar:
            for key, (run, outputs), fingerprint in results:
                id_ = _digest(key, compile_loops, fingerprint)
                self.made[id_], made[key] = run, (id_, run)
                if not run.error:
                    self.returned.save_run(id_, run, outputs)
                    self.folder.book.commit()
                bar.update()
        return made

    def _results(
        self, wanted: dict[str, Work], compile_loops: bool
    ) -> Generator[tuple[str, tuple[Run, Outputs], str], None, None]:
        """Each key with its result, and the fingerprint of the machine that ran it."""
        options, modules = self.options, set[str]()
        for work in wanted.values():
            modules |= needed_by(cell.source for cell in self.returned.cells(work.attempt.digest) if cell.is_code)
        jobs = self._jobs(wanted, compile_loops)
        if options.cluster:
            from grader.runner.trusted.cluster import run_on_cluster

            yield from run_on_cluster(jobs, modules, options.sandbox, options.cluster)
            return
        sandbox.require_support(options.sandbox)
        from grader.runner.trusted.pool import run_locally

        hidden = [self.folder.path, self.folder.path / "private"]
        with closing(run_locally(jobs, modules, options.sandbox, options.jobs or cores(), hidden)) as results:
            for key, result in results:
                yield key, result, self._local_fingerprint

    def _jobs(self, wanted: dict[str, Work], compile_loops: bool) -> Iterator[tuple[str, Job]]:
        limits = self.folder.exam.settings.limits
        for key, work in wanted.items():
            cells = [cell for cell in self.returned.cells(work.attempt.digest) if cell.is_code]
            earlier = None if compile_loops else self._stored(key, compile_loops=True)
            overran = earlier[1].overran if earlier else []
            yield key, Job(cells, self.sheet(work), limits.cell_seconds, limits.memory_mb, compile_loops, overran)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
