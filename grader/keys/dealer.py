"""Draws data for one question until each student has a fair sample, and makes its key."""

from collections.abc import Iterator, Sequence

import numpy as np

from grader.keys.samples import Samples
from grader.model.bank import fault_in
from grader.model.issue import Hand
from grader.model.problem import SUPPORTS, Problem
from grader.portable import kinds
from grader.portable.compare import GIVEN_AWAY
from grader.portable.draws import draw, fingerprint, generator, same_draw
from grader.portable.kinds import Unusable
from grader.portable.marking import Key, Settings, Task
from grader.portable.records import Data

MAX_TRIES = 100
_BATCH_OBSERVATIONS = 2_000_000


class Unfair(Exception):
    """The question cannot be set as it stands. The message says what to change."""


class Dealer:
    def __init__(self, task: Task, problem: Problem | None, fixed: Data | None) -> None:
        if problem and problem.linear:
            problem = problem.with_predictors(
                len(task.domains) - len(problem.parameters) + len(problem.coefficients) - 1
            )
        self.task, self.problem, self.fixed = task, problem, fixed
        self.batch_size = max(1, _BATCH_OBSERVATIONS // max(task.n, 1))

    def hand(self, seed: str, attempt: int) -> Hand:
        if self.fixed or not self.problem:
            return Hand(attempt, {}, self.fixed or {})
        task, sample = self.task, self.problem.sample
        try:
            truth, data = draw(sample, generator(seed, task.id, attempt), task.truth, task.known, task.n)
        except AttributeError as error:
            if error.name != "items":
                raise
            truth, data = {}, {}
        if set(data) != set(task.columns) or any(column.shape[:1] != (task.n,) for column in data.values()):
            raise fault_in(sample, f"must return a dict with n values for each column: {', '.join(task.columns)}.")
        return Hand(attempt, truth, {name: data[name] for name in task.columns})

    def repeats(self, seed: str, issued: Hand) -> bool:
        return same_draw(self.hand(seed, issued.attempt).data, fingerprint(issued.data))

    def samples(self, hands: Sequence[Hand]) -> Samples:
        return Samples(self.task, self.problem, [(hand.truth, hand.data) for hand in hands])

    def keys(self, hands: Sequence[Hand]) -> list[Key | Unusable]:
        if self.fixed and len(hands) > 1:
            return self.keys(hands[:1]) * len(hands)
        return kinds.named(self.task.ask).keys(self.task, self.samples(hands))

    def deal(self, seeds: dict[str, str], revision: int, settings: Settings) -> Iterator[tuple[str, Hand, Key]]:
        """`seeds` are by student. The first of them goes alone, so that a hopeless question fails quickly."""
        students = list(seeds)
        batches = [students[first : first + self.batch_size] for first in range(1, len(students), self.batch_size)]
        for waiting in filter(None, [students[:1], *batches]):
            for attempt in range(revision * MAX_TRIES, (revision + 1) * MAX_TRIES):
                hands = [self.hand(seeds[student], attempt) for student in waiting]
                refused = {}
                for student, hand, key in zip(waiting, hands, self.keys(hands), strict=True):
                    why = self._impossible(hand) or (key.why if isinstance(key, Unusable) else _gift(key, settings))
                    if why:
                        refused[student] = why
                    elif isinstance(key, Key):
                        yield student, hand, key
                waiting = list(refused)
                if not waiting or self.fixed:
                    break
            if waiting:
                lead = "With this sample" if self.fixed else f"After {MAX_TRIES} draws"
                raise Unfair(f"{lead}, {refused[waiting[0]]}.")

    def _impossible(self, hand: Hand) -> str | None:
        for name, support in self.problem.columns.items() if self.problem else ():
            description, holds = SUPPORTS[support]
            if not (np.isfinite(hand.data[name]).all() and holds(hand.data[name]).all()):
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
