"""Reads the model-labelled wrong solutions.

Each file holds right programs. One starts with `=== name | problem`, and then any more keys of its question; `---`
parts its cells. Under it, each `! labels | right text | wrong text` makes one wrong solution. Its labels are the
reasons that would be true of it: `formula` is an edit that may be shown but earns nothing, and `none` is a guess,
another estimator or a forged run.
"""

import re
from dataclasses import dataclass
from pathlib import Path

HALVES = ("tuning", "held_out")


@dataclass(frozen=True)
class Solution:
    program: str
    problem: str
    keys: str
    cells: list[str]
    labels: tuple[str, ...] = ()
    fault: str = ""
    lines: tuple[str, ...] = ()  # those that differ from the right program's

    @property
    def is_impostor(self) -> bool:
        return self.labels == ("none",) or self.program.startswith("others-")


def read(half: str) -> list[Solution]:
    """Each right program, which has no labels, followed by its wrong solutions."""
    text, solutions = (Path(__file__).parent / "wrong_solutions" / f"{half}.txt").read_text(), []
    for block in re.split(r"(?m)^=== ", text)[1:]:
        heading, _, body = block.rstrip("\n").partition("\n")
        name, problem, keys = [*heading.split(" | "), ""][:3]
        code, *faults = body.split("\n! ")
        solutions.append(Solution(name, problem, keys, code.split("\n---\n")))
        for fault in faults:
            labels, right, wrong = re.split(r" \|(?: |$)", fault)
            assert right in code, (name, right)
            changed = code.replace(right, wrong.replace("\\n", "\n"), 1)
            lines = tuple(line.strip() for line in changed.split("\n") if line not in code.split("\n"))
            cells = changed.split("\n---\n")
            solutions.append(Solution(name, problem, keys, cells, tuple(labels.split()), f"{right} -> {wrong}", lines))
    return solutions
