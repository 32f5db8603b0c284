"""An exam for another platform.

Gradescope: `gradescope` writes the zip, with `wheel` for the grader itself. There, `autograder` grades one submission,
and `results` words what came of it. Moodle: `moodle` writes the question bank, with `gaps` for the keys.
"""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Packaged:
    path: Path
    steps: list[str]  # what to do with it
    unmarked: dict[str, str]  # by part, why the platform cannot mark it for us
    notes: list[str]
