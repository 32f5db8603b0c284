"""Multiple choice, select all that apply, or true or false."""

from typing import Annotated, Any

import numpy as np
import pydantic

from grader.config.schema import Section
from grader.kinds.base import BadKey, Kind
from grader.kinds.batch import Batch, Keys
from grader.portable.keys import Key
from grader.portable.records import Field
from grader.records.issue import Dataset, Part


class ChoiceSpec(Section):
    options: Annotated[list[str], pydantic.Field(min_length=2, max_length=100)] | None = None
    correct: bool | int | Annotated[list[int], pydantic.Field(min_length=1)]
    shuffle: bool = False


class Choice(Kind):
    Spec = ChoiceSpec
    spec: ChoiceSpec
    mistakes = ("missed_option", "wrong_option")
    needs_problem = False
    needs_prompt = True
    key_varies = False

    def __init__(self, part: Part, dataset: Dataset) -> None:
        super().__init__(part, dataset)
        # A sheet that asked for one option still does when a second is found to be right as well.
        self.select_all = part.fields[0].type == "choices" if part.fields else isinstance(self.spec.correct, list)
        self.rule = "choices" if self.select_all else "numbers"
        self.options: list[Any] = list(self.spec.options) if self.spec.options else [True, False]

    @property
    def right(self) -> list[int]:
        """The numbers of the right options, in the order of exam.toml."""
        correct = self.spec.correct
        if isinstance(correct, bool):
            return [1 if correct else 2]
        return sorted(set(correct)) if isinstance(correct, list) else [correct]

    def check(self) -> None:
        is_claim = isinstance(self.spec.correct, bool)
        if self.spec.options is None and not is_claim:
            raise BadKey("correct", "List the 'options', or set 'correct' to true or false.")
        if self.spec.options and (is_claim or not all(1 <= number <= len(self.options) for number in self.right)):
            raise BadKey("correct", f"Give the number of the right option, from 1 to {len(self.options)}, or a list.")
        if self.spec.shuffle and is_claim:
            raise BadKey("shuffle", "True and false keep their order. Remove the key.")

    def changes(self, issued: Kind) -> list[str]:
        """Options may be reworded, but an answer is a position, so none may move."""
        before, after = issued.spec.options or [], self.spec.options or []
        if len(before) != len(after) or any(
            old != new and new in before for old, new in zip(before, after, strict=True)
        ):
            return ["options"]
        return ["shuffle"] if self.spec.shuffle != issued.spec.shuffle else []

    def corrected_by(self, latest: Kind) -> dict[str, Any] | None:
        """`correct` follows the option's text."""
        assert isinstance(latest, Choice)
        texts = [latest.options[number - 1] for number in latest.right]
        if not all(text in self.options for text in texts):
            return None
        numbers = [self.options.index(text) + 1 for text in texts]
        # An option that only this revision has keeps its own verdict.
        if self.select_all:
            numbers += [number for number in self.right if self.options[number - 1] not in latest.options]
        if sorted(numbers) == self.right:
            return self.part.spec
        return self.part.spec | {"correct": sorted(numbers) if self.spec.options else texts[0]}

    def key_inputs(self) -> dict[str, Any]:
        return {"right": self.right}

    def fields(self, trials: Batch) -> list[Field]:
        type_: Any = "choices" if self.select_all else "choice"
        return [Field("choice", type_, options=len(self.options), true_or_false=not self.spec.options)]

    def variant(self, rng: np.random.RandomState) -> dict[str, Any]:
        return {"order": (rng.permutation(len(self.options)) + 1).tolist()} if self.spec.shuffle else {}

    def wording(self, variant: dict[str, Any]) -> dict[str, Any]:
        order, right = self._order(variant), self._right_as_shown(variant)
        shown = [self.options[number - 1] for number in order] if self.spec.options else None
        correct = right if self.select_all else right[0]
        return {"options": shown, "correct": correct if shown else self.spec.correct, "select_all": self.select_all}

    def keys(self, batch: Batch) -> Keys:
        keys: Keys = []
        for sample in batch.samples:
            right = self._right_as_shown(sample.variants.get(self.part.name, {}))
            if self.select_all:
                keys.append(Key({"choice": right}, working={"options": len(self.options)}))
            else:
                keys.append(Key({"choice": right[0]}, [{"choice": other} for other in right[1:]]))
        return keys

    def solution_needs(self, key: Key, has_recipe: bool) -> list[str]:
        return []

    def _order(self, variant: dict[str, Any]) -> list[int]:
        return variant.get("order", list(range(1, len(self.options) + 1)))

    def _right_as_shown(self, variant: dict[str, Any]) -> list[int]:
        return [place for place, number in enumerate(self._order(variant), 1) if number in self.right]


KIND = Choice
