"""What the shared notebook needs to repeat each student's draw, without naming anyone."""

from typing import Any

from grader.keys.dealer import Dealer, Unfair
from grader.keys.secret import Secret
from grader.model.issue import Hand
from grader.model.source import standalone
from grader.portable.draws import fingerprint
from grader.portable.shared import lookup


class ClassTable:
    def __init__(self, secret: Secret, dealers: dict[str, Dealer]) -> None:
        self.secret, self.salt = secret, secret.derive("salt")[:16]
        self.dealers = {id_: dealer for id_, dealer in dealers.items() if dealer.problem and not dealer.fixed}
        self.entries: dict[str, Any] = {}

    def add(self, student: str, hands: dict[str, Hand]) -> None:
        seed, draws = self.secret.seed(student), {}
        for id_, dealer in self.dealers.items():
            if not dealer.repeats(seed, hands[id_]):
                raise Unfair(f"The sampler of {id_} no longer gives the issued data. Add --reissue {id_}.")
            draws[id_] = [hands[id_].attempt, fingerprint(hands[id_].data)]
        name, mask = lookup(self.salt, student)
        self.entries[name] = [f"{int(seed, 16) ^ mask:032x}", draws]

    def content(self) -> dict[str, Any]:
        recipes = {
            id_: {
                "sampler": standalone(dealer.problem.sample, "sample"),
                "truth": list(dealer.task.truth.items()),
                "known": dealer.task.known,
                "n": dealer.task.n,
            }
            for id_, dealer in self.dealers.items()
            if dealer.problem
        }
        # Sorted by hash, so that the order says nothing of the roster's.
        return {"salt": self.salt, "students": dict(sorted(self.entries.items())), "recipes": recipes}
