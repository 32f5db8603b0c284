"""Looks for a repair of each part that lost points. What it finds is kept, so that a regrade runs nothing."""

import hashlib
import logging
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from grader.errors import GraderError
from grader.folder import ExamFolder
from grader.gradebook.cache import source_digest
from grader.grading.runs import Runs, Work, cores
from grader.grading.spares import Spare, Spares
from grader.kinds.sources import Sources
from grader.portable.keys import Key
from grader.portable.records import Answer, question_of
from grader.records.codec import dump, load
from grader.records.issue import Revision
from grader.records.repair import Finding, TrialJob
from grader.records.run import Run
from grader.repairs.cases import Judge, explain, is_only_typed, may_be_repaired, stated_numbers
from grader.repairs.program import Program
from grader.repairs.scope import programs_for
from grader.repairs.slips import Asked
from grader.runner.libraries import needed_by
from grader.scoring.follow_through import Followed
from grader.scoring.holds import Evidence
from grader.scoring.scheme import Keyed, Scheme

if TYPE_CHECKING:
    from grader.runner.trusted.pool import Pool

log = logging.getLogger(__name__)

_SOURCE = (
    "repairs/*.py",
    "portable/compare.py",
    "runner/child/trials.py",
    "runner/child/steps.py",
    "runner/child/own_loss.py",
)
_AT_ONCE = 200  # parts whose code and samples are in memory together


@dataclass(frozen=True)
class Ran:
    """One student's notebook, after it has been run and judged."""

    work: Work
    run_id: str
    evidence: Evidence
    keyed: Keyed
    followed: dict[str, Followed]


@dataclass(frozen=True)
class _Loss:
    """A part on which a student lost points."""

    student: str
    ran: Ran
    scheme: Scheme
    key: Key

    @property
    def id(self) -> str:
        settings = self.scheme.settings
        inputs = self.ran.run_id, self.scheme.name, self.scheme.part.stamp, settings.atol, settings.rtol, self.key
        return hashlib.sha256(repr(inputs).encode()).hexdigest()

    @property
    def run(self) -> Run:
        return self.ran.evidence.run

    @property
    def answer(self) -> Answer:
        return self.run.answers.get(self.scheme.name, Answer())

    @property
    def revision(self) -> Revision:
        return self.ran.work.revisions[question_of(self.scheme.name)]


def find_repairs(folder: ExamFolder, sources: Sources, runs: Runs, ran: dict[str, Ran]) -> None:
    """Adds what it finds to each student's evidence."""
    cache, made_by = folder.book.returned.cache, source_digest(*_SOURCE)
    wanted = list[_Loss]()

    def note(loss: _Loss, finding: Finding) -> None:
        if repair := finding.repair:
            finding = replace(finding, repair=replace(repair, why=folder.wording.messages["repairs"][repair.edit]))
        loss.ran.evidence.findings[loss.scheme.name] = finding

    for loss in (loss for student, own in ran.items() for loss in _losses(student, own)):
        if stored := cache.get("finding", loss.id, made_by):
            note(loss, load(stored, Finding))
        else:
            wanted.append(loss)
    if wanted and runs.options.repair:
        from tqdm import tqdm

        hide_bar = None if runs.options.progress else True
        with closing(_Searches(folder, sources, runs)) as searches:
            results = searches.run(wanted)
            for loss, finding in tqdm(results, "Explaining", len(wanted), leave=False, unit="answer", disable=hide_bar):
                note(loss, finding)
                if not finding.error:
                    cache.put("finding", loss.id, dump(finding), made_by)


def _losses(student: str, ran: Ran) -> list[_Loss]:
    run, losses = ran.evidence.run, list[_Loss]()
    try:
        for scheme, key in ran.keyed:
            if run.error or scheme.void or key.failure or not (scheme.name in run.answers or run.failures):
                continue
            answer, followed = run.answers.get(scheme.name, Answer()), ran.followed.get(scheme.name)
            keys = [key, followed.key] if followed and followed.key.expected else [key]
            lost = all(may_be_repaired(scheme.part.fields, scheme.settings, scheme.judge(answer, one)) for one in keys)
            # Where the failure may be ours, the TA decides, and no edit is blamed.
            if lost and not ran.evidence.doubts(scheme.name):
                losses.append(_Loss(student, ran, scheme, key))
    except Exception:
        # Scoring judges the same answers, and reports the failure as this student's error.
        log.debug("Could not judge %s for repairs", ran.work.attempt.file, exc_info=True)
        return []
    return losses


