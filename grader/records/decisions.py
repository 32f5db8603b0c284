"""The TA's decisions, each with a type of its own. `Decision` is the form in which all are stored.

A stored value holds only the keys that the TA changed, so that undoing a comment leaves the points, and the reverse.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from grader.records.grades import Flag

Kind = Literal["mark", "pick", "accept", "assign", "seen", "item", "take"]
Slot = tuple[Kind, str, str]  # what a decision is about: its kind, subject and topic
Value = dict[str, Any]
Decisions = dict[Slot, Value]

ABOUT_FILES: tuple[Kind, ...] = ("pick", "accept", "assign")  # these can change which notebook must be run
TICK = "tick:"  # with an item's id, a key of a stored mark


@dataclass(frozen=True)
class Decision:
    kind: Kind
    subject: str
    topic: str
    value: Value

    @property
    def slot(self) -> Slot:
        return self.kind, self.subject, self.topic


def combined(decisions: Iterable[Decision]) -> Value:
    """What stands after these decisions on one slot. Marks on the same work add up; anything else is replaced."""
    value: Value = {}
    for decision in decisions:
        if decision.kind == "mark" and decision.value["work"] == value.get("work"):
            value = value | decision.value
        else:
            value = decision.value
    return value


@dataclass(frozen=True)
class Mark:
    work: str  # the digest of the work that it was made on
    points: float | None = None  # given by hand, on top of the ticked items. With none of either, the grader's stand
    max: float = 0.0  # what the part was worth when `points` were given
    comment: str = ""
    ticks: tuple[str, ...] = ()  # the ids of rubric items
    from_full: bool = False  # the rubric only deducted, so without `points` the items count down from full marks

    @classmethod
    def stored_as(cls, value: Value) -> "Mark":
        ticks = sorted(key.removeprefix(TICK) for key, ticked in value.items() if key.startswith(TICK) and ticked)
        return cls(**{key: entry for key, entry in value.items() if not key.startswith(TICK)}, ticks=tuple(ticks))


@dataclass(frozen=True)
class Pick:
    """Which of a student's files counts."""

    digest: str
    file: str
    among: list[str]  # the digests of all that there were to pick from

    def on(self, student: str) -> Decision:
        return Decision("pick", student, "", asdict(self))


@dataclass(frozen=True)
class Accept:
    """Grade a file on the data of the classmate's sheet that it was made from."""

    digest: str  # empty goes back to the uploader's own data

    def on(self, student: str) -> Decision:
        return Decision("accept", student, "", asdict(self))


@dataclass(frozen=True)
class Assign:
    student: str | None  # None ignores the file

    def on(self, file: str, digest: str) -> Decision:
        return Decision("assign", file, digest, asdict(self))


@dataclass(frozen=True)
class Unassign:
    """Leave it to the grader again to say whose a file is."""

    def on(self, file: str, digest: str) -> Decision:
        return Decision("assign", file, digest, {})


@dataclass(frozen=True)
class Seen:
    flag: str  # its `label`

    def on(self, student: str) -> Decision:
        return Decision("seen", student, self.flag, {})


@dataclass(frozen=True)
class ItemEdit:
    """A rubric item that a TA added, or their change to one of the instructor's."""

    text: str
    points: float
    max: float  # what the part was worth then
    replaces: float | None = None  # the item's points in exam.toml then; None for an item of the TAs' own
    removed: bool = False

    def on(self, part: str, item: str) -> Decision:
        return Decision("item", part, item, asdict(self))


@dataclass(frozen=True)
class Take:
    """A TA says that they will mark a part, or no longer will."""

    taken: bool

    def on(self, part: str, marker: str) -> Decision:
        return Decision("take", part, marker, asdict(self))


@dataclass(frozen=True)
class Standing:
    """The decisions that are in force."""

    stored: Decisions
    topics: dict[tuple[Kind, str], list[str]] = field(default_factory=dict)  # of each part's items and takes, in order

    def mark(self, student: str, part: str) -> Mark | None:
        value = self.stored.get(("mark", student, part))
        return Mark.stored_as(value) if value else None

    def has_ticked(self, student: str, part: str, item: str) -> bool:
        return bool(self.stored.get(("mark", student, part), {}).get(TICK + item))

    def pick(self, student: str) -> Pick | None:
        value = self.stored.get(("pick", student, ""))
        return Pick(**value) if value else None

    def accepted(self, student: str, digest: str) -> bool:
        return self.stored.get(("accept", student, "")) == asdict(Accept(digest))

    def assignment(self, file: str, digest: str) -> Assign | None:
        value = self.stored.get(("assign", file, digest))
        return Assign(**value) if value else None

    def has_seen(self, student: str, flag: Flag) -> bool:
        return ("seen", student, flag.label) in self.stored

    def item_edits(self, part: str) -> dict[str, ItemEdit | None]:
        """By id. None is an item whose edits were all undone."""
        values = {item: self.stored.get(("item", part, item)) for item in self.topics.get(("item", part), [])}
        return {item: ItemEdit(**value) if value else None for item, value in values.items()}

    def takers(self, part: str) -> list[str]:
        markers = self.topics.get(("take", part), [])
        return [marker for marker in markers if self.stored.get(("take", part, marker), {}).get("taken")]
