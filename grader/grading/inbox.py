"""Takes in everything under submissions/, and under the other paths that `grade` has been given.

submissions/ counts as it stands. Any other path is out of our hands: a browser gives its name to the next download,
or somebody tidies it. So what came from there counts until the same student's newer work takes its place.
"""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from grader.errors import GraderError
from grader.folder import ExamFolder
from grader.gradebook.returned import Origin
from grader.grading.scan import Scan, is_own_output, is_solution, scan
from grader.grading.uploaded import uploaded_attempts
from grader.intake.directory import Directory, identity
from grader.intake.owners import Sheets
from grader.intake.walk import printable
from grader.issuing.enrolled import on_roster
from grader.records.submission import Attempt, Upload

log = logging.getLogger(__name__)

Name = tuple[str, str]  # an attempt's file and digest


@dataclass
class Inbox:
    attempts: list[Attempt] = field(default_factory=list)
    enrolled: list[Upload] = field(default_factory=list)
    remembered: set[Name] = field(default_factory=set)  # no longer at its path, and newer work is elsewhere
    removed: list[str] = field(default_factory=list)


def collect(folder: ExamFolder, paths: Sequence[Path]) -> Inbox:
    home = folder.path.resolve()
    for path in paths:
        if not path.exists():
            raise GraderError(f"{path}: there is no such file or folder. Check the path.")
        if home.is_relative_to(path.resolve()):
            raise GraderError(f"{path} holds the exam folder itself. Name the folder or zip that has the submissions.")
    submissions = (home / "submissions").resolve()
    given = [_origin(home, path) for path in paths if not path.resolve().is_relative_to(submissions)]
    known = {origin.path: origin for origin in folder.book.returned.origins()}
    named = {origin.path: origin for origin in given}
    collector = _Collector(folder)
    collector.take_submissions()
    collector.present += uploaded_attempts(folder)
    for origin in (named | known).values():
        collector.take(origin, is_named=origin.path in named, is_new=origin.path not in known)
    folder.book.commit()
    return collector.finish()


def _origin(home: Path, path: Path) -> Origin:
    place = path.resolve()
    label = printable(place.name if place.is_dir() else f"{place.parent.name}/{place.name}")
    # A link inside the exam folder moves with it, wherever it leads.
    for spelling in (place, Path(os.path.abspath(path)).parent.resolve() / path.name):
        if spelling.is_relative_to(home) and spelling.resolve() == place:
            return Origin(spelling.relative_to(home).as_posix(), label)
    return Origin(str(place), label)


