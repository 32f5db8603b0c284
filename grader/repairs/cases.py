"""Which lost points are worth a search, and what the search is told about them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from grader.portable.capture import vet
from grader.portable.compare import fitting_mistakes
from grader.portable.judge import judge
from grader.portable.keys import Judgement, Key, Settings
from grader.portable.records import Answer, Field
from grader.portable.shapes import flatten
from grader.records.repair import Finding, Outcome, Trial
from grader.repairs.program import Program
from grader.repairs.search import Case, investigate
from grader.repairs.slips import Asked


@dataclass(frozen=True)
class Judge:
    """Judges the answers of trials. The keys stay with it, outside the sandbox."""

    fields: list[Field]
    keys: list[Key]  # of the student's own sample, and then of the others
    settings: Settings

    def is_right(self, answer: Answer, sample: int) -> bool:
        # What an instructor forgives is not thereby right.
        with np.errstate(all="ignore"):
            return judge(self.fields, answer, self.keys[sample], replace(self.settings, credit={})).share == 1

    def mistakes(self, answer: Answer, sample: int) -> list[str]:
        values = vet(answer, self.fields).values
        if self.settings.rule not in ("numbers", "estimate") or len(values) < len(self.fields):
            return []
        with np.errstate(all="ignore"):
            return fitting_mistakes(flatten(values), self.keys[sample], self.settings)


def may_be_repaired(fields: list[Field], settings: Settings, judgement: Judgement) -> bool:
    """Choices and decisions never are: trying each option would mend them all."""
    if judgement.share == 1 or judgement.verdict == "manual":
        return False
    if settings.rule in ("test", "select"):
        return judgement.share == 0
    return all(field.type in ("number", "function") for field in fields)


def is_only_typed(programs: list[Program], answer: Answer, settings: Settings) -> bool:
    """Numbers from code that reads no data cannot become right on a second sample."""
    reads_data = any("data" in source for source in programs[-1].sources)
    return not reads_data and settings.rule != "function" and bool(answer.values)


def stated_numbers(spec: Any) -> list[float]:
    """The numbers among a part's keys in exam.toml, however they are nested."""
    if isinstance(spec, dict | list):
        items = spec.values() if isinstance(spec, dict) else spec
        return list(dict.fromkeys(number for item in items for number in stated_numbers(item)))
    return [spec] if type(spec) in (int, float) else []


def explain(
    asked: Asked, answer: Answer, programs: list[Program], judge: Judge, run: Callable[[Trial], Outcome]
) -> Finding:
    return investigate(Case(asked, answer, programs, len(judge.keys), judge.is_right, judge.mistakes), run)
