"""`grader preview`: the author's local web page."""

from pathlib import Path

from grader.config.exam import read_exam
from grader.errors import GraderError
from grader.files import AnyPath
from grader.issuing.draft import chosen
from grader.web.preview import PreviewServer


def preview(directory: AnyPath, question: str | None = None, port: int = 0) -> PreviewServer:
    """Serve a synthetic student's sheet and solution in the background, following edits. Nothing is issued.

    The result has `url`, `wait()` and `close()`, and is a context manager.
    """
    folder = Path(directory)
    try:
        exam = read_exam(folder)
    except GraderError:
        # A mistake inside the file is shown in the page, where the author sees it go away.
        if not (folder / "exam.toml").is_file():
            raise
    else:
        chosen(exam, question)
    return PreviewServer(folder, question, port)
