"""Blackboard Learn."""

import re

from grader.config.layouts import BLACKBOARD_COLUMN
from grader.config.roster import Student
from grader.config.tables import Table
from grader.lms.interface import Column, Format, Frame, Notes, Parts, plain_name, read_points, timed
from grader.records.submission import Upload

NAME = "Blackboard"
ADVICE = "Upload the grade file under Work Offline. Blackboard has no known bulk upload for the feedback files."

# The word for "attempt" is translated. The download itself is called gradebook_<course>_<title>_<time>.
_ATTEMPT = re.compile(
    r"(?P<stem>(?P<lead>[^_]*_.+?)_(?P<word>[^\d_]+)_(?P<day>\d{4}-\d\d-\d\d)-(?P<clock>\d\d-\d\d-\d\d))(?P<rest>.*)"
)
_SENDER = re.compile(r"\W*[^:：\n]+[:：] ?(?P<name>.*) \((?P<login>\S+)\)\s*$", re.MULTILINE)
# Under a receipt's last heading, each file has two indented lines: its original name, then its stored one.
_STORED = re.compile(r"^[ \t]*Filename: (.+?)\s*$|^[ \t]+\S.*\n[ \t]+[^:：\n]+[:：] ?(.+?)\s*$", re.MULTILINE)
_IDS = ("Last Name", "First Name", "Username", "Student ID")


def is_note(parts: Parts) -> bool:
    found = _attempt(parts[-1])
    return bool(found and found["rest"] == ".txt")


def upload(parts: Parts, depth: int, notes: Notes) -> Upload | None:
    found = _attempt(parts[depth]) or _attempt(_receipt_listing(parts[: depth + 1], notes))
    if not found:
        return None
    time = f"{found['day']} {found['clock'].replace('-', ':')}"
    if sender := _SENDER.match(notes.texts.get((*parts[:depth], f"{found['stem']}.txt"), "")):
        return timed(Upload(NAME, sender["login"], sender["name"], [sender["login"]]), time)
    # Both the title and the username may hold underscores, so the roster decides where one ends.
    words = found["lead"].split("_")
    logins = ["_".join(words[at:]) for at in range(1, len(words))]
    return timed(Upload(NAME, words[-1] if len(words) < 3 else found["lead"], "", logins), time)


def recognises(table: Table) -> bool:
    if "Username" in table.header:
        return bool(columns(table)) or "Last Access" in table.header
    return any(map(BLACKBOARD_COLUMN.fullmatch, table.header[len(_IDS) :]))


def enrolments(table: Table, people: dict[int, Student]) -> dict[int, Upload]:
    at = (table.header if "Username" in table.header else _IDS).index("Username")
    logins = {row: cells[at] for row, cells in table.body()}
    return {
        row: Upload(NAME, logins[row], person.name, list(dict.fromkeys([*person.aliases, logins[row]])))
        for row, person in people.items()
    }


def columns(table: Table) -> list[Column]:
    found = []
    for index, header in enumerate(table.header):
        column = BLACKBOARD_COLUMN.fullmatch(header)
        if not column or column["title"] in ("Total", "Weighted Total"):
            continue
        # As in [Total Pts: 40 Score]. The words are translated.
        stated = re.search(r"[:：]\D*(\d(?:[\d.,' ]*\d)?)", column["about"] or "")
        maximum = stated[1] if stated else column["about"]
        found.append(Column(index, column["title"], maximum, read_points(maximum or "")))
    return found


def frame(table: Table) -> Frame:
    if "Username" in table.header:
        return Frame([index for index, header in enumerate(table.header) if header in _IDS])
    return Frame(list(range(len(_IDS))))


def feedback_name(enrolled: Upload, uploaded: Upload | None) -> tuple[str, Format]:
    return f"{plain_name(enrolled.name)}_{re.sub(r'[^a-zA-Z0-9_.@-]', '-', enrolled.key)}_feedback.html", "html"


def _attempt(name: str) -> re.Match[str] | None:
    found = _ATTEMPT.fullmatch(name)
    if not found or found["word"] == "attempt":
        return found
    is_file = found["rest"] == ".txt" or found["rest"].startswith("_")
    return found if is_file and not name.startswith("gradebook_") else None


def _receipt_listing(parts: Parts, notes: Notes) -> str:
    """Stored names are sometimes mangled. Then only a receipt says whose the file is."""
    if NAME not in notes.parsed:
        listed: dict[Parts, set[str]] = {}
        for path in filter(is_note, notes.texts):
            for english, translated in _STORED.findall(notes.texts[path]):
                listed.setdefault((*path[:-1], english or translated), set()).add(path[-1])
        notes.parsed[NAME] = {file: receipts.pop() for file, receipts in listed.items() if len(receipts) == 1}
    return notes.parsed[NAME].get(parts, "")
