"""Says whose each file is: the uploader's, else the sheet's student's, else nobody's."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass, replace

from grader.intake.directory import Directory, Identity, identity
from grader.intake.lookalikes import GROUP, without_lookalikes
from grader.records.decisions import Standing
from grader.records.grades import Unmatched
from grader.records.submission import Attempt, Upload


@dataclass(frozen=True)
class Sheets:
    """Recognises the sheet that a file was made from."""

    directory: Directory
    tokens: dict[str, str]  # token: student
    shared: str  # the token of the notebook that the whole class shares

    def students(self, attempt: Attempt) -> list[str]:
        found = [self.tokens[watermark.token] for watermark in attempt.summary.marks if watermark.token in self.tokens]
        typed = unicodedata.normalize("NFKC", attempt.summary.typed_id or "").casefold()
        if not found and not self.is_foreign(attempt) and typed in self.directory.ids:
            return [self.directory.ids[typed]]
        return list(dict.fromkeys(found))

    def has_only_typed_id(self, attempt: Attempt) -> bool:
        """No student's watermark is in it, as in the notebook that the class shares."""
        return not any(watermark.token in self.tokens for watermark in attempt.summary.marks)

    def is_foreign(self, attempt: Attempt) -> bool:
        """Made from a sheet of another exam, or of someone who has left the roster."""
        marks = attempt.summary.marks
        return bool(marks) and not any(
            watermark.token in self.tokens or watermark.token == self.shared for watermark in marks
        )


@dataclass(frozen=True)
class Ownership:
    files: dict[str, list[Attempt]]  # by student
    unmatched: list[Unmatched]
    links: dict[Identity, str]
    unconfirmed: set[Identity]  # linked only through the sheet that they handed in


def find_owners(attempts: list[Attempt], enrolled: list[Upload], sheets: Sheets, decisions: Standing) -> Ownership:
    directory = sheets.directory
    attempts = _with_times(without_lookalikes(attempts, enrolled, directory, sheets.students), enrolled)
    links = directory.link([*enrolled, *(attempt.upload for attempt in attempts if attempt.upload)])
    by_sheet = _link_by_sheet(attempts, links, sheets)
    links |= by_sheet
    files: dict[str, list[Attempt]] = defaultdict(list)
    unmatched, typed, misled = [], [], set[Identity]()
    for attempt in attempts:
        upload, made_for = attempt.upload, sheets.students(attempt)
        assigned = decisions.assignment(attempt.file, attempt.digest)
        if assigned and assigned.student is None:
            continue
        if assigned and assigned.student and assigned.student.casefold() in directory.ids:
            files[assigned.student].append(attempt)
            # The TA has said whose it is, so the sheet no longer decides who the uploader is.
            if upload and by_sheet.get(identity(upload), assigned.student) != assigned.student:
                misled.add(identity(upload))
        elif (upload and identity(upload) in links) or (not upload and len(made_for) == 1):
            student = links[identity(upload)] if upload else made_for[0]
            files[student].append(attempt)
            if made_for and sheets.has_only_typed_id(attempt) and (not upload or identity(upload) in by_sheet):
                typed.append((student, attempt))
        else:
            clues = [upload.name if upload else "", attempt.summary.typed_id or "", attempt.file.rpartition("/")[2]]
            likely = list(dict.fromkeys([*made_for, *directory.likely(*clues)]))
            unmatched.append(Unmatched(attempt.file, _why(attempt, sheets), likely, attempt.digest))
    absent = set(directory.ids.values()) - set(files)
    for student, attempt in typed:
        if doubt := _doubt_typed_id(student, attempt, directory, absent):
            files[student].remove(attempt)
            unmatched.append(doubt)
            if attempt.upload:
                misled.add(identity(attempt.upload))
    links = {who: student for who, student in links.items() if who not in misled}
    return Ownership(files, unmatched, links, set(by_sheet) - misled)


def _with_times(attempts: list[Attempt], enrolled: list[Upload]) -> list[Attempt]:
    """Moodle gives times and extensions in its grade file only. Of several files, the last that has a time counts."""
    rows = {identity(row): row for row in enrolled if row.time or row.unread_time}
    timed = []
    for attempt in attempts:
        if attempt.upload and (row := rows.get(identity(attempt.upload))):
            attempt = replace(attempt, upload=replace(row, name=attempt.upload.name, label=attempt.upload.label))
        timed.append(attempt)
    return timed


def _doubt_typed_id(student: str, attempt: Attempt, directory: Directory, absent: set[str]) -> Unmatched | None:
    """A slip in a typed id can be a classmate's id, who would then get the grade and see the code."""
    upload = attempt.upload
    named = directory.mentioned(attempt.file) | directory.mentioned(upload.name if upload else "")
    if named == {student}:
        return None
    if others := sorted(named - {student}):
        evidence = f"its name or its uploader points to {', '.join(others[:5])}"
    elif others := sorted(directory.one_slip_from(student) & absent):
        evidence = f"that is one slip away from {', '.join(others[:5])}, who handed in nothing"
    else:
        return None
    why = f"the id typed in it is {student}, but {evidence}. Confirm whose it is"
    return Unmatched(attempt.file, why, [student, *others[:5]], attempt.digest)


def _link_by_sheet(attempts: list[Attempt], links: dict[Identity, str], sheets: Sheets) -> dict[Identity, str]:
    """An uploader whom the roster does not know is the sheet's student, but only if nobody else could be."""
    made_for: dict[Identity, set[str]] = defaultdict(set)
    named: dict[Identity, set[str]] = defaultdict(set)
    for attempt in attempts:
        if attempt.upload and identity(attempt.upload) not in links:
            made_for[identity(attempt.upload)].update(sheets.students(attempt))
            named[identity(attempt.upload)] |= sheets.directory.named(attempt.upload.name)
    claimants: dict[tuple[str, str], list[Identity]] = defaultdict(list)
    for who, student in [*links.items(), *((who, s) for who, students in made_for.items() for s in students)]:
        claimants[who[0], student].append(who)
    return {
        who: student
        for (_, student), (who, *rivals) in claimants.items()
        if not rivals and made_for.get(who) == {student} and (student in named[who] or not named[who])
    }


def _why(attempt: Attempt, sheets: Sheets) -> str:
    summary, upload = attempt.summary, attempt.upload
    if upload and upload.key.startswith(GROUP):
        number = upload.key.removeprefix(GROUP)
        return f"'{upload.name}' is not Moodle's participant {number}, so it may be a group's work. Say whose it is"
    if upload and upload.lms:
        who = f"{upload.name} ({upload.key})" if upload.name else upload.key
        cure = "Check the roster, and that the LMS's latest grade file is in submissions/"
        return f"{upload.lms} names {who}, whom the roster does not identify. {cure}"
    if summary.unreadable:
        return f"{summary.unreadable}, and its name is no roster id"
    if len(sheets.students(attempt)) > 1:
        return "it holds parts of several students' sheets"
    if sheets.is_foreign(attempt):
        return "its sheet belongs to another exam, or to someone who is not on the roster"
    if summary.typed_id:
        return f"the id typed in it, '{summary.typed_id}', is not on the roster"
    return "it does not show whose sheet it is, and its name is no roster id"
