"""Opens an exam folder: its settings, roster, wording, secret and gradebook."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from grader.config.exam import ExamConfig, read_exam
from grader.config.roster import Student, find_roster, read_people_table, read_roster
from grader.config.tables import Table
from grader.errors import GraderError, suggest
from grader.files import AnyPath, packaged, write
from grader.gradebook.book import Gradebook, open_gradebook
from grader.keys.secret import Secret, new_secret, read_secret, store_secret
from grader.wording import Wording, languages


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
def open_folder(directory: AnyPath, first_use: bool = False) -> Iterator[ExamFolder]:
    """Holds the folder's lock. With `first_use`, nothing needs to have been generated yet."""
    path, private = Path(directory), Path(directory, "private")
    exam = read_exam(path)
    table = read_people_table(find_roster(path))
    roster = read_roster(table)
    wording = _wording(exam)
    ids = [student.id for student in roster]
    for student in exam.settings.late.extensions if exam.settings.late else ():
        if student not in ids:
            raise exam.error(("late", "extensions", student), "No student on the roster has this id. Correct it.")
    has_book = (private / "gradebook.sqlite").exists()
    if not (private / "secret").exists():
        if has_book or any(path.glob("sheets/*")):
            raise GraderError(
                f"{private / 'secret'} is missing, though sheets were generated. Restore private/ from a backup. "
                f"To start afresh, use `grader init NEW --from {path}`."
            )
        if first_use:
            prepare(path, new_secret())
    if not has_book and not first_use:
        raise GraderError(f"{path}: no sheets have been generated yet. Run `grader generate {path}` first.")
    secret = read_secret(private)
    private.chmod(0o700)
    with open_gradebook(private) as book:
        if book.issued.first_value("secret", secret.derive("check")) != secret.derive("check"):
            raise GraderError(f"{private / 'secret'} is not the one that the sheets were made with. Restore it.")
        yield ExamFolder(path, exam, table, roster, wording, secret, book)


def prepare(path: Path, secret: Secret) -> None:
    """What every exam folder needs before it holds a key."""
    if not (path / ".gitignore").exists():
        write(path / ".gitignore", (packaged("templates") / "starter" / "gitignore").read_bytes())
    (path / "submissions").mkdir(exist_ok=True)
    store_secret(path / "private", secret)


def _wording(exam: ExamConfig) -> Wording:
    language, known = exam.settings.language, languages(exam.folder)
    if language not in known:
        cure = f"{suggest(language, known)} To add a language, write templates/{language}/messages.toml."
        raise exam.error(("language",), f"There is no wording in '{language}'. {cure}")
    return Wording(language, exam.folder)
