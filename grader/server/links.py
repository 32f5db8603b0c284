"""Signing in by link. The pages know only the `Person`, so another way to sign in needs no change to them."""

import hashlib
import secrets
import threading
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from grader.errors import GraderError, suggest
from grader.files import spreadsheet, write
from grader.gradebook.online import OnlineStore, Role


@dataclass(frozen=True)
class Person:
    role: Role
    id: str
    name: str
    email: str = ""


class Links:
    """Tokens are random, not derived from the exam's secret, which `init --seed` may have made easy to guess."""

    def __init__(self, private: Path, url: str) -> None:
        self.url, self.path = url, private / "links.csv"
        self.version = 0  # rises whenever a link is added, removed or replaced
        self._store, self._lock = OnlineStore(private), threading.Lock()
        self._tokens = {role: self._store.tokens(role) for role in get_args(Role)}
        self._people: list[Person] = []
        self._by_digest: dict[bytes, Person] = {}

    def person(self, token: str) -> Person | None:
        return self._by_digest.get(_digest(token))

    def link(self, person: Person) -> str:
        return f"{self.url}/{self._tokens[person.role][person.id]}"

    def admit(self, people: list[Person], replaced: Collection[str] = ()) -> None:
        """Anybody else's link stops working, as do the old links of those whose ids are in `replaced`."""
        ids = [person.id for person in people]
        for id_ in set(replaced) - set(ids):
            raise GraderError(f"--new-link: no student or member of staff is called '{id_}'. {suggest(id_, ids)}")
        with self._lock:
            if people != self._people:
                self._store.save_url(self.url)
                self._publish(people, [p for p in people if p.id in replaced or p.id not in self._tokens[p.role]])

    def replace(self, student: str) -> Person:
        with self._lock:
            found = [person for person in self._people if (person.role, person.id) == ("student", student)]
            if not found:
                raise GraderError(f"No student on the roster has the id '{student}'.")
            self._publish(self._people, found)
            return found[0]

    def _publish(self, people: list[Person], renewed: list[Person]) -> None:
        for role, tokens in self._tokens.items():
            new = {person.id: secrets.token_hex(16) for person in renewed if person.role == role}
            self._store.save_tokens(role, new)
            tokens.update(new)
        self._by_digest = {_digest(self._tokens[person.role][person.id]): person for person in people}
        rows = [[person.id, person.name, person.email, person.role, self.link(person)] for person in people]
        # Scripts read this file, so it has no byte order mark.
        write(self.path, spreadsheet([["id", "name", "email", "role", "link"], *rows]).decode("utf-8-sig"))
        self.path.chmod(0o600)
        self._people, self.version = people, self.version + 1


def _digest(token: str) -> bytes:
    """Looking up a digest takes no longer for a guess that is nearly right."""
    return hashlib.sha256(token.encode(errors="replace")).digest()
