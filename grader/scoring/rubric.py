"""A written part's rubric: the instructor's items, with what the TAs have added and changed."""

from dataclasses import dataclass

from grader.records.decisions import Mark, Standing
from grader.scoring.scheme import Scheme

_FROM_EXAM = "exam:"  # with its text in exam.toml, the id of an instructor's item


@dataclass(frozen=True)
class Item:
    id: str
    text: str
    points: float
    in_exam: float | None = None  # its points in exam.toml
    removed: bool = False


@dataclass(frozen=True)
class Rubric:
    items: dict[str, Item]  # by id, with those that were removed
    max: float

    @property
    def offered(self) -> list[Item]:
        return [item for item in self.items.values() if not item.removed]

    @property
    def only_deducts(self) -> bool:
        return any(item.points < 0 for item in self.offered) and all(item.points <= 0 for item in self.offered)

    def ticked(self, ticks: tuple[str, ...]) -> list[Item]:
        return [item for item in self.offered if item.id in ticks]

    def lost(self, mark: Mark) -> dict[str, str]:
        """By id, the texts of ticked items that have since left exam.toml, or been reworded there."""
        gone = [id_ for id_ in mark.ticks if id_.startswith(_FROM_EXAM) and id_ not in self.items]
        return {id_: id_.removeprefix(_FROM_EXAM) for id_ in gone}

    def by_hand(self, mark: Mark) -> float | None:
        """Points that were typed keep their share when the part's points change."""
        return None if mark.points is None else _rescaled(mark.points, mark.max, self.max)

    def points(self, mark: Mark) -> float | None:
        """None leaves the points to the grader."""
        ticked, start = self.ticked(mark.ticks), self.by_hand(mark)
        if start is None:
            if not ticked:
                return None
            start = self.max if mark.from_full else 0.0
        return round(min(max(start + sum(item.points for item in ticked), 0.0), self.max), 4)


def rubric_of(scheme: Scheme, decisions: Standing) -> Rubric:
    written = scheme.part.spec.get("rubric", [])
    items = {_FROM_EXAM + text: Item(_FROM_EXAM + text, text, points, points) for text, points in written}
    for id_, edit in decisions.item_edits(scheme.name).items():
        if not edit:
            continue
        points = _rescaled(edit.points, edit.max, scheme.points)
        if id_ in items:
            in_exam = items[id_].points
            # Whoever set the points last has the say: the instructor, if exam.toml has changed since the edit.
            is_revalued = edit.replaces == in_exam and edit.points != in_exam
            items[id_] = Item(id_, edit.text, points if is_revalued else in_exam, in_exam, edit.removed)
        elif edit.replaces is None or edit.removed:
            items[id_] = Item(id_, edit.text, points, removed=edit.removed)
    return Rubric(items, scheme.points)


def _rescaled(points: float, out_of: float, now_out_of: float) -> float:
    return round(points * now_out_of / out_of, 4) if out_of else 0.0