class _Searches:
    def __init__(self, folder: ExamFolder, sources: Sources, runs: Runs) -> None:
        self.folder, self.runs, self.spares = folder, runs, Spares(folder, sources)
        self.threads = ThreadPoolExecutor(runs.options.jobs or cores())
        self.pool: Pool | None = None

    def run(self, losses: list[_Loss]) -> Iterator[tuple[_Loss, Finding]]:
        cells = self.folder.book.returned.cells
        digests = {loss.ran.work.attempt.digest for loss in losses}
        modules = needed_by(cell.source for digest in digests for cell in cells(digest) if cell.is_code)
        for first in range(0, len(losses), _AT_ONCE):
            worthwhile = []
            for loss in losses[first : first + _AT_ONCE]:
                code = [cell for cell in cells(loss.ran.work.attempt.digest) if cell.is_code]
                parts = [scheme.name for scheme, _ in loss.ran.keyed]
                programs = programs_for(loss.scheme.name, code, loss.run.failures, parts)
                if programs and not is_only_typed(programs, loss.answer, loss.scheme.settings):
                    worthwhile.append((loss, programs))
                else:
                    yield loss, Finding()
            if worthwhile:
                yield from self._search_all(worthwhile, modules)

    def close(self) -> None:
        self.threads.shutdown(wait=False, cancel_futures=True)
        if self.pool:
            self.pool.close()
        self.threads.shutdown()

    def _search_all(
        self, losses: list[tuple[_Loss, list[Program]]], modules: set[str]
    ) -> Iterator[tuple[_Loss, Finding]]:
        from grader.runner.trusted.pool import Pool

        folder, futures = self.folder, []
        try:
            hidden = [folder.path, folder.path / "private"]
            self.pool = pool = self.pool or Pool(modules, self.runs.options.sandbox, hidden)
        except (GraderError, OSError) as error:
            yield from ((loss, Finding(error=str(error).rstrip("."))) for loss, _ in losses)
            return
        samples = [folder.book.issued.sample(loss.revision, loss.ran.work.data_of) for loss, _ in losses]
        requests = [(loss.revision, loss.scheme.part, own) for (loss, _), own in zip(losses, samples, strict=True)]
        for (loss, programs), own, spares in zip(losses, samples, self.spares.like(requests), strict=True):
            part, dataset = loss.scheme.part, loss.revision.dataset
            if spares is None:
                yield loss, Finding(error="the files that its keys were made with have changed or gone")
                continue
            spares = [spare for spare in spares if spare.key.expected != loss.key.expected]
            # A function is tried on many probes, so it needs no second sample.
            if not spares and loss.scheme.settings.rule != "function":
                yield loss, Finding()
                continue
            asked = Asked(
                *(part.name, dataset.id, [field.name for field in part.fields], dataset.n),
                fitted=part.ask in ("estimate", "inference", "value", "test", "select"),
                numbers=stated_numbers([dataset.known | own.known, part.spec | own.variants.get(part.name, {})]),
                level=part.spec.get("level"),
            )
            judge = Judge(part.fields, [loss.key, *(spare.key for spare in spares)], loss.scheme.settings)
            job = self._job(loss, programs, spares)
            futures.append((loss, self.threads.submit(_search, pool, job, asked, loss, programs, judge)))
        yield from ((loss, future.result()) for loss, future in futures)

    def _job(self, loss: _Loss, programs: list[Program], spares: list[Spare]) -> TrialJob:
        sheet, limits, dataset = self.runs.sheet(loss.ran.work), self.folder.exam.settings.limits, loss.revision.dataset
        others = [{dataset.id: spare.data} for spare in spares]
        code, compile_loops = "\n".join(programs[-1].sources), self.runs.options.compile
        return TrialJob(
            loss.scheme.name, sheet, others, dataset.n, code, limits.cell_seconds, limits.memory_mb, compile_loops
        )


def _search(pool: "Pool", job: TrialJob, asked: Asked, loss: _Loss, programs: list[Program], judge: Judge) -> Finding:
    from grader.runner.trusted.process import RunnerFault

    began = time.thread_time()
    try:
        with closing(pool.trials(job)) as trials:
            finding = explain(asked, loss.answer, programs, judge, trials.run)
            seconds = trials.seconds + time.thread_time() - began
            log.info("%s, %s: %d trials took %.2f CPU seconds", loss.student, asked.part, finding.trials, seconds)
            return finding
    except RunnerFault as fault:
        return Finding(error=str(fault))
    except Exception as error:
        log.info("%s: the search for a repair failed", asked.part, exc_info=True)
        return Finding(error=f"the grader failed ({type(error).__name__})")
