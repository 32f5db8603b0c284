"""`grader grade`: run what is new, score everything, write results/."""

from collections.abc import Sequence
from pathlib import Path

from grader.api.folder import AnyPath, Folder, open_folder
from grader.api.inbox import Inbox, collect
from grader.api.issuer import Issuer
from grader.api.marking import Marker
from grader.api.results import write_results
from grader.api.runs import RunOptions, Runs
from grader.errors import GraderError
from grader.model.submission import Upload
from grader.runner.sandbox import require_hidden
from grader.scoring.marked import Marked


def grade(
    directory: AnyPath,
    paths: AnyPath | Sequence[AnyPath] = (),
    jobs: int | None = None,
    cluster: str | None = None,
    sandbox: bool = True,
    compile: bool = True,
    progress: bool = False,
) -> Marked:
    """Grade submissions/ and any other `paths`. The result's `grades` has the shape of grades.json."""
    if jobs is not None and jobs < 1:
        raise GraderError("--jobs: give 1 or more.")
    sources = [
        Path(path) for path in (paths if isinstance(paths, Sequence) and not isinstance(paths, str) else [paths])
    ]
    with open_folder(directory) as folder:
        return bring_up_to_date(folder, RunOptions(jobs, cluster, sandbox, compile, progress), sources)[0]


def bring_up_to_date(
    folder: Folder,
    options: RunOptions,
    paths: Sequence[Path] = (),
    before: tuple[Marked, Inbox] | None = None,
    enrolled: Sequence[Upload] = (),
) -> tuple[Marked, Inbox]:
    """With `before`, no file is read again and only feedback that changes is written."""
    if options.sandbox:
        require_hidden([folder.path, *folder.path.glob("*/"), *paths])
    issuer = Issuer(folder)
    issuer.settle(may_issue=False)
    inbox = before[1] if before else collect(folder, paths)
    inbox.enrolled += enrolled
    marked = Marker(folder, issuer, inbox, Runs(folder, options)).mark()
    folder.book.commit()
    write_results(folder, marked, before[0] if before else None)
    return marked, inbox
