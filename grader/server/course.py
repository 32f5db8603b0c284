"""The exam's settings and roster as they are now, and who may do what under them."""

import logging
import threading
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from grader.config.exam import read_exam
from grader.config.roster import Student, find_roster, read_people_table, read_roster
from grader.config.schema import ExamFile
from grader.errors import GraderError
from grader.server.limits import UPLOAD_BYTES
from grader.server.links import Links, Person
from grader.wording import Wording

log = logging.getLogger(__name__)

Stamp = list[tuple[str, int, int]]


@dataclass(frozen=True)
class Course:
    path: Path
    settings: ExamFile
    students: dict[str, Student]
    wording: Wording

    @property
    def people(self) -> list[Person]:
        students = [Person("student", student.id, student.name, student.email) for student in self.students.values()]
        return students + [Person("staff", name, name) for name in self.settings.online.staff]

    def due(self, student: str) -> datetime | None:
        late = self.settings.late
        return late.extensions.get(student, late.due) if late else None

    def closes(self, student: str) -> datetime | None:
        closes, late = self.settings.online.closes, self.settings.late
        return max(closes, late.extensions.get(student, closes)) if closes and late else closes

    def sheet(self, student: str) -> Path | None:
        """Their own, or else the one that the class shares."""
        paths = (self.path / "sheets" / f"{name}.ipynb" for name in (student, "exam"))
        return next((path for path in paths if path.is_file()), None)

    def largest_upload(self, student: str) -> int:
        sheet = self.sheet(student)
        return UPLOAD_BYTES + (sheet.stat().st_size if sheet else 0)

    def clock(self, time: datetime) -> str:
        """In the zone that exam.toml uses, which is named."""
        local = time.astimezone(self._zone)
        offset = local.isoformat()[-6:]
        return f"{local:%Y-%m-%d %H:%M:%S} UTC{offset}"

    @property
    def _zone(self) -> tzinfo | None:
        online, late = self.settings.online, self.settings.late
        time = late.due if late else online.closes or online.opens
        return time.tzinfo if time else None


class LiveCourse:
    """Follows edits, so that an extension needs no restart. A file with a mistake in it changes nothing."""

    def __init__(self, path: Path, links: Links) -> None:
        self.path, self.failure = path, ""
        self._links, self._lock = links, threading.Lock()
        self._stamp = self._files()
        self.last = read_course(path)

    def now(self) -> Course:
        with self._lock:
            if (stamp := self._files()) != self._stamp:
                self._stamp = stamp
                try:
                    self.last = read_course(self.path)
                    self._links.admit(self.last.people)
                    self.failure = ""
                except (GraderError, OSError) as error:
                    log.warning("The server goes on as before. %s", error)
                    self.failure = str(error)
            return self.last

    def _files(self) -> Stamp:
        return stamp_of([self.path / "exam.toml", *self.path.glob("[Rr][Oo][Ss][Tt][Ee][Rr].*")])


def read_course(path: Path) -> Course:
    settings, roster = read_exam(path).settings, read_roster(read_people_table(find_roster(path)))
    return Course(path, settings, {student.id: student for student in roster}, Wording(settings.language, path))


def stamp_of(paths: list[Path]) -> Stamp:
    """Changes whenever one of the files does."""
    stamp = []
    for path in sorted(paths):
        with suppress(OSError):
            stat = path.stat()
            stamp.append((str(path), stat.st_size, stat.st_mtime_ns))
    return stamp


def now() -> datetime:
    return datetime.now(UTC)
