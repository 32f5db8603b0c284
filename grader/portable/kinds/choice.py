"""Multiple choice, or true or false."""

from __future__ import annotations

from ..compare import compare
from ..keys import Judgement, Key, Settings, Task
from ..records import Field, Point
from . import Batch, Unusable

KEYS = {"prompt": ..., "options": None, "correct": ...}
MISTAKES = ()
USES = "nothing"


def complaint(task: Task) -> str | None:
    options, correct = task.asked["options"], task.asked["correct"]
    if options is None:
        return None if isinstance(correct, bool) else "List the 'options', or set 'correct' to true or false."
    if isinstance(correct, bool) or not 1 <= correct <= len(options):
        return f"Set 'correct' to the number of the right option, from 1 to {len(options)}."
    return None


def same_question(issued: Task, now: Task) -> bool:
    """Options may be reworded, but an answer is a position, so none may move."""
    before, after = issued.asked["options"] or [], now.asked["options"] or []
    return len(before) == len(after) and not any(old != new and new in before for old, new in zip(before, after))


def fields(task: Task) -> list[Field]:
    options = task.asked["options"]
    return [Field("choice", "choice", options=len(options) if options else 2, true_or_false=not options)]


def tolerances(task: Task, of_estimates: Point) -> tuple[Point, Point]:
    return {}, {}


def keys(task: Task, batch: Batch) -> list[Key | Unusable]:
    correct = task.asked["correct"]
    return [Key({"choice": 2 if correct is False else int(correct)})] * len(batch)


def judge(values: Point, key: Key, settings: Settings) -> Judgement:
    return compare(values, key, settings)
