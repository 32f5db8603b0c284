"""What was handed out, and how a notebook shows which sheet it was made from."""

import re
from dataclasses import dataclass, field

from grader.model.problem import Outline
from grader.portable.keys import Settings, Task
from grader.portable.records import Data, Point

SHEET_FORMAT = 1
SETUP_NAME = "_mle_grader"  # every statement of a setup cell mentions it
PREVIEW_MARK = "<!-- mle-grader preview -->"
_WATERMARK = re.compile(r"mle-grader/(\d{1,4}):(\w{6,32}):(\w{8})\b")


@dataclass(frozen=True)
class Watermark:
    """Stands in both the title cell and the setup cell."""

    token: str
    edition: str
    format: int = SHEET_FORMAT

    def __str__(self) -> str:
        return f"mle-grader/{self.format}:{self.token}:{self.edition}"


def find_watermarks(text: str) -> list[Watermark]:
    return [Watermark(token, edition, int(format_)) for format_, token, edition in _WATERMARK.findall(text)]


@dataclass(frozen=True)
class Calibration:
    """What the pilot draws showed about a question."""

    se: Point = field(default_factory=dict)
    reach: float = 0.0


@dataclass(frozen=True)
class Revision:
    """One issued form of a question. Reissuing makes the next."""

    number: int
    task: Task
    outline: Outline | None
    problem_digest: str = ""
    stamp: str = ""  # of everything that its keys and calibration were made from
    calibration: Calibration = Calibration()
    dealt_with: Settings | None = None  # as first issued, so that a late student is dealt as the others were
    key_given: bool = False  # practice sheets were written from it, and they hold its keys


@dataclass(frozen=True)
class Sample:
    """What one student was dealt for one question."""

    attempt: int
    truth: Point
    data: Data


@dataclass(frozen=True)
class Recipe:
    rate: float
    steps: int
