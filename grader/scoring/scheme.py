"""How one part of one revision is scored today."""

from dataclasses import dataclass

import numpy as np

from grader.portable.judge import judge
from grader.portable.keys import Judgement, Key, Settings
from grader.portable.records import Answer
from grader.records.issue import Part


@dataclass(frozen=True)
class Scheme:
    part: Part
    settings: Settings
    cures: dict[str, str]
    in_cells: bool = False  # the sheet asks for a written answer in cells, and has no `text=` to fill in

    @property
    def name(self) -> str:
        return self.part.name

    @property
    def points(self) -> float:
        return self.part.marking.worth

    @property
    def void(self) -> bool:
        return self.part.marking.void

    def judge(self, answer: Answer, key: Key) -> Judgement:
        if key.failure:
            return Judgement(0.0, "wrong" if answer.values else "missing")
        # An answer can be as large as a float allows. It is then simply far from the key.
        with np.errstate(over="ignore", invalid="ignore"):
            return judge(self.part.fields, answer, key, self.settings)


Keyed = list[tuple[Scheme, Key]]  # one student's paper
