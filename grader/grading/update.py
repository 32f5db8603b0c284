"""Brings keys, runs, scores and results/ up to date. `grade`, `review` and `export` all come through here."""

from collections.abc import Sequence
from pathlib import Path

from grader.folder import ExamFolder
from grader.grading.changes import start_snapshots
from grader.grading.inbox import Inbox, collect
from grader.grading.results import write_results
from grader.grading.runs import RunOptions, Runs
from grader.grading.whole_class import ClassGrader
from grader.issuing.issuer import Issuer
from grader.records.submission import Upload
from grader.runner.sandbox import require_hidden
from grader.scoring.graded import GradedClass


def bring_up_to_date(
    folder: ExamFolder,
    options: RunOptions,
    paths: Sequence[Path] = (),
    before: tuple[GradedClass, Inbox] | None = None,
    enrolled: Sequence[Upload] = (),
) -> tuple[GradedClass, Inbox]:
    """With `before`, no file is read again and only feedback that changes is written."""
    if options.sandbox:
        require_hidden([folder.path, *folder.path.glob("*/"), *paths])
    issuer = Issuer(folder)
    issuer.settle(may_issue=False)
    start_snapshots(folder)
    inbox = before[1] if before else collect(folder, paths)
    inbox.enrolled += enrolled
    graded = ClassGrader(folder, issuer, inbox, Runs(folder, options)).grade()
    folder.book.commit()
    write_results(folder, graded, before[0] if before else None)
    return graded, inbox
