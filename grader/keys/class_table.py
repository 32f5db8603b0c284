"""What the shared notebook needs to repeat each student's draw, without naming anyone."""

from typing import Any

from grader.keys.drawing import Drawer, Unfair
from grader.keys.secret import Secret
from grader.model.source import standalone
from grader.portable.draws import fingerprint
from grader.portable.shared import lookup
from grader.records.issue import Sample


class ClassTable:
    def __init__(self, secret: Secret, drawers: dict[str, Drawer]) -> None:
        self.secret, self.salt = secret, secret.derive("salt")[:16]
        self.drawers = {id_: drawer for id_, drawer in drawers.items() if drawer.problem and not drawer.fixed}
        self.entries: dict[str, Any] = {}

    def add(self, student: str, samples: dict[str, Sample]) -> None:
        seed, draws = self.secret.seed(student), {}
        for id_, drawer in self.drawers.items():
            if not drawer.repeats(seed, samples[id_]):
                raise Unfair(f"The sampler of {id_} no longer gives the issued data. Add --reissue {id_}.")
            draws[id_] = [samples[id_].attempt, fingerprint(samples[id_].data)]
        name, mask = lookup(self.salt, student)
        self.entries[name] = [f"{int(seed, 16) ^ mask:032x}", draws]

    def content(self) -> dict[str, Any]:
        recipes = {
            id_: {
                "sampler": standalone(drawer.problem.sample, "sample"),
                "truth": list(drawer.task.truth.items()),
                "known": drawer.task.known,
                "n": drawer.task.n,
            }
            for id_, drawer in self.drawers.items()
            if drawer.problem
        }
        # Sorted by hash, so that the order says nothing of the roster's.
        return {"salt": self.salt, "students": dict(sorted(self.entries.items())), "recipes": recipes}
