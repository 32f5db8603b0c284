"""What one link may do. None of these counts by address, since a class may share one."""

import time

from grader.wording import Wording

MB = 2**20

UPLOAD_BYTES = 20 * MB  # beyond the size of the student's own sheet
UPLOADS_A_MINUTE = 15
UPLOADS_WAITING = 20  # to be checked
UPLOADS_IN_ALL = 200
STORED_BYTES = 500 * MB
REQUESTS_A_MINUTE = 3000
REQUESTS_AT_ONCE = 16
SECONDS_TO_SEND = 600  # one request
REGRADE_CHARACTERS = 2000
REGRADES_A_PART = 3


class Allowance:
    """So many at once, and as many again in each minute."""

    def __init__(self, a_minute: int) -> None:
        self._most, self._left, self._at = a_minute, float(a_minute), time.monotonic()

    def take(self) -> bool:
        now = time.monotonic()
        self._left, self._at = min(self._most, self._left + (now - self._at) * self._most / 60), now
        if self._left < 1:
            return False
        self._left -= 1
        return True


class Refusal(Exception):
    """`reason` names a message under [online.refused], and `blanks` fill it in."""

    def __init__(self, status: int, reason: str, **blanks: object) -> None:
        super().__init__(reason)
        self.status, self.reason, self.blanks = status, reason, blanks

    def said(self, wording: Wording) -> str:
        blanks = dict(self.blanks)
        if "cause" in blanks:
            blanks["cause"] = wording.cause(str(blanks["cause"]))
        return wording.messages["online"]["refused"][self.reason].format(**blanks)
