"""Chooses which of a student's files counts, and on whose data."""

from datetime import UTC, datetime, timedelta

from grader.intake.directory import identity
from grader.intake.owners import Ownership, Sheets
from grader.records.decisions import Standing
from grader.records.grades import Flag
from grader.records.submission import Attempt, Claim


def claim_for(student: str, ownership: Ownership, sheets: Sheets, decisions: Standing) -> Claim:
    claim = Claim(ownership.files.get(student, []), data_of=student)
    if not claim.attempts:
        return claim
    pick = decisions.pick(student)
    # A pick lapses when a file arrives that the TA could not have picked.
    if pick and {attempt.digest for attempt in claim.attempts} <= set(pick.among):
        claim.chosen = next((attempt for attempt in claim.attempts if attempt.digest == pick.digest), None)
    if not claim.chosen:
        _choose(claim, sheets)
    if chosen := claim.chosen:
        # Handing in the same work again after the deadline does not make it late.
        same = [attempt for attempt in claim.attempts if _work(attempt) == _work(chosen)]
        claim.time = min((time for attempt in same if (time := _time(attempt))), key=_ordered, default=None)
        claim.unread_time = next((a.upload.unread_time for a in same if a.upload and a.upload.unread_time), "")
        _check_sheet(claim, chosen, sheets, decisions.accepted(student, chosen.digest))
        if chosen.upload and identity(chosen.upload) in ownership.unconfirmed:
            who = chosen.upload.name or chosen.upload.key
            detail = f"Placed by its sheet alone: the roster does not identify the uploader, {who}."
            claim.flags.append(Flag("unconfirmed_uploader", detail))
    return claim


def _choose(claim: Claim, sheets: Sheets) -> None:
    def is_exam(attempt: Attempt) -> bool:
        summary = attempt.summary
        if summary.unreadable:
            return summary.is_notebook
        return bool(summary.marks or summary.uses_exam) and not sheets.is_foreign(attempt)

    # A PDF, a scratch notebook or another assignment does not compete with the exam.
    notebooks = [attempt for attempt in claim.attempts if attempt.summary.is_notebook]
    rivals = list(filter(is_exam, claim.attempts)) or notebooks or claim.attempts[:1]
    times = [_ordered(time) for attempt in rivals if (time := _time(attempt))]
    if times:
        timed = {_work(attempt) for attempt in rivals if _time(attempt)}
        # The course server's times have a zone and an LMS's may not. Within a day of each other, either may be later.
        zoned = [time for attempt in rivals if (time := _time(attempt)) and time.tzinfo]
        plain = [_ordered(time) for attempt in rivals if (time := _time(attempt)) and not time.tzinfo]
        is_unclear = zoned and plain and abs(max(zoned) - max(plain)) < timedelta(days=1)
        last = [max(zoned), max(plain)] if is_unclear else [max(times)]
        rivals = [
            attempt
            for attempt in rivals
            if (_ordered(time) in last if (time := _time(attempt)) else _work(attempt) not in timed)
        ]
    if len(set(map(_work, rivals))) > 1 and not all(attempt.summary.unreadable for attempt in rivals):
        files = ", ".join(attempt.file for attempt in rivals)
        claim.flags.append(Flag("several_files", f"Pick one in `grader review`, or remove the others: {files}"))
        return
    claim.chosen = min(
        rivals, key=lambda attempt: (attempt.upload is None, bool(attempt.upload and attempt.upload.late))
    )
    if claim.chosen.summary.unreadable and any(not attempt.summary.unreadable for attempt in claim.attempts):
        claim.flags.append(Flag("earlier_attempt", "The last attempt is unreadable. An earlier one can be picked."))
    later = [a.file for a in claim.attempts if times and (time := _time(a)) and _ordered(time) > max(times)]
    if later:
        claim.flags.append(Flag("earlier_attempt", f"A later upload is not this exam's notebook: {later[0]}"))


def _check_sheet(claim: Claim, chosen: Attempt, sheets: Sheets, accepted: bool) -> None:
    student, made_for = claim.data_of, sheets.students(chosen)
    claim.sheet_of = [other for other in made_for if other != student]
    editions = {watermark.edition for watermark in chosen.summary.marks}
    claim.edition = editions.pop() if len(editions) == 1 and not sheets.is_foreign(chosen) else None
    if claim.sheet_of:
        claim.data_of = claim.sheet_of[0] if accepted else student
        basis = "that sheet's data, as the TA decided" if accepted else "the uploader's own data"
        detail = f"Made from the sheet of {', '.join(claim.sheet_of)}. Graded on {basis}."
        claim.flags.append(Flag("wrong_sheet", detail, seen=accepted))
    elif sheets.is_foreign(chosen):
        claim.flags.append(Flag("wrong_sheet", "Made from a sheet of another exam. Graded on the uploader's own data."))


def _time(attempt: Attempt) -> datetime | None:
    return attempt.upload.time if attempt.upload else None


def _ordered(time: datetime) -> datetime:
    """One LMS writes all its times alike, with a zone or without."""
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _work(attempt: Attempt) -> str:
    return attempt.summary.work_digest or attempt.digest
