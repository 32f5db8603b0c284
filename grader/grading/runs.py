"""Finds each notebook's run in the gradebook, and makes those that are not there."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec

from grader.folder import ExamFolder
from grader.keys.sheet_data import describe, paper
from grader.records.issue import Revision
from grader.records.run import Job, Run
from grader.records.submission import Attempt
from grader.runner import sandbox
from grader.runner.libraries import needed_by

RUN_FORMAT = 1  # raising it runs every notebook again


@dataclass(frozen=True)
class RunOptions:
    jobs: int | None = None
    cluster: str | None = None
    sandbox: bool = True
    compile: bool = True
    progress: bool = False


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

    def obtain(self, works: dict[str, Work], as_written: bool = False) -> dict[str, tuple[str, Run]]:
        """The id and the run of each student's work."""
        compile_loops = self.options.compile and not as_written
        found = {student: self._stored(work, compile_loops) for student, work in works.items()}
        ids = {student: self._id(work, compile_loops) for student, work in works.items() if not found[student]}
        if ids:
            self._make({id_: works[student] for student, id_ in ids.items()}, compile_loops)
        return {student: found[student] or (ids[student], self.made[ids[student]]) for student in works}

    def _id(self, work: Work, compile_loops: bool) -> str:
        settings = self.folder.exam.settings
        numbers = sorted((id_, revision.number) for id_, revision in work.revisions.items())
        limits = float(settings.limits.cell_seconds), settings.limits.memory_mb
        parts = RUN_FORMAT, work.attempt.summary.code_digest, work.data_of, numbers, limits, compile_loops
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def _stored(self, work: Work, compile_loops: bool) -> tuple[str, Run] | None:
        for id_ in (self._id(work, False), self._id(work, True)):
            run = self.returned.run(id_)
            if run and (compile_loops or not run.compiled) and not any(map(_is_installed, run.missing_packages)):
                return id_, run
        return None

    def _make(self, wanted: dict[str, Work], compile_loops: bool) -> None:
        from tqdm import tqdm

        options, modules = self.options, set[str]()
        for work in wanted.values():
            modules |= needed_by(cell.source for cell in self.returned.cells(work.attempt.digest) if cell.is_code)
        jobs = self._jobs(wanted, compile_loops)
        if options.cluster:
            from grader.runner.trusted.cluster import run_on_cluster

            results = run_on_cluster(jobs, modules, options.sandbox, options.cluster)
        else:
            sandbox.require_support(options.sandbox)
            from grader.runner.trusted.pool import run_locally

            results = run_locally(jobs, modules, options.sandbox, options.jobs or _cores())
        bar = tqdm(
            desc="Running", total=len(wanted), unit="notebook", leave=False, disable=None if options.progress else True
        )
        with closing(results), bar:
            for id_, (run, outputs) in results:
                self.made[id_] = run
                if not run.error:
                    self.returned.save_run(id_, run, outputs)
                    self.folder.book.commit()
                bar.update()

    def _jobs(self, wanted: dict[str, Work], compile_loops: bool) -> Iterator[tuple[str, Job]]:
        folder, limits = self.folder, self.folder.exam.settings.limits
        for id_, work in wanted.items():
            questions = {question: describe(revision.task) for question, revision in work.revisions.items()}
            data = {question: folder.book.issued.sample(r, work.data_of).data for question, r in work.revisions.items()}
            cells = [cell for cell in self.returned.cells(work.attempt.digest) if cell.is_code]
            sheet = paper(questions, data, folder.wording.messages["notebook"])
            yield id_, Job(cells, sheet, limits.cell_seconds, limits.memory_mb, compile_loops)


def _is_installed(package: str) -> bool:
    try:
        spec = find_spec(package)
    except (ImportError, ValueError):
        return False
    # The working directory is on this process's path, but not on a child's.
    places = [spec.origin, *(spec.submodule_search_locations or [])] if spec else []
    return any(sandbox.readable_parent(place) for place in places if place)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
