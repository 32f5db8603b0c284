"""Trials of a student's edited code, and the repair that they find."""

from dataclasses import dataclass, field
from typing import Any, Literal

from grader.portable.records import Answer

RepairReason = Literal["stopped_early", "not_settled", "slip", "wrong_loss"]
Direction = Literal["down", "up"]


@dataclass(frozen=True)
class TrialJob:
    """All that a child is given before the trials of one part. It holds no key, name or secret."""

    part: str
    sheet: dict[str, Any]
    spares: list[dict[str, Any]]  # for each sample that is nobody's, the data that replace the sheet's
    rows: int  # in the sample
    code: str  # the notebook's, which may configure a library
    cell_seconds: float
    memory_mb: int
    compile_loops: bool = True


@dataclass(frozen=True)
class Trial:
    """One run of some cells."""

    cells: list[str]
    sample: int  # 0 is the student's own, and the others are nobody's
    max_steps: int
    # Replaces each training loop by a search for the lowest, or the highest, point of its own loss.
    optimise: Direction | None = None


@dataclass(frozen=True)
class Crash:
    """The first exception of a trial."""

    cell: int  # an index into the trial's cells
    line: int
    exception: str
    name: str = ""  # the variable, attribute or key that was not found
    similar: list[str] = field(default_factory=list)  # attributes that the object does have


@dataclass(frozen=True)
class Outcome:
    answer: Answer = field(default_factory=Answer)
    steps: int = 0
    crash: Crash | None = None
    optimised: bool = False  # a training loop was replaced
    killed: bool = False  # it passed a limit on time or memory


@dataclass(frozen=True)
class Repair:
    """The smallest edit that was found to make a part right. Alike repairs have the same `reason` and `edit`."""

    cell: int  # its place in the saved file, from 1
    line_number: int  # in that cell, from 1
    line: str  # the student's text; several lines where the edit spans them
    becomes: str
    edit: str  # the kind of edit, which names its message under [repairs]
    reason: RepairReason | None  # None where the edit supplies what was being examined, and so earns nothing
    why: str = ""  # in the exam's language
    # The answer after so many of the student's own steps, from 0 to all. Only for `stopped_early` and `not_settled`,
    # and empty where the loop cannot be cut short.
    path: list[tuple[int, dict[str, Any]]] = field(default_factory=list)


@dataclass(frozen=True)
class Finding:
    """What running the student's code showed about one part."""

    repair: Repair | None = None
    # The named mistakes that fit the code's answer on every sample. None where that could not be checked, as when the
    # answer was typed.
    mistakes: list[str] | None = None
    trials: int = 0
    error: str | None = None  # our failure, never the student's
