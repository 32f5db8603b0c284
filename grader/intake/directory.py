"""Joins the people that an LMS names to the roster."""

import re
from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches

from grader.config.roster import Student
from grader.config.text import fold
from grader.records.submission import Upload

Identity = tuple[str, str]  # an LMS, and its own id for a person


def identity(upload: Upload) -> Identity:
    return upload.lms, upload.key


class Directory:
    def __init__(self, roster: list[Student]) -> None:
        self.ids = {student.id.casefold(): student.id for student in roster}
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
