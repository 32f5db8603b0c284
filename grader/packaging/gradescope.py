"""Writes the autograder zip: two scripts, the grader, and the exam with its keys."""

import json
import os
import shutil
import stat
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from grader import kinds
from grader.errors import GraderError
from grader.files import replacing
from grader.folder import ExamFolder
from grader.gradebook.book import FILE_NAME
from grader.gradebook.integrity import update_tally
from grader.gradebook.tables import Table, connect
from grader.issuing.issuer import Issuer
from grader.keys.pools import common_maximum
from grader.packaging import Packaged, results
from grader.packaging.wheel import own_wheel, pinned_libraries

DEFAULT_MINUTES, MOST_MINUTES = 10, 40  # Gradescope's timeout
_OUR_SHARE, _GRACE_SHARE = 0.85, 0.03  # of the timeout; the rest is for Gradescope's own work
_CORES = 0.5  # in its default container
_EXTRA = "colab"
_NOT_NEEDED = ("sheets", "solutions", "results", "handout", "submissions", "private")
_RETURNED_WORK = ("attempts", "origins", "contents", "files")  # tables of the gradebook


def write_gradescope(folder: ExamFolder, minutes: float) -> Packaged:
    issuer = Issuer(folder)
    issuer.settle(may_issue=False)
    folder.book.commit()
    parts = [part for revision in issuer.current.values() for part in revision.asked if not part.marking.void]
    written = [part for part in parts if part.ask == "written"]
    if len(written) == len(parts):
        raise GraderError(f"{folder.path / 'exam.toml'}: every part is marked by hand, so an autograder has no work.")
    files = {path.relative_to(folder.path).as_posix(): path for path in _exam_files(folder.path)}
    _require_packed(folder, issuer, set(files))
    seconds = max(1, int(60 * minutes * _OUR_SHARE))
    settings = {
        "python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "seconds": seconds,
        "grace": max(1, int(60 * minutes * _GRACE_SHARE)),
    }
    wheel_name, wheel = own_wheel()
    own_requirements = "--requirement exam/requirements.txt\n" if "requirements.txt" in files else ""
    path = folder.path / "private" / "gradescope.zip"
    with replacing(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        for script in ("setup.sh", "run_autograder"):
            _add(archive, script, folder.wording.render(f"gradescope/{script}.j2", **settings) + "\n", 0o755)
        _add(archive, wheel_name, wheel)
        _add(archive, "requirements.txt", f"./{wheel_name}[{_EXTRA}]\n{own_requirements}")
        _add(archive, "constraints.txt", "\n".join(pinned_libraries(_EXTRA)) + "\n")
        _add(archive, "unfinished.json", json.dumps(results.unscored(folder.wording.messages["gradescope"]["failed"])))
        for name, file in (files | {"private/secret": folder.path / "private" / "secret"}).items():
            _add(archive, f"exam/{name}", file.read_bytes())
        _add_gradebook(archive, folder)
    points, notes = _automatic_points(folder, issuer)
    cell_seconds = folder.exam.settings.limits.cell_seconds
    if cell_seconds / _CORES > seconds / 2:
        notes.append(
            f"A cell may take {cell_seconds:g} CPU seconds, and grading stops after {seconds} in all, so a slow "
            "notebook may get no score. Raise Gradescope's timeout and give it as --minutes, or lower cell_seconds."
        )
    steps = [
        f"Upload it to a programming assignment with {points:g} autograder points and a {minutes:g}-minute timeout.",
        "Choose a container with at least 2 GB of memory. The default is too small for repairs.",
        f"No score, or {results.HELD}, means that a submission waits for you. Settle it before you publish.",
    ]
    unmarked = {part.name: f"written: add it to the outline, for {part.marking.points:g} points" for part in written}
    return Packaged(path, steps, unmarked, [*issuer.notes, *notes])


def _exam_files(home: Path) -> Iterator[Path]:
    """All that the instructor put there, since a key function may read any of it, but no notebooks or downloads."""
    for folder, folders, names in os.walk(home, followlinks=True):
        here = Path(folder)
        folders[:] = [
            name
            for name in sorted(folders)
            if not name.startswith((".", "__"))
            and not (here == home and name in _NOT_NEEDED)
            and not (here / name / "pyvenv.cfg").exists()
            and not here.resolve().is_relative_to((here / name).resolve())
        ]
        for name in sorted(names):
            if not name.startswith(".") and not name.endswith((".ipynb", ".zip")) and (here / name).is_file():
                yield here / name


def _require_packed(folder: ExamFolder, issuer: Issuer, packed: set[str]) -> None:
    named = [(question.id, "data", question.data) for question in folder.exam.questions if question.data]
    for revision in issuer.current.values():
        for part in revision.asked:
            named += [(part.name, "key", file.rpartition(":")[0]) for file in kinds.of(part, revision.dataset).files()]
    for name, key, file in named:
        if Path(file).as_posix() not in packed:
            raise folder.exam.error_in(name, key, f"{file} would not be in the package. Put it beside exam.toml.")


def _add_gradebook(archive: zipfile.ZipFile, folder: ExamFolder) -> None:
    """Without anybody's submissions. The TA's decisions stay, and hold for the same work when it is graded there."""
    with tempfile.TemporaryDirectory(dir=folder.path / "private") as scratch:
        copy = Path(scratch, FILE_NAME)
        shutil.copyfile(folder.path / "private" / FILE_NAME, copy)
        with closing(connect(copy)) as database:
            for table in _RETURNED_WORK:
                Table(database, table).delete()
            update_tally(database)
            database.commit()
            database.execute("VACUUM")
        copy.chmod(0o600)
        archive.write(copy, f"exam/private/{FILE_NAME}")


def _add(archive: zipfile.ZipFile, name: str, content: str | bytes, mode: int = 0o600) -> None:
    entry = zipfile.ZipInfo(name, time.localtime()[:6])
    entry.create_system, entry.external_attr = 3, (stat.S_IFREG | mode) << 16  # Unix, whose modes are then kept
    archive.writestr(entry, content, zipfile.ZIP_DEFLATED)


def _automatic_points(folder: ExamFolder, issuer: Issuer) -> tuple[float, list[str]]:
    """The most that the autograder can give, and a note if that depends on the student's paper."""
    parts = {part.name: part for revision in issuer.current.values() for part in revision.asked}
    maximum, totals = common_maximum(folder.exam), set()
    for student in folder.roster:
        paper = [parts[name] for name in issuer.paper(student.id).parts]
        if worth := sum(part.marking.worth for part in paper):
            automatic = sum(part.marking.worth for part in paper if part.ask != "written")
            totals.add(round(automatic * maximum / worth, 4))
    if len(totals) < 2:
        return max(totals, default=0), []
    span = f"from {min(totals):g} to {max(totals):g}"
    return max(totals), [f"Pools make the autograder's share {span} points. Set the assignment's total to {maximum:g}."]
