"""`grader grade`: run what is new, score everything, write results/."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from grader.errors import GraderError
from grader.files import AnyPath
from grader.folder import ExamFolder, open_folder
from grader.grading.changes import take_changes
from grader.grading.inbox import Inbox
from grader.grading.runs import RunOptions
from grader.grading.update import bring_up_to_date
from grader.grading.uploaded import UPLOADS
from grader.scoring.graded import GradedClass


def grade(
    directory: AnyPath,
    paths: AnyPath | Sequence[AnyPath] = (),
    jobs: int | None = None,
    cluster: str | None = None,
    sandbox: bool = True,
    compile: bool = True,
    progress: bool = False,
) -> GradedClass:
    """Grade submissions/ and any other `paths`. The result's `grades` has the shape of grades.json."""
    if jobs is not None and jobs < 1:
        raise GraderError("--jobs: give 1 or more.")
    sources = [
        Path(path) for path in (paths if isinstance(paths, Sequence) and not isinstance(paths, str) else [paths])
    ]
    with open_folder(directory) as folder:
        graded, inbox = bring_up_to_date(folder, RunOptions(jobs, cluster, sandbox, compile, progress), sources)
        if sources and _is_trial(folder, inbox):
            return graded
        return replace(graded, changes=take_changes(folder, graded, "grade"))


def _is_trial(folder: ExamFolder, inbox: Inbox) -> bool:
    """Solutions that an instructor tries are graded but not kept, so their totals are nobody's."""
    returned = folder.book.returned
    origins = ["", UPLOADS, *(origin.path for origin in returned.origins())]
    kept = {(attempt.file, attempt.digest) for origin in origins for attempt in returned.attempts(origin)}
    return any((attempt.file, attempt.digest) not in kept for attempt in inbox.attempts)
