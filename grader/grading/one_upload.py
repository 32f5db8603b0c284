"""Checks one upload as `grade` would, without the folder's lock, and keeps only what its student may be shown.

A wrong answer takes longer to grade than a right one, since it is run again and searched for a repair. So whatever may
not be shown is not judged at all, and the time that a check takes gives nothing away.
"""

import hashlib
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event
from typing import Literal

from grader.config.schema import FeedbackLevel
from grader.errors import GraderError
from grader.folder import ExamFolder, open_folder
from grader.gradebook.side_book import side_book
from grader.gradebook.uploads import StoredUpload
from grader.grading.inbox import Inbox
from grader.grading.papers import Papers
from grader.grading.runs import RunOptions, Work
from grader.grading.uploaded import as_attempt
from grader.grading.warm_runs import WarmPools, WarmRuns
from grader.grading.whole_class import ClassGrader
from grader.intake.parser import parse
from grader.issuing.issuer import Issuer
from grader.records.issue import Paper
from grader.records.run import Run
from grader.records.submission import Attempt, Claim
from grader.scoring.disclosure import Shown, disclose, form_only, gets_early_verdict
from grader.scoring.scheme import Keyed

Doubt = Literal["not_this_exam", "other_sheet", "practice_sheet"]


@dataclass(frozen=True)
class Issued:
    """The exam as it was last settled. The folder's gradebook is closed."""

    folder: ExamFolder
    issuer: Issuer
    students: set[str]
    tokens: dict[str, str]  # the student of each watermark
    digest: str  # of all in it that can change a check


@dataclass(frozen=True)
class Checked:
    shown: Shown
    doubt: Doubt | None = None  # about the file as a whole
    lost_headings: list[str] = field(default_factory=list)  # written parts whose answer cannot be found
    is_final: bool = True  # False while a repair, or a run as written, is still to come


def read_issued(path: Path, stopping: Event) -> Issued:
    """Raises `Busy` while a command has the folder."""
    with open_folder(path, background=stopping) as folder:
        issuer = Issuer(folder)
        issuer.settle(may_issue=False)
        settings = folder.exam.settings
        inputs = issuer.history, folder.book.issued.editions(), settings.limits, settings.mode, settings.language
    tokens = {folder.secret.token(student.id): student.id for student in folder.roster}
    return Issued(folder, issuer, set(tokens.values()), tokens, hashlib.sha256(repr(inputs).encode()).hexdigest())


class _EarlyPapers(Papers):
    def keyed(self, paper: Paper) -> Keyed:
        """A part that gets no verdict before the release is void here, which spares it all further work."""
        keyed = []
        for scheme, key in super().keyed(paper):
            marking = replace(scheme.part.marking, void=not gets_early_verdict(scheme.part))
            keyed.append((replace(scheme, part=replace(scheme.part, marking=marking)), key))
        return keyed


class _FirstLook(ClassGrader):
    """Running compiled loops again as written can take minutes, so the first verdict does not wait for it."""

    has_put_off = False

    def _needs_run_as_written(self, work: Work, run: Run, keyed: Keyed) -> bool:
        self.has_put_off |= super()._needs_run_as_written(work, run, keyed)
        return False


def check_upload(
    issued: Issued, upload: StoredUpload, level: FeedbackLevel, in_full: bool, options: RunOptions, pools: WarmPools
) -> Checked:
    """The slow steps are taken only `in_full`. Raises where the failure is ours, and another try may succeed."""
    with side_book(issued.folder.path / "private", parse) as book:
        folder = replace(issued.folder, book=book)
        attempt = as_attempt(folder, upload)
        if attempt.summary.unreadable:
            return Checked(Shown(level, "unreadable", attempt.summary.unreadable))
        # A classmate whose sheet it was made from must be on the roster, for the sheet to be recognised.
        concerned = {upload.student, *(issued.tokens.get(mark.token) for mark in attempt.summary.marks)}
        folder = replace(folder, roster=[student for student in folder.roster if student.id in concerned])
        issuer = copy(issued.issuer)
        issuer.folder, issuer.issued = folder, book.issued
        runs = WarmRuns(folder, replace(options, jobs=1, repair=in_full), pools)
        grader = (ClassGrader if in_full else _FirstLook)(folder, issuer, Inbox([attempt]), runs)
        claim = grader.claims()[1][upload.student]
        paper = grader.papers.paper_of(claim)
        doubt, keyed = _doubt(folder, attempt, claim), grader.papers.keyed(paper)
        work = {upload.student: Work(attempt, claim.data_of, grader.papers.revisions(paper))}
        run = runs.obtain(work)[upload.student][1]
        if run.error:
            raise GraderError(run.error)
        lost = [scheme.name for scheme, _ in keyed if scheme.in_cells and scheme.name not in attempt.summary.written]
        if level == "form" or doubt == "practice_sheet":
            return Checked(form_only(keyed, run, attempt.summary), doubt, lost)
        grader.papers = _EarlyPapers(folder, issuer)
        graded = grader.grade().works[upload.student]
        if graded.grade.status == "error":
            raise GraderError(graded.grade.cause)
        shown = disclose(graded.grade, graded.keyed, book.returned.run(graded.run_id or ""), level)
        may_be_repaired = any(verdict not in ("correct", "manual") for verdict in shown.verdicts.values())
        may_change = isinstance(grader, _FirstLook) and (grader.has_put_off or may_be_repaired)
        return Checked(shown, doubt, lost, is_final=not may_change)


def _doubt(folder: ExamFolder, attempt: Attempt, claim: Claim) -> Doubt | None:
    summary = attempt.summary
    if folder.exam.settings.mode == "exam" and (claim.is_practice or summary.is_practice):
        return "practice_sheet"
    if claim.sheet_of:
        return "other_sheet"
    is_foreign = any(flag.kind == "wrong_sheet" for flag in claim.flags)
    return "not_this_exam" if is_foreign or not (summary.marks or summary.uses_exam) else None
