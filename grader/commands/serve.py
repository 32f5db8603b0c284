"""`grader serve`: one link for each student and each member of staff."""

from collections.abc import Collection
from pathlib import Path

from grader.errors import GraderError
from grader.files import AnyPath
from grader.grading.runs import RunOptions
from grader.server.address import Address
from grader.server.server import CourseServer


def serve(
    directory: AnyPath,
    host: str = "127.0.0.1",
    port: int = 8000,
    url: str | None = None,
    cert: AnyPath | None = None,
    key: AnyPath | None = None,
    new_link: Collection[str] = (),
    jobs: int | None = None,
    cluster: str | None = None,
    sandbox: bool = True,
) -> CourseServer:
    """Start serving in the background. The result has `url`, `links`, `wait()` and `close()`, and is a context manager.

    `new_link` names the students or staff whose links are to be replaced.
    """
    if jobs is not None and jobs < 1:
        raise GraderError("--jobs: give 1 or more.")
    address = Address(host, port, url, Path(cert) if cert else None, Path(key) if key else None)
    if address.is_public and not sandbox:
        raise GraderError("--no-sandbox: any student could read the keys and every link. Leave the option out.")
    renewed = [new_link] if isinstance(new_link, str) else list(new_link)
    return CourseServer(Path(directory), address, RunOptions(jobs, cluster, sandbox), renewed)
