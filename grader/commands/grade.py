"""`grader grade`: run what is new, score everything, write results/."""

from collections.abc import Sequence
from pathlib import Path

from grader.errors import GraderError
from grader.files import AnyPath
from grader.folder import open_folder
from grader.grading.runs import RunOptions
from grader.grading.update import bring_up_to_date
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
        return bring_up_to_date(folder, RunOptions(jobs, cluster, sandbox, compile, progress), sources)[0]