class _Collector:
    def __init__(self, folder: ExamFolder) -> None:
        self.folder, self.returned = folder, folder.book.returned
        tokens = {folder.secret.token(student.id): student.id for student in folder.roster}
        self.sheets = Sheets(Directory(folder.roster), tokens, folder.secret.shared_token)
        self.inbox = Inbox(enrolled=on_roster(folder))
        self.present: list[Attempt] = []
        self.gone: list[Attempt] = []

    def take_submissions(self) -> None:
        source = self.folder.path / "submissions"
        found, before = scan(self.folder, source, ()) if source.exists() else Scan(), self.returned.attempts("")
        self._refuse_replaced_download(before, found.handed_in)
        self._save("", before, found.handed_in)
        self.present += found.handed_in
        self.inbox.enrolled += found.enrolled

    def take(self, origin: Origin, is_named: bool, is_new: bool) -> None:
        source = self.folder.path / origin.path
        is_own = is_own_output(self.folder.path, source)
        found = Scan()
        if source.exists() and (is_named or not is_own):
            found = scan(self.folder, source, tuple(origin.label.split("/")))
        # An instructor may try the grader on the solutions. They must not stay behind as anybody's submission.
        if is_named:
            self.present += [attempt for attempt in found.own if attempt.summary.is_notebook]
        own = _names(found.own)
        before = [a for a in self.returned.attempts(origin.path) if _name(a) not in own and not _is_trial(a)]
        if is_own or (found.own and not found.handed_in and not before):
            self.returned.forget_origin(origin.path)
            return
        if not is_new:
            found = self._without_other_assignment(source, before, found)
        gone = self._still_counting(before, found.handed_in)
        origin = replace(origin, enrolled=found.enrolled or origin.enrolled)
        self.returned.save_origin(origin)
        self._save(origin.path, before, found.handed_in + gone)
        self.present += found.handed_in
        self.gone += gone
        self.inbox.enrolled += origin.enrolled

    def finish(self) -> Inbox:
        here, authors = _names(self.present), self._authors(self.present)
        self.inbox.attempts = list({_name(attempt): attempt for attempt in self.gone + self.present}.values())
        self.inbox.attempts.sort(key=lambda attempt: (_name(attempt) not in here, _name(attempt)))
        students = {student for a in self.present if self._is_this_exam(a) for student in self.sheets.students(a)}
        for attempt in self.gone:
            has_newer = self._author(attempt) in authors or students.intersection(self.sheets.students(attempt))
            if _name(attempt) not in here and (has_newer or not self._is_this_exam(attempt)):
                self.inbox.remembered.add(_name(attempt))
        return self.inbox

    def _save(self, origin: str, before: list[Attempt], now: list[Attempt]) -> None:
        self.returned.replace_attempts(origin, now)
        files, digests = {attempt.file for attempt in now}, {attempt.digest for attempt in now}
        self.inbox.removed += sorted({a.file for a in before if a.file not in files and a.digest not in digests})

    def _without_other_assignment(self, source: Path, before: list[Attempt], found: Scan) -> Scan:
        """Where most of what is new at a path is not this exam, only that which plainly is this exam is taken."""
        known = _names(before)
        new = [attempt for attempt in found.handed_in if _name(attempt) not in known]
        # A notebook that cannot be read could be either.
        others = [a for a in new if not self._is_this_exam(a) and not (a.summary.unreadable and a.summary.is_notebook)]
        if len(others) <= sum(map(self._is_this_exam, new)):
            return found
        left_out = _names(attempt for attempt in new if not self._is_this_exam(attempt))
        log.warning(
            "%s now holds files that are not this exam's, such as %s. They were left out, and the work that came from "
            "there before still counts. If one should count, put it in submissions/.",
            source,
            others[0].file,
        )
        return Scan([attempt for attempt in found.handed_in if _name(attempt) not in left_out])

    def _still_counting(self, before: list[Attempt], now: list[Attempt]) -> list[Attempt]:
        """Of the files that have left a path, those that are somebody's and that no newer work there replaces."""
        here, authors = _names(now), self._authors(now)
        gone = [attempt for attempt in before if _name(attempt) not in here and self._author(attempt) not in authors]
        decisions = self.folder.book.decisions.standing() if gone else {}
        return [
            attempt
            for attempt in gone
            if attempt.upload or attempt.summary.work_digest or ("assign", *_name(attempt)) in decisions
        ]

    def _refuse_replaced_download(self, before: list[Attempt], now: list[Attempt]) -> None:
        """A zip in submissions/ that another assignment's download has overwritten would turn every grade to 0."""
        had_exam = {_download(attempt) for attempt in before if self._is_this_exam(attempt)}
        has_exam = {_download(attempt) for attempt in now if self._is_this_exam(attempt)}
        for attempt in now:
            name = _download(attempt)
            if name and name in had_exam - has_exam and not attempt.summary.unreadable:
                raise GraderError(
                    f"{self.folder.path / 'submissions' / name} held work on this exam, and now holds only other "
                    "notebooks. Put the exam's download back. If this one is meant, give it another name."
                )

    def _is_this_exam(self, attempt: Attempt) -> bool:
        summary = attempt.summary
        return not self.sheets.is_foreign(attempt) and bool(summary.marks or summary.uses_exam)

    def _author(self, attempt: Attempt) -> tuple[str, ...]:
        """Equal for two files only if they are the same student's, as far as the files themselves show."""
        if attempt.upload:
            return ("sender", *identity(attempt.upload))
        students = self.sheets.students(attempt)
        if not students:
            return ("content", attempt.digest)
        # A slip can make a typed id a classmate's, so it takes the same file name too.
        return ("sheet", attempt.file if self.sheets.has_only_typed_id(attempt) else "", *students)

    def _authors(self, attempts: list[Attempt]) -> set[tuple[str, ...]]:
        return {self._author(attempt) for attempt in attempts if self._is_this_exam(attempt)}


def _name(attempt: Attempt) -> Name:
    return attempt.file, attempt.digest


def _names(attempts: Iterable[Attempt]) -> set[Name]:
    return set(map(_name, attempts))


def _is_trial(attempt: Attempt) -> bool:
    """The first release stored solutions that were tried from a copy of the exam."""
    return not attempt.upload and is_solution(attempt.file)


def _download(attempt: Attempt) -> str:
    """The outermost zip that the file came in, if any."""
    end = attempt.file.lower().find(".zip/")
    return attempt.file[: end + len(".zip")] if end >= 0 else ""
