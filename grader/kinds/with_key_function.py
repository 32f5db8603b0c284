"""What the kinds have in common whose key is the instructor's own function."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

import pydantic

from grader.config.schema import Section
from grader.kinds.base import Kind
from grader.kinds.batch import Batch, Keys
from grader.portable.keys import Key
from grader.portable.records import Point

Reference = Annotated[str, pydantic.Field(pattern=r"^.+\.py:\w+$")]


class KeyFunctionSpec(Section):
    key: Reference
    mistakes: dict[str, Reference] = {}  # by name: a function like `key` that makes that mistake


class WithKeyFunction(Kind):
    Spec: ClassVar[type[Section]] = KeyFunctionSpec
    needs_problem = False
    needs_prompt = True

    def changes(self, issued: Kind) -> list[str]:
        """Another function is a correction. It is refused later if it does not give what the sheets ask for."""
        return []

    def corrected_by(self, latest: Kind) -> dict[str, Any] | None:
        return latest.part.spec

    def files(self) -> list[str]:
        return [self.spec.key, *self.spec.mistakes.values()]

    def mistake_names(self) -> list[str]:
        return [*self.mistakes, *self.spec.mistakes]

    def keys(self, batch: Batch) -> Keys:
        return self.follow(batch, [None] * len(batch))

    def follow(self, batch: Batch, estimates: Sequence[Point | None]) -> Keys:
        """None stands for the reference estimate."""
        raise NotImplementedError

    def solution_needs(self, key: Key, has_recipe: bool) -> list[str]:
        return ["fit"] if {"estimate", "fit"} & set(key.working["wants"]) else []
