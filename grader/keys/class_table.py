"""What the shared notebook needs to repeat each student's paper, without naming anyone."""

import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from grader.keys.drawing import Drawing, Unfair
from grader.keys.secret import Secret
from grader.model.source import standalone
from grader.portable.arrays import pack
from grader.portable.draws import fingerprint
from grader.portable.shared import ITERATIONS, entry_key, entry_name, seal
from grader.records.issue import Sample


class ClassTable:
    def __init__(self, secret: Secret, drawings: dict[str, Drawing], example: dict[str, str]) -> None:
        """`example` is wording like that which students get through `exam.show`, with nobody's numbers."""
        self.secret, self.salt = secret, secret.derive("salt")[:16]
        self.drawings = {id_: d for id_, d in drawings.items() if d.dataset.truth or d.dataset.subsample}
        self.common = json.dumps(example, ensure_ascii=False)
        self.entries: dict[str, str] = {}

    def entry_keys(self, students: Iterable[str], known: dict[str, str]) -> dict[str, str]:
        """They are slow to make on purpose, so those that are `known` are not made again."""
        new = [student for student in students if student not in known]
        with ThreadPoolExecutor() as threads:
            made = threads.map(lambda student: entry_key(self.salt, student, ITERATIONS), new)
            return known | dict(zip(new, made, strict=True))

    def add(self, student: str, name: str, key: str, samples: dict[str, Sample], texts: dict[str, str]) -> None:
        seed, draws = self.secret.seed(student), {}
        for id_, sample in samples.items():
            if drawing := self.drawings.get(id_):
                if not drawing.repeats(seed, sample):
                    raise Unfair(f"The sampler of {id_} no longer gives the issued data. Add --reissue {id_}.")
                draws[id_] = [sample.attempt, fingerprint(sample.data), drawing.sampler_known(sample.known)]
        # One letter lets a student see that an id is not theirs, and tells little to someone who guesses ids.
        entry = {"seed": seed, "initial": name[:1], "questions": list(samples), "draws": draws, "texts": texts}
        self.entries[entry_name(key)] = seal(entry, key, self.common)

    def content(self) -> dict[str, Any]:
        return {
            "salt": self.salt,
            "iterations": ITERATIONS,
            "common": self.common,
            "students": dict(sorted(self.entries.items())),  # so that the order says nothing of the roster's
            "recipes": {id_: _recipe(drawing) for id_, drawing in self.drawings.items()},
        }


def _recipe(drawing: Drawing) -> dict[str, Any]:
    dataset = drawing.dataset
    if drawing.table:
        return {"table": pack(drawing.table), "n": dataset.n}
    assert drawing.problem
    return {
        "sampler": standalone(drawing.problem.sample, "sample"),
        "truth": list(dataset.truth.items()),
        "known": drawing.sampler_known(dataset.known),
        "n": dataset.n,
        "constraints": dataset.constraints,
    }
