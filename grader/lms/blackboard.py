"""Blackboard Learn."""

import re
from datetime import datetime

from grader.config.roster import Student
from grader.config.tables import Table
from grader.lms.interface import Column, Notes, Parts, plain_name
from grader.records.submission import Upload

NAME = "Blackboard"
ADVICE = "Upload the grade file under Work Offline. Blackboard has no known bulk upload for the feedback files."

_ATTEMPT = re.compile(r"(?P<stem>(?P<lead>.+?)_attempt_(?P<time>\d{4}(-\d\d){5}))(?P<rest>.*)")
_COLUMN = re.compile(r"(?P<title>.+?)( \[Total Pts: (?:up to )?(?P<maximum>[\d.,]*)[^\]]*\])? ?\|\d+")


def is_note(parts: Parts) -> bool:
    found = _ATTEMPT.fullmatch(parts[-1])
    return bool(found and found["rest"] == ".txt")


def upload(parts: Parts, depth: int, notes: Notes) -> Upload | None:
    found = _ATTEMPT.fullmatch(parts[depth]) or _ATTEMPT.fullmatch(_receipt_listing(parts[: depth + 1], notes))
    if not found:
        return None
    try:
        time = datetime.strptime(found["time"], "%Y-%m-%d-%H-%M-%S")
    except ValueError:
        return None
    receipt = notes.texts.get((*parts[:depth], f"{found['stem']}.txt"), "")
    if sender := re.match(r"\W*Name: (.*) \((\S+)\)\s*$", receipt, re.MULTILINE):
        return Upload(NAME, sender[2], sender[1], [sender[2]], time)
    # Both the title and the username may hold underscores, so the roster decides where one ends.
    words = found["lead"].split("_")
    return Upload(
        NAME,
        words[-1] if len(words) < 3 else found["lead"],
        "",
        ["_".join(words[at:]) for at in range(1, len(words))],
        time,
    )


def recognises(table: Table) -> bool:
    return "Username" in table.header and (bool(columns(table)) or "Last Access" in table.header)


def enrolment(row: dict[str, str], person: Student) -> Upload:
    return Upload(NAME, row["Username"], person.name, person.aliases)


def columns(table: Table) -> list[Column]:
    return [
        Column(index, found["title"], found["maximum"] or "")
        for index, found in enumerate(map(_COLUMN.fullmatch, table.header))
        if found and found["title"] not in ("Total", "Weighted Total")
    ]


def feedback_name(enrolled: Upload, uploaded: Upload | None) -> tuple[str, str]:
    return f"{plain_name(enrolled.name)}_{re.sub(r'[^a-zA-Z0-9_.@-]', '-', enrolled.key)}_feedback.html", "html"


def _receipt_listing(parts: Parts, notes: Notes) -> str:
    """Stored names are sometimes mangled. Then only a receipt says whose the file is."""
    if NAME not in notes.parsed:
        listed: dict[Parts, set[str]] = {}
        for path in filter(is_note, notes.texts):
            for name in re.findall(r"^\s*Filename: (.+?)\s*$", notes.texts[path], re.MULTILINE):
                listed.setdefault((*path[:-1], name), set()).add(path[-1])
        notes.parsed[NAME] = {file: receipts.pop() for file, receipts in listed.items() if len(receipts) == 1}
    return notes.parsed[NAME].get(parts, "")
