"""A child's two pipes."""

import json
import os
import threading
from functools import cached_property
from typing import IO, Any


class Channel:
    def __init__(self, job: int, reports: int) -> None:
        self._job, self._reports = job, reports
        self._lock = threading.Lock()

    def silence_standard_streams(self) -> None:
        nowhere = os.open(os.devnull, os.O_RDWR)
        for standard in range(3):
            os.dup2(nowhere, standard)
        os.close(nowhere)

    def keep_only(self) -> None:
        """Close everything else that was inherited."""
        self.silence_standard_streams()
        low, high = sorted((self._job, self._reports))
        for first, end in ((3, low), (low + 1, high), (high + 1, 1024)):
            os.closerange(first, end)

    @cached_property
    def _stream(self) -> IO[bytes]:
        return open(self._job, "rb")

    def read_job(self) -> dict[str, Any]:
        """One line. A notebook is one job, and each trial of edited code is another."""
        return json.loads(self._stream.readline() or b"{}")

    def send(self, says: str, **details: Any) -> None:
        # The leading newline ends any half line that student code has written to the pipe.
        line = f"\n{json.dumps({'says': says, **details}, ensure_ascii=False)}\n".encode(errors="replace")
        with self._lock:
            while line:
                line = line[os.write(self._reports, line) :]
