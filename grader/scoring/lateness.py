"""The penalty for a late submission."""

import math
from datetime import timedelta

from grader.config.schema import Late
from grader.records.grades import Flag
from grader.records.submission import Claim


def lateness(student: str, claim: Claim, late: Late | None) -> tuple[float, list[Flag]]:
    """The share of the earned points that is lost. Only an LMS's word makes a submission late."""
    if not late or not claim.chosen:
        return 0.0, []
    due = late.extensions.get(student, late.due)
    if claim.time:
        # A time without a zone is the course's own.
        time = claim.time if claim.time.tzinfo else claim.time.replace(tzinfo=due.tzinfo)
        if time <= due:
            return 0.0, []
        days = math.ceil((time - due) / timedelta(days=1))
        lead = f"Handed in {time.astimezone(due.tzinfo):%Y-%m-%d %H:%M}, due {due:%Y-%m-%d %H:%M}"
    elif claim.chosen.upload and claim.chosen.upload.late:
        lead = f"{claim.chosen.upload.lms} marks it late but gives no time"
        if student in late.extensions:
            return 0.0, [Flag("late", f"{lead}. The student has an extension, so nothing was taken off.")]
        days, lead = 1, f"{lead}, so one day is counted"
    else:
        return 0.0, []
    share = min(1.0, days * late.penalty_per_day)
    return share, [Flag("late", f"{lead}: {share:.0%} taken off.")]
