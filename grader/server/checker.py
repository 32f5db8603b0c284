"""Checks uploads in the background. The queue is every upload that has no result, so a restart loses none of it."""

import logging
import threading
from collections import Counter
from dataclasses import dataclass, replace

from grader.config.schema import FeedbackLevel
from grader.errors import GraderError
from grader.gradebook.cache import source_digest
from grader.gradebook.side_book import SharedCache
from grader.gradebook.uploads import StoredUpload
from grader.grading.one_upload import Checked, Issued, check_upload
from grader.grading.runs import RunOptions, cores
from grader.grading.warm_runs import WarmPools
from grader.records.codec import dump, load
from grader.scoring.disclosure import Shown, early_level
from grader.server.course import LiveCourse
from grader.server.fair_queue import FairQueue
from grader.server.hand_ins import HandIns

log = logging.getLogger(__name__)

_RETRY_AFTER = (2, 20, 120)  # seconds, after each failure of ours
_SOURCE = ("grading/*.py", "scoring/*.py", "records/*.py", "portable/*.py", "repairs/*.py")


@dataclass(frozen=True)
class _Check:
    upload: StoredUpload
    level: FeedbackLevel
    exam: str  # the digest of what was issued

    @property
    def id(self) -> str:
        return f"{self.upload.label} {self.upload.sha256} {self.level} {self.exam}"


class Checker:
    def __init__(self, course: LiveCourse, hand_ins: HandIns, options: RunOptions, pools: WarmPools) -> None:
        self._course, self._hand_ins, self._options, self._pools = course, hand_ins, options, pools
        self._private = course.path / "private"
        self._issued: Issued | None = None
        self._results: dict[_Check, Checked] = {}
        self._queued: set[_Check] = set()
        self._failures = Counter[_Check]()
        self._lock, self._closed = threading.Lock(), False
        self._queue = FairQueue[_Check](self._check, options.jobs or max(cores(), 2))

    @property
    def is_idle(self) -> bool:
        return self._queue.is_idle

    def follow(self, issued: Issued) -> None:
        """After a corrected key, say, every upload is judged again. Its run is kept."""
        with self._lock:
            self._issued = issued
            self._results = {check: result for check, result in self._results.items() if check.exam == issued.digest}
        for student in issued.folder.roster:
            for upload in self._hand_ins.uploads(student.id):
                self.request(upload)

    def result(self, upload: StoredUpload) -> Checked | None:
        """At the level that exam.toml allows now. None while it waits."""
        check = self._wanted(upload)
        return self._results.get(check) if check else None

    def waiting(self, student: str) -> int:
        return sum(not self.result(upload) for upload in self._hand_ins.uploads(student))

    def request(self, upload: StoredUpload) -> None:
        check = self._wanted(upload)
        with self._lock:
            if not check or check in self._results or check in self._queued:
                return
            self._queued.add(check)
        self._queue.add(upload.student, check)

    def close(self) -> None:
        self._closed = True
        self._queue.close()

    def _wanted(self, upload: StoredUpload) -> _Check | None:
        issued = self._issued
        if not issued or upload.student not in issued.students:
            return None
        return _Check(upload, early_level(self._course.last.settings.online, upload.number), issued.digest)

    def _check(self, check: _Check) -> None:
        try:
            if check == self._wanted(check.upload):
                result = self._results[check] = self._judge(check)
                if not result.is_final:
                    self._queue.add(check.upload.student, check, is_urgent=False)
                    return
        except Exception as error:
            if self._closed or self._retry(check, error):
                return
            earlier = self._results.get(check, Checked(Shown(check.level, "error")))
            self._results[check] = replace(earlier, is_final=True)
        with self._lock:
            self._queued.discard(check)

    def _judge(self, check: _Check) -> Checked:
        assert self._issued
        cache, made_by = SharedCache(self._private), source_digest(*_SOURCE)
        if stored := cache.get("check", check.id, made_by):
            return load(stored, Checked)
        in_full = check in self._results
        result = check_upload(self._issued, check.upload, check.level, in_full, self._options, self._pools)
        if result.is_final:
            cache.put("check", check.id, dump(result), made_by)
        return result

    def _retry(self, check: _Check, error: Exception) -> bool:
        log.warning("%s is safe, but could not be checked: %s", check.upload.label, error)
        if not isinstance(error, GraderError):
            log.info("The check failed here", exc_info=error)
        tries = self._failures[check]
        self._failures[check] += 1
        if tries < len(_RETRY_AFTER):
            self._queue.add(check.upload.student, check, delay=_RETRY_AFTER[tries])
        return tries < len(_RETRY_AFTER)
