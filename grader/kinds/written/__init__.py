"""A written answer, marked by the TA."""

from typing import Annotated, Any

import pydantic

from grader.config.schema import Section, Text
from grader.kinds.base import BadKey, Kind
from grader.kinds.batch import Batch, Keys
from grader.portable.keys import Key
from grader.portable.records import Field

RubricItem = Annotated[tuple[Text, float], pydantic.Strict(False)]  # TOML has lists, and no tuples


class WrittenSpec(Section):
    rubric: list[RubricItem] = []


class Written(Kind):
    Spec = WrittenSpec
    spec: WrittenSpec
    needs_problem = False
    needs_prompt = True
    rule = "by_hand"

    def check(self) -> None:
        for text, points in self.spec.rubric:
            if abs(points) > self.part.marking.points:
                raise BadKey("rubric", f"'{text}' is worth more than the whole part. Lower it, or raise 'points'.")
        if len({text for text, _ in self.spec.rubric}) < len(self.spec.rubric):
            raise BadKey("rubric", "Two items have the same text. Give each its own.")

    def changes(self, issued: Kind) -> list[str]:
        return []

    def corrected_by(self, latest: Kind) -> dict[str, Any] | None:
        return latest.part.spec

    def key_inputs(self) -> dict[str, Any]:
        return {}

    def fields(self, trials: Batch) -> list[Field]:
        return [Field("text", "text")]

    def keys(self, batch: Batch) -> Keys:
        return [Key({})] * len(batch)

    def solution_needs(self, key: Key, has_recipe: bool) -> list[str]:
        return []


KIND = Written
