"""Takes in uploads and requests for a regrade, and holds the switch that releases feedback."""

import hashlib
import logging
import threading
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from pathlib import Path

from grader.gradebook.online import OnlineStore, Regrade, Release
from grader.gradebook.uploads import StoredUpload, UploadStore
from grader.intake.parser import parse
from grader.server import limits
from grader.server.course import Course, now
from grader.server.limits import Refusal

log = logging.getLogger(__name__)

_NEXT = timedelta(microseconds=1)


class HandIns:
    """Only one server runs on a folder, so this is read once, and each change is written before it takes effect."""

    def __init__(self, private: Path) -> None:
        self.store, self._online = UploadStore(private), OnlineStore(private)
        self.release, self.regrades = self._online.release(), self._online.regrades()
        self.opened = self._online.opened()
        self.changes = 0  # rises with each upload and request
        self._uploads: dict[str, list[StoredUpload]] = {}
        self._bytes = Counter[str]()
        self._lock = threading.Lock()
        self._own_locks = defaultdict[str, threading.Lock](threading.Lock)
        for upload in self.store.all():
            self._note(upload, self.store.path(upload).stat().st_size)

    def uploads(self, student: str) -> list[StoredUpload]:
        return self._uploads.get(student, [])

    def require_open(self, course: Course, student: str, time: datetime) -> None:
        """Raises a `Refusal` unless the student may hand in at this time."""
        closes, release = course.closes(student), self.release
        if closes and time > closes:
            raise Refusal(403, "closed", time=course.clock(closes))
        if (release and release.time <= time) or student in self.opened:
            raise Refusal(403, "released")
        if len(self.uploads(student)) >= limits.UPLOADS_IN_ALL or self._bytes[student] >= limits.STORED_BYTES:
            raise Refusal(429, "too_many", most=limits.UPLOADS_IN_ALL, megabytes=limits.STORED_BYTES // limits.MB)

    def accept(self, course: Course, student: str, content: bytes, arrived: datetime) -> StoredUpload:
        """A file that is no notebook is refused, so that it never takes the place of one that is."""
        with self._lock:
            own_lock = self._own_locks[student]
        with own_lock:
            self.require_open(course, student, arrived)
            if cause := parse(content)[0].unreadable:
                raise Refusal(400, "unreadable", cause=cause)
            last = next(reversed(self.uploads(student)), None)
            # The latest upload counts, so the times must keep their order even if the clock is set back.
            number, time = (last.number + 1, max(arrived, last.time + _NEXT)) if last else (1, arrived)
            upload = StoredUpload(student, number, time, hashlib.sha256(content).hexdigest())
            try:
                self.store.save(upload, content)
            except OSError as error:
                log.error("An upload of %s was refused, because it could not be saved: %s", student, error)
                raise Refusal(507, "not_saved") from None
            with self._lock:
                self._note(upload, len(content))
        log.info("%s handed in attempt %d", student, number)
        return upload

    def set_release(self, by: str, released: bool) -> None:
        with self._lock:
            if released != bool(self.release):
                release = Release(now(), by) if released else None
                self._online.save_release(release)
                self.release = release
                log.info("%s %s the feedback", by, "released" if released else "withdrew")

    def note_opened(self, student: str) -> None:
        """Comes before any released feedback is sent. Withdrawing it does not let this student hand in again."""
        with self._lock:
            if student not in self.opened:
                self._online.save_opened(student, now())
                self.opened.add(student)

    def ask_regrade(self, course: Course, student: str, part: str, text: str) -> None:
        text = " ".join(text.split())
        if not 0 < len(text) <= limits.REGRADE_CHARACTERS:
            raise Refusal(400, "regrade_text", most=limits.REGRADE_CHARACTERS)
        with self._lock:
            earlier = [asked for asked in self.regrades if (asked.student, asked.part) == (student, part)]
            if any(asked.text == text for asked in earlier):
                return
            if len(earlier) >= limits.REGRADES_A_PART:
                raise Refusal(429, "regrade_count", most=limits.REGRADES_A_PART)
            regrade = Regrade(student, part, text, course.clock(now()))
            self._online.save_regrade(regrade)
            self.regrades, self.changes = [*self.regrades, regrade], self.changes + 1

    def _note(self, upload: StoredUpload, size: int) -> None:
        self._uploads[upload.student] = [*self.uploads(upload.student), upload]
        self._bytes[upload.student] += size
        self.changes += 1
