"""Brings keys, runs, scores and results/ up to date. `grade`, `review` and `export` all come through here."""

from collections.abc import Sequence
from pathlib import Path

from grader.folder import ExamFolder
from grader.grading.changes import start_snapshots
from grader.grading.inbox import Inbox, collect
from grader.grading.results import write_results
from grader.grading.runs import RunOptions, Runs
from grader.grading.uploaded import flag_regrades
from grader.grading.whole_class import ClassGrader
from grader.issuing.issuer import Issuer
from grader.records.submission import Upload
from grader.runner.sandbox import require_hidden
from grader.scoring.graded import GradedClass
from grader.scoring.totals import with_totals


def bring_up_to_date(
    folder: ExamFolder, options: RunOptions, paths: Sequence[Path] = (), enrolled: Sequence[Upload] = ()
) -> tuple[GradedClass, Inbox]:
    automatic, inbox = score_class(folder, options, paths, enrolled)
    folder.book.decisions.catch_up()  # TAs may have gone on marking while the notebooks ran
    graded = with_totals(automatic, folder.book.decisions.history().standing)
    folder.book.commit()
    write_results(folder, graded)
    return graded, inbox


def score_class(
    folder: ExamFolder, options: RunOptions, paths: Sequence[Path] = (), enrolled: Sequence[Upload] = ()
) -> tuple[GradedClass, Inbox]:
    """The grader's own scores, with no marks and no totals yet."""
    if options.sandbox:
        require_hidden([folder.path, *folder.path.glob("*/"), *paths])
    issuer = Issuer(folder)
    issuer.settle(may_issue=False)
    start_snapshots(folder)
    inbox = collect(folder, paths)
    inbox.enrolled += enrolled
    automatic = ClassGrader(folder, issuer, inbox, Runs(folder, options)).grade()
    flag_regrades(folder, automatic)
    folder.book.commit()
    return automatic, inbox
