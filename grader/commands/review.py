"""`grader review`: the TA's local web page."""

import getpass
from pathlib import Path

from grader.errors import GraderError
from grader.files import AnyPath
from grader.grading.runs import RunOptions
from grader.intake.walk import printable
from grader.web.backend import Backend
from grader.web.server import ReviewServer

_LONGEST_NAME = 60


def review(directory: AnyPath, port: int = 0, sandbox: bool = True, marker: str | None = None) -> ReviewServer:
    """Start serving in the background. The result has `url`, `wait()` and `close()`, and is a context manager.

    Decisions are logged under the name `marker`, which is by default the login.
    """
    name = printable(" ".join((_login() if marker is None else marker).split()))
    if not 0 < len(name) <= _LONGEST_NAME:
        raise GraderError(f"--as: give the name to log your marks under, in up to {_LONGEST_NAME} characters.")
    return ReviewServer(lambda: Backend(Path(directory), RunOptions(sandbox=sandbox)), port, name)


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # as in a container whose user has no name
        return ""
