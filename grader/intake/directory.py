"""Joins the people that an LMS names to the roster."""

import re
from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches

from grader.config.roster import Student
from grader.config.text import fold
from grader.records.submission import Upload

Identity = tuple[str, str]  # an LMS, and its own id for a person
_MOST_WORDS = 5  # in a name or an id


def identity(upload: Upload) -> Identity:
    return upload.lms, upload.key


class Directory:
    def __init__(self, roster: list[Student]) -> None:
        self.ids = {student.id.casefold(): student.id for student in roster}
        self._id_letters = set("".join(self.ids))
        self._by_alias: dict[str, set[str]] = defaultdict(set)
        self._by_name: dict[str, set[str]] = defaultdict(set)
        for student in roster:
            for alias in (student.id, *student.aliases):
                self._by_alias[_alias(alias)].add(student.id)
            for spelling in _spellings(student.name):
                self._by_name[spelling].add(student.id)

    def link(self, uploads: Iterable[Upload]) -> dict[Identity, str]:
        """By id, login or address; failing that, by a full name that fits one person on each side."""
        aliases: dict[Identity, list[str]] = defaultdict(list)
        named: dict[Identity, set[str]] = defaultdict(set)
        for upload in uploads:
            aliases[identity(upload)] += upload.aliases
            named[identity(upload)] |= self.named(upload.name)
        links: dict[Identity, str] = {}
        logins: dict[Identity, str] = {}  # learned from a grade file whose key is a login, as Blackboard's is
        for who, own in aliases.items():
            if student := next(
                filter(None, (logins.get((who[0], alias)) or self._aliased(alias) for alias in own)), None
            ):
                links[who] = student
                if who[1] in own:
                    logins[who] = student
        taken = {(lms, student) for (lms, _), student in links.items()}
        suitors: dict[tuple[str, str], list[Identity]] = defaultdict(list)
        for who, students in named.items():
            for student in students if who not in links else ():
                suitors[who[0], student].append(who)
        for (lms, student), (who, *rivals) in suitors.items():
            if not rivals and len(named[who]) == 1 and (lms, student) not in taken:
                links[who] = student
        return links

    def named(self, name: str) -> set[str]:
        return {student for spelling in _spellings(name) for student in self._by_name.get(spelling, ())}

    def mentioned(self, text: str) -> set[str]:
        """Those whose id or full name stands in a file's path, as one word or a few in a row."""
        words = list(re.finditer(r"[^\W_]+", text))
        found = set()
        for at, first in enumerate(words):
            for last in words[at : at + _MOST_WORDS]:
                phrase = text[first.start() : last.end()]
                found |= self._by_name.get(fold(phrase), set())
                # A short number is more likely a copy's, as in "exam (2)", than an id.
                if phrase.casefold() in self.ids and not (phrase.isdigit() and len(phrase) < 3):
                    found.add(self.ids[phrase.casefold()])
        return found

    def one_slip_from(self, student: str) -> set[str]:
        """Those whose id differs by one character that is wrong, missing or extra, or by two that are swapped."""
        id_, slips = student.casefold(), set[str]()
        for at in range(len(id_) + 1):
            head, tail = id_[:at], id_[at:]
            slips |= {head + tail[1:], head + tail[:2][::-1] + tail[2:]}
            slips |= {head + letter + rest for letter in self._id_letters for rest in (tail, tail[1:])}
        return {self.ids[slip] for slip in slips if slip in self.ids} - {student}

    def likely(self, *clues: str) -> list[str]:
        """Candidates for the TA to choose among; never acted on."""
        found = []
        for clue in filter(None, clues):
            words = [word.casefold() for word in re.findall(r"[^\W_]+", clue)]
            found += [self.ids[word] for word in words if word in self.ids]
            found += [
                id_
                for name, ids in self._by_name.items()
                if len(name) > 2 and name in fold(clue)
                for id_ in sorted(ids)
            ]
            found += [self.ids[near] for near in get_close_matches(clue.casefold(), self.ids, n=2, cutoff=0.8)]
            near_names = get_close_matches(fold(clue), self._by_name, n=2, cutoff=0.8)
            found += [id_ for name in near_names for id_ in sorted(self._by_name[name])]
        return list(dict.fromkeys(found))[:5]

    def _aliased(self, alias: str) -> str | None:
        students = self._by_alias.get(_alias(alias), set())
        return self.ids.get(alias.casefold()) or (next(iter(students)) if len(students) == 1 else None)


def _alias(text: str) -> str:
    """A spreadsheet on either side may have dropped leading zeros."""
    return text.lstrip("0") if text.isdigit() else text.casefold()


def _spellings(name: str) -> set[str]:
    """Family name first or last. Canvas also runs the words together."""
    words = [fold(word) for word in re.split(r"[\s,]+", name) if fold(word)]
    return {"".join(words[turn:] + words[:turn]) for turn in range(len(words))}
