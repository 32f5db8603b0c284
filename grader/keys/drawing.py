"""Draws data for one question until each student has a fair sample, and makes its key."""

from collections.abc import Iterator, Sequence

import numpy as np

from grader.keys.batch import Batch
from grader.model.bank import fault_in
from grader.model.problem import SUPPORTS, Problem
from grader.portable import kinds
from grader.portable.compare import GIVEN_AWAY
from grader.portable.draws import draw, fingerprint, generator, same_draw
from grader.portable.keys import Key, Settings, Task
from grader.portable.kinds import Unusable
from grader.portable.records import Data
from grader.records.issue import Sample

MAX_TRIES = 100
_BATCH_OBSERVATIONS = 2_000_000


class Unfair(Exception):
    """The question cannot be set as it stands. The message says what to change."""


class Drawer:
    def __init__(self, task: Task, problem: Problem | None, fixed: Data | None) -> None:
        if problem and problem.linear:
            problem = problem.with_predictors(
                len(task.domains) - len(problem.parameters) + len(problem.coefficients) - 1
            )
        self.task, self.problem, self.fixed = task, problem, fixed
        self.batch_size = max(1, _BATCH_OBSERVATIONS // max(task.n, 1))

    def sample(self, seed: str, attempt: int) -> Sample:
        if self.fixed or not self.problem:
            return Sample(attempt, {}, self.fixed or {})
        task, sampler = self.task, self.problem.sample
        try:
            truth, data = draw(sampler, generator(seed, task.id, attempt), task.truth, task.known, task.n)
        except AttributeError as error:
            if error.name != "items":
                raise
            truth, data = {}, {}
        if set(data) != set(task.columns) or any(column.shape[:1] != (task.n,) for column in data.values()):
            raise fault_in(sampler, f"must return a dict with n values for each column: {', '.join(task.columns)}.")
        return Sample(attempt, truth, {name: data[name] for name in task.columns})

    def repeats(self, seed: str, issued: Sample) -> bool:
        return same_draw(self.sample(seed, issued.attempt).data, fingerprint(issued.data))

    def batch(self, samples: Sequence[Sample]) -> Batch:
        return Batch(self.task, self.problem, [(sample.truth, sample.data) for sample in samples])

    def keys(self, samples: Sequence[Sample]) -> list[Key | Unusable]:
        if self.fixed and len(samples) > 1:
            return self.keys(samples[:1]) * len(samples)
        return kinds.named(self.task.ask).keys(self.task, self.batch(samples))

    def draw_fair(self, seeds: dict[str, str], revision: int, settings: Settings) -> Iterator[tuple[str, Sample, Key]]:
        """`seeds` are by student. The first of them goes alone, so that a hopeless question fails quickly."""
        students = list(seeds)
        batches = [students[first : first + self.batch_size] for first in range(1, len(students), self.batch_size)]
        for waiting in filter(None, [students[:1], *batches]):
            for attempt in range(revision * MAX_TRIES, (revision + 1) * MAX_TRIES):
                samples = [self.sample(seeds[student], attempt) for student in waiting]
                refused = {}
                for student, sample, key in zip(waiting, samples, self.keys(samples), strict=True):
                    why = self._impossible(sample) or (key.why if isinstance(key, Unusable) else _gift(key, settings))
                    if why:
                        refused[student] = why
                    elif isinstance(key, Key):
                        yield student, sample, key
                waiting = list(refused)
                if not waiting or self.fixed:
                    break
            if waiting:
                lead = "With this sample" if self.fixed else f"After {MAX_TRIES} draws"
                raise Unfair(f"{lead}, {refused[waiting[0]]}.")

    def _impossible(self, sample: Sample) -> str | None:
        for name, support in self.problem.columns.items() if self.problem else ():
            description, holds = SUPPORTS[support]
            if not (np.isfinite(sample.data[name]).all() and holds(sample.data[name]).all()):
                return f"the sampler gives values of {name} that are not {description}. Change it, or 'truth'"
        return None


def _gift(key: Key, settings: Settings) -> str | None:
    """Would a value that the student is told, or may learn, earn points?"""
    for mistake in GIVEN_AWAY:
        for reference in [key.expected, *key.alternatives] if mistake in key.mistakes else []:
            for name, allowed in settings.tolerance(reference).items():
                # The margin covers the same value in float32, or copied to a few digits.
                if abs(key.mistakes[mistake][name] - reference[name]) <= 1.05 * allowed:
                    what = mistake.removesuffix("_values")
                    cure = "Change 'start', or narrow 'tolerance'" if what == "start" else "Narrow 'tolerance'"
                    return f"the {what} value of {name} would pass as an answer. {cure}"
    return None
