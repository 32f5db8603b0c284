"""Who may have the gradebook: one command at a time, and between commands the review pages' background work."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from threading import Event

import filelock

from grader.errors import GraderError

log = logging.getLogger(__name__)

_GRACE = 0.5  # seconds. Background work takes a command's lock for an instant, to see whether it is free
_SILENT_WAIT = 2  # seconds


class Busy(GraderError):
    """Somebody else has the folder, or wants it."""


class Turn:
    """With `background`, the holder gives way to any command, and stops when that event is set."""

    def __init__(self, private: Path, background: Event | None = None) -> None:
        self.private, self.background = private, background
        self._command, self._book = filelock.FileLock(private / "lock"), filelock.FileLock(private / "gradebook.lock")

    @contextmanager
    def held(self) -> Iterator[None]:
        if self.background:
            self.give_way()
            with self._taking(self._book, 0):
                yield
        else:
            with self._taking(self._command, _GRACE), self._wait_for_book():
                with suppress(OSError):
                    (self.private / "last-command").touch()
                yield

    def give_way(self) -> None:
        """Background work calls this wherever it can stop without loss."""
        if self.background:
            if self.background.is_set():
                raise Busy("The review page is closing.")
            with self._taking(self._command, 0):
                pass

    def _wait_for_book(self) -> AbstractContextManager[object]:
        try:
            return self._book.acquire(_SILENT_WAIT)
        except filelock.Timeout:
            log.warning("Waiting for the review page to finish the notebook that it is running.")
            return self._book.acquire()

    def _taking(self, lock: filelock.BaseFileLock, seconds: float) -> AbstractContextManager[object]:
        try:
            return lock.acquire(seconds)
        except filelock.Timeout:
            folder = self.private.parent
            raise Busy(f"{folder} is locked: another grader command is running there. Wait for it.") from None


def last_command(private: Path) -> int:
    """Changes whenever a command has had the gradebook."""
    path = private / "last-command"
    return path.stat().st_mtime_ns if path.exists() else 0
