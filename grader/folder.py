"""Opens an exam folder: its settings, roster, wording, secret and gradebook."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from grader.config.exam import ExamConfig, read_exam
from grader.config.roster import Student, find_roster, read_people_table, read_roster
from grader.config.tables import Table
from grader.errors import GraderError, quoted
from grader.files import AnyPath, packaged, write
from grader.gradebook.backups import Backups
from grader.gradebook.book import FILE_NAME, Gradebook, open_gradebook
from grader.intake.parser import parse
from grader.intake.walk import Refused, walk
from grader.keys.secret import Secret, new_secret, read_secret, store_secret
from grader.records.issue import find_watermarks
from grader.wording import Wording, wording_of

_WRITTEN_AFTER_ISSUE = (
    *(f"sheets/[!.]*.{suffix}" for suffix in ("ipynb", "html", "pdf")),
    "solutions/SOLUTION-*",
    "handout/mail-merge.csv",
    "handout/moodle.zip",
    "results/grades.*",
    "results/feedback/[!.]*",
    "private/backups/gradebook-*",
)


@dataclass(frozen=True)
class ExamFolder:
    path: Path
    exam: ExamConfig
    roster_table: Table
    roster: list[Student]
    wording: Wording
    secret: Secret
    book: Gradebook


@contextmanager
def open_folder(directory: AnyPath, first_use: bool = False, background: Event | None = None) -> Iterator[ExamFolder]:
    """Holds the folder's lock. With `first_use`, nothing needs to have been generated yet.

    Work in the `background` raises `Busy` as soon as a command wants the folder, or that event is set.
    """
    path, private = Path(directory), Path(directory, "private")
    exam = read_exam(path)
    table = read_people_table(find_roster(path))
    roster = read_roster(table)
    wording = wording_of(exam)
    ids = [student.id for student in roster]
    for student in exam.settings.late.extensions if exam.settings.late else ():
        if student not in ids:
            raise exam.error(("late", "extensions", student), "No student on the roster has this id. Correct it.")
    book_path = private / FILE_NAME
    has_book = book_path.exists() and book_path.stat().st_size > 0
    if not (private / "secret").exists():
        if has_book or _trace_of_issue(path):
            raise GraderError(
                f"{private / 'secret'} is missing, though sheets were generated. Restore private/ from a backup. "
                f"To start afresh, use `grader init NEW --from {quoted(path)}`."
            )
        if first_use:
            prepare(path, new_secret())
    if not has_book:
        _require_unissued(path, roster)
        if not first_use:
            cure = f"Run `grader generate {quoted(path)}` first."
            raise GraderError(f"{path}: no sheets have been generated yet. {cure}")
    secret = read_secret(private)
    private.chmod(0o700)
    with open_gradebook(private, parse, background) as book:
        if not book.issued.editions():
            _require_unissued(path, roster)
        if book.facts.get("secret") not in (None, secret.derive("check")):
            raise GraderError(f"{private / 'secret'} is not the one that the sheets were made with. Restore it.")
        book.facts.put("secret", secret.derive("check"))
        _require_as_new_as_sheets(path, roster, secret, book)
        yield ExamFolder(path, exam, table, roster, wording, secret, book)


def prepare(path: Path, secret: Secret) -> None:
    """What every exam folder needs before it holds a key."""
    if not (path / ".gitignore").exists():
        write(path / ".gitignore", (packaged("templates") / "starter" / "gitignore").read_bytes())
    (path / "submissions").mkdir(exist_ok=True)
    store_secret(path / "private", secret)


def _require_unissued(path: Path, roster: list[Student]) -> None:
    """A new gradebook would lack the marks, and would grade the old sheets against other data."""
    trace = _trace_of_issue(path)
    if not trace and (path / "private" / "secret").exists():
        trace = _returned_sheet(path, roster, read_secret(path / "private"))
    if trace:
        book = path / "private" / FILE_NAME
        raise GraderError(
            f"{book} is missing or empty, though {trace} shows that the exam was issued. {Backups(book).advice()} "
            f"To start afresh, use `grader init NEW --from {quoted(path)}`."
        )


def _require_as_new_as_sheets(path: Path, roster: list[Student], secret: Secret, book: Gradebook) -> None:
    """A backup from before a reissue would grade the new sheets against the old data."""
    tokens = {"exam": secret.shared_token} | {student.id: secret.token(student.id) for student in roster[:3]}
    for name, token in tokens.items():
        sheet = path / "sheets" / f"{name}.ipynb"
        watermarks = find_watermarks(sheet.read_text(encoding="utf-8", errors="replace")) if sheet.is_file() else []
        if any(mark.token == token and mark.edition not in book.issued.editions() for mark in watermarks):
            raise GraderError(
                f"{path / 'private' / FILE_NAME} is older than {sheet}, and lacks its data. Restore a newer backup. "
                "If there is none, move sheets/ away and repeat each `grader generate` since, with the same "
                "exam.toml and --reissue: the same data are drawn again."
            )


def _trace_of_issue(path: Path) -> Path | None:
    return next((file for pattern in _WRITTEN_AFTER_ISSUE for file in path.glob(pattern)), None)


def _returned_sheet(path: Path, roster: list[Student], secret: Secret) -> Path | None:
    """A submission that was made from one of this exam's sheets."""
    if not secret.is_random:
        return None
    tokens = {secret.shared_token, *(secret.token(student.id) for student in roster)}
    for entry in walk(path / "submissions", (), lambda parts: False):
        with suppress(Refused):
            if any(mark.token in tokens for mark in find_watermarks(entry.read().decode(errors="replace"))):
                return entry.path or entry.archive
    return None
