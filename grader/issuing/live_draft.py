"""Keeps a draft in step with the author's files. One thread redrafts, and another does the slow jobs."""

import logging
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import FrameType
from typing import Any

from grader.config.exam import read_exam
from grader.errors import GraderError
from grader.gradebook.scratch import scratch_book
from grader.issuing.draft import Draft, Drafter, Job
from grader.issuing.own_files import Versions, always_read, named_in, versions

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
_PATIENCE_SECONDS = 1.0  # for the author's code, once a newer edit is waiting


@dataclass(frozen=True)
class State:
    number: int = 0  # rises with every change
    draft: Draft | None = None  # the last that could be made
    error: str = ""  # why the files as they are give none
    files: Versions = field(default_factory=dict)  # that it was made from
    is_redrafting: bool = True


class _Outdated(BaseException):
    """Stops the author's code, which may never end, after they have edited it. `except Exception` lets it pass."""


class LiveDraft:
    def __init__(self, folder: Path, question: str | None, check: Callable[[Draft], object]) -> None:
        """`check` raises GraderError for a draft that cannot be shown."""
        self.folder, self.state, self._check = folder, State(), check
        self._named: list[Path] = []
        self._changed, self._closed = threading.Condition(), threading.Event()
        self._job_error: str | None = None  # of the last job
        self._thread = threading.Thread(target=self._follow, args=(question,), daemon=True)
        self._thread.start()

    def after(self, number: int, timeout: float) -> State:
        """Waits for another state than this one."""
        with self._changed:
            self._changed.wait_for(lambda: self.state.number != number or self._closed.is_set(), timeout)
            return self.state

    def current(self, timeout: float) -> State:
        """Waits until the files as they are now have been drafted."""
        with self._changed:
            self._changed.wait_for(lambda: not (self.state.is_redrafting or self._is_edited(self.state.files)), timeout)
            return self.state

    def close(self) -> None:
        self._closed.set()
        self._publish()
        # Python cannot exit cleanly while a thread is inside TensorFlow.
        self._thread.join(timeout=30)

    def _follow(self, question: str | None) -> None:
        with scratch_book() as book:
            drafter, worker = Drafter(book, question), None
            self._redraft(drafter)
            while not self._closed.wait(_POLL_SECONDS):
                if self._is_edited(self.state.files):
                    self._publish(is_redrafting=True)
                    self._redraft(drafter)
                elif worker and not worker.is_alive():
                    worker = None
                    if self._job_error:
                        self._publish(error=self._job_error)
                    else:
                        self._redraft(drafter)
                elif not worker and (draft := self.state.draft) and draft.jobs and not self.state.error:
                    worker = threading.Thread(target=self._work, args=(draft.jobs[0], self.state.files), daemon=True)
                    worker.start()
            if worker:
                worker.join()

    def _redraft(self, drafter: Drafter) -> None:
        # They are looked at before they are read, so that a save in between is not missed.
        files = self._versions()
        drafts = []

        def make() -> None:
            exam = read_exam(self.folder)
            self._named = [self.folder / name for name in named_in(exam)]
            now = self._versions()
            for path in files.keys() - now.keys() - {*always_read(self.folder), *self._named}:
                del files[path]
            files.update(now | files)
            draft = drafter.draft(exam)
            self._check(draft)
            drafts.append(draft)

        error = self._attempt(make, files)
        if error is None:
            self._publish(files={})
        else:
            self._publish(
                draft=drafts[0] if drafts else self.state.draft, error=error, files=files, is_redrafting=False
            )

    def _work(self, job: Job, files: Versions) -> None:
        error = self._attempt(job.run, files)
        self._job_error = None if self._is_edited(files) else error

    def _attempt(self, work: Callable[[], object], files: Versions) -> str | None:
        """Returns what went wrong, or None if the work was given up."""
        sys.settrace(_Watchdog(self.folder, lambda: self._closed.is_set() or self._is_edited(files)).on_call)
        try:
            work()
        except _Outdated:
            return None
        except (GraderError, OSError) as error:
            return str(error)
        except (Exception, SystemExit) as error:
            log.info("the preview failed", exc_info=True)
            return f"{type(error).__name__}: {error}. `grader preview --verbose` shows where."
        finally:
            sys.settrace(None)
        return ""

    def _versions(self) -> Versions:
        return versions([*always_read(self.folder), *self._named])

    def _is_edited(self, files: Versions) -> bool:
        return self._versions() != files

    def _publish(self, **changes: Any) -> None:
        with self._changed:
            self.state = replace(self.state, number=self.state.number + 1, **changes)
            self._changed.notify_all()


class _Watchdog:
    """A trace function, since nothing else can stop a thread. It looks only at the author's own lines."""

    def __init__(self, folder: Path, is_outdated: Callable[[], bool]) -> None:
        self.folder, self.is_outdated = folder, is_outdated
        self.own: dict[str, bool] = {}
        self.next_look = time.monotonic() + _PATIENCE_SECONDS

    def on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        file = frame.f_code.co_filename
        if file not in self.own:
            self.own[file] = Path(file).is_relative_to(self.folder) and "site-packages" not in file
        return self.on_line if self.own[file] else None

    def on_line(self, frame: FrameType, event: str, argument: object) -> Any:
        if time.monotonic() > self.next_look:
            if self.is_outdated():
                raise _Outdated
            self.next_look = time.monotonic() + _PATIENCE_SECONDS
        return self.on_line
