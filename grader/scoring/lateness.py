"""The penalty for a late submission."""

import math
from datetime import datetime, timedelta

from grader.config.schema import Late
from grader.config.times import read_time
from grader.records.grades import Flag
from grader.records.submission import Claim


def lateness(student: str, claim: Claim, late: Late | None) -> tuple[float | None, list[Flag]]:
    """The share of the earned points that is lost, or None if a time that cannot be read would decide it.

    Only an LMS's word makes a submission late.
    """
    if not late or not claim.chosen:
        return 0.0, []
    upload, due = claim.chosen.upload, late.extensions.get(student, late.due)
    if upload and upload.extension:
        due = max(due, _in_zone(upload.extension, due))
    time, unread = claim.time, claim.unread_time
    if unread and not time and (time := read_time(unread, near=due.utcoffset())):
        unread = ""
    if time and _in_zone(time, due) <= due:
        return 0.0, []
    if unread:
        return _undecided(f"The time of handing in cannot be read from '{unread}'", late)
    if upload and upload.unread_extension and student not in late.extensions:
        return _undecided(
            f"It is late, unless an extension covers it. '{upload.unread_extension}' cannot be read", late
        )
    if time:
        time = _in_zone(time, due)
        days = math.ceil((time - due) / timedelta(days=1))
        lead = f"Handed in {time:%Y-%m-%d %H:%M}, due {due:%Y-%m-%d %H:%M}"
    elif upload and upload.late:
        lead = f"{upload.lms} marks it late but gives no time"
        if student in late.extensions:
            return 0.0, [Flag("late", f"{lead}. The student has an extension, so nothing was taken off.")]
        days, lead = 1, f"{lead}, so one day is counted"
    else:
        return 0.0, []
    share = min(1.0, days * late.penalty_per_day)
    return share, [Flag("late", f"{lead}: {share:.0%} taken off.")]


def _in_zone(time: datetime, due: datetime) -> datetime:
    """A time without a zone is the course's own."""
    return time.astimezone(due.tzinfo) if time.tzinfo else time.replace(tzinfo=due.tzinfo)


def _undecided(cause: str, late: Late) -> tuple[float | None, list[Flag]]:
    cure = "Write it as 2027-03-03 13:15 where it stands and grade again, or click Seen to take nothing off"
    return None if late.penalty_per_day else 0.0, [Flag("unread_time", f"{cause}. {cure}.")]
