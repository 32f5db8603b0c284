"""All that the pages share, and the thread that keeps it in step with the exam folder."""

import logging
import threading
from contextlib import ExitStack
from pathlib import Path

import filelock

from grader.errors import GraderError
from grader.gradebook.turns import Busy
from grader.grading.one_upload import Issued, read_issued
from grader.grading.runs import RunOptions
from grader.grading.warm_runs import WarmPools
from grader.issuing.handout import write_handout
from grader.runner.sandbox import require_hidden
from grader.server.checker import Checker
from grader.server.class_grades import ClassGrades
from grader.server.course import LiveCourse, Stamp, stamp_of
from grader.server.hand_ins import HandIns
from grader.server.links import Links
from grader.sheets.formats import FORMATS

log = logging.getLogger(__name__)

_LOOK_EVERY = 0.5  # seconds


class Site:
    def __init__(self, path: Path, url: str, options: RunOptions, new_links: list[str]) -> None:
        """Uploads are taken from here on, even if a command has the folder. Their checks then wait for it."""
        self.path, self.failure = path, ""
        self._stopping, self._stamp, self._handed_out = threading.Event(), Stamp(), 0
        self._issued: Issued | None = None
        private = path / "private"
        with ExitStack() as undo:
            try:
                self._read_exam()
            except Busy:
                log.warning("Another grader command is at work in %s. Checks will begin when it ends.", path)
            try:
                undo.enter_context(filelock.FileLock(private / "server.lock", blocking=False, thread_local=False))
            except filelock.Timeout:
                raise GraderError(f"{path} is already being served. Stop that server first.") from None
            if options.sandbox:
                require_hidden([path, *path.glob("*/")])
            pools = WarmPools(path, options.sandbox)
            undo.callback(pools.close)
            if options.cluster:
                from grader.runner.trusted.cluster import fingerprints

                fingerprints(options.cluster)
            else:
                pools.start()
            self.links, self.hand_ins = Links(private, url), HandIns(private)
            self.course = LiveCourse(path, self.links)
            self.checker = Checker(self.course, self.hand_ins, options, pools)
            undo.callback(self.checker.close)
            self.grades = ClassGrades(path, options, self.hand_ins, self.checker)
            undo.callback(self.grades.close)
            self.links.admit(self.course.last.people, new_links)
            if self._issued:
                self.checker.follow(self._issued)
            self._write_handout()
            watcher = threading.Thread(target=self._watch, name="watcher", daemon=True)
            watcher.start()
            undo.callback(watcher.join)
            undo.callback(self._stopping.set)
            self.close = undo.pop_all().close

    def _watch(self) -> None:
        while not self._stopping.wait(_LOOK_EVERY):
            try:
                self.course.now()
                if issued := self._read_exam():
                    self.failure = ""
                    self.checker.follow(issued)
                self._write_handout()
            except Busy:
                log.debug("The folder is in use, so checks go on with the exam as it was")
            except Exception as error:
                log.warning("Checks go on with the exam as it was. %s", error)
                self.failure = str(error)

    def _read_exam(self) -> Issued | None:
        """If a file has changed, or a command has run, since the last time."""
        paths = [*self.path.glob("[!.]*.*"), *self.path.glob("problems/*.py"), self.path / "private" / "last-command"]
        stamp = stamp_of(paths)
        if stamp == self._stamp and stamp:
            return None
        self._stamp = stamp
        try:
            self._issued = read_issued(self.path, self._stopping)
        except Busy:
            self._stamp = []
            raise
        return self._issued

    def _write_handout(self) -> None:
        if self._issued and self._handed_out != self.links.version:
            self._handed_out = self.links.version
            first = self._issued.folder.roster[0].id
            formats = [name for name in FORMATS if (self.path / "sheets" / f"{first}.{name}").exists()]
            try:
                write_handout(self._issued.folder, formats)
            except OSError as error:
                log.warning("handout/ does not have the current links: %s", error)
