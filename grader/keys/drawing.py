"""Draws samples for one question until each student has one on which every part is fair, and makes their keys."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from grader import kinds
from grader.kinds.base import Kind, draw_printable
from grader.kinds.batch import Batch, Unusable, sized_like
from grader.kinds.sources import Sources
from grader.model.bank import fault_in
from grader.model.problem import SUPPORTS, Problem
from grader.portable.draws import draw, fingerprint, generator, same_draw
from grader.portable.keys import Key
from grader.portable.records import Data, Point
from grader.portable.shared import subsample
from grader.records.issue import Dataset, Part, Sample

MAX_TRIES = 100
_TRIES_IF_TOO_EASY = 8
_BATCH_OBSERVATIONS = 2_000_000


class Unfair(Exception):
    """The question cannot be set as it stands. The message says what to change."""

    def __init__(self, message: str, part: str | None = None) -> None:
        super().__init__(message)
        self.part = part


class Drawing:
    def __init__(self, dataset: Dataset, parts: list[Part], sources: Sources, table: Data | None) -> None:
        """`table` is the question's real data, if it has any."""
        self.dataset, self.sources, self.table = dataset, sources, table
        self.kinds = [kinds.of(part, dataset) for part in parts]
        self.batch_size = max(1, _BATCH_OBSERVATIONS // max(dataset.n, 1))
        self.faults: list[str] = []  # of the instructor's code, on samples that were then drawn again
        self.too_easy: dict[str, str] = {}  # by part: why, for samples that stand all the same

    @cached_property
    def problem(self) -> Problem | None:
        if not self.dataset.problem:
            return None
        return sized_like(self.sources.problem(self.dataset.problem), self.dataset)

    def sample(self, seed: str, attempt: int) -> Sample:
        dataset = self.dataset
        # Each has a stream of its own, so that adding one changes none of the others.
        known = draw_printable(generator(seed, dataset.id, attempt, "known"), dataset.known_ranges)
        variants = {
            kind.part.name: kind.variant(generator(seed, kind.part.name, attempt, "variant")) for kind in self.kinds
        }
        truth, data = self._data(generator(seed, dataset.id, attempt), dataset.known | known)
        return Sample(attempt, truth, data, known, {name: variant for name, variant in variants.items() if variant})

    def with_truth(self, truth: dict[str, list[float]]) -> "Drawing":
        return Drawing(replace(self.dataset, truth=truth), [], self.sources, self.table)

    def repeats(self, seed: str, issued: Sample) -> bool:
        return same_draw(self.sample(seed, issued.attempt).data, fingerprint(issued.data))

    def batch(self, samples: Sequence[Sample]) -> Batch:
        return Batch(self.dataset, self.sources, samples)

    def draw_fair(self, seeds: dict[str, str], revision: int) -> Iterator[tuple[str, Sample, dict[str, Key]]]:
        """`seeds` are by student. The first of them goes alone, so that a hopeless question fails quickly."""
        students = list(seeds)
        batches = [students[first : first + self.batch_size] for first in range(1, len(students), self.batch_size)]
        for waiting in filter(None, [students[:1], *batches]):
            for attempt in range(revision * MAX_TRIES, (revision + 1) * MAX_TRIES):
                samples = [self.sample(seeds[student], attempt) for student in waiting]
                keys, refused = self._fair_keys(samples)
                yield from ((waiting[row], samples[row], keys[row]) for row in keys)
                waiting = [waiting[row] for row in sorted(refused)]
                if not waiting or not self._can_redraw(samples[0]):
                    break
            if waiting:
                part, why = refused[min(refused)]
                raise self.refusal(why, MAX_TRIES, part)

    def refusal(self, why: str, tries: int, part: str | None = None) -> Unfair:
        return Unfair(f"After {tries} draws, {why}." if self.dataset.varies else f"With this sample, {why}.", part)

    def _can_redraw(self, sample: Sample) -> bool:
        return self.dataset.varies or bool(sample.variants)

    def _fair_keys(self, samples: list[Sample]) -> tuple[dict[int, dict[str, Key]], dict[int, tuple[str | None, str]]]:
        """By row: the keys of each part, or else the part that refuses the sample and why."""
        refused: dict[int, tuple[str | None, str]] = {
            row: (None, why) for row, sample in enumerate(samples) if (why := self._impossible(sample))
        }
        keys: dict[int, dict[str, Key]] = {row: {} for row in range(len(samples)) if row not in refused}
        # One table for everyone has one set of keys.
        is_common = not self._can_redraw(samples[0])
        batch = self.batch(samples[:1] if is_common else [samples[row] for row in keys])
        for kind in self.kinds:
            if not keys:
                break
            made = kind.keys(batch)
            if is_common:
                made = made * len(keys)
            rows = list(keys)
            for row, key in zip(rows, made, strict=True):
                if why := self._objection(kind, key) or self._too_easy(kind, key, samples[row]):
                    refused[row] = kind.part.name, why
                    del keys[row]
                elif isinstance(key, Key):
                    keys[row][kind.part.name] = key
            if not is_common:
                batch = batch.subset([at for at, row in enumerate(rows) if row in keys])
        return keys, refused

    def _objection(self, kind: Kind, key: Key | Unusable) -> str | None:
        if isinstance(key, Unusable):
            if key.is_fault:
                self.faults.append(key.why)
            return key.why
        settings = kind.part.drawn_with
        assert settings
        return kind.unfair(key, settings) or (kind.unlucky(key, settings) if self.dataset.varies else None)

    def _too_easy(self, kind: Kind, key: Key | Unusable, sample: Sample) -> str | None:
        assert isinstance(key, Key) and kind.part.drawn_with
        why = kind.too_easy(key, kind.part.drawn_with)
        if why and not (self.dataset.varies and sample.attempt % MAX_TRIES < _TRIES_IF_TOO_EASY):
            self.too_easy[kind.part.name] = why
            return None
        return why

    def _data(self, rng: np.random.RandomState, known: Point) -> tuple[Point, Data]:
        dataset = self.dataset
        if self.table:
            return {}, subsample(self.table, rng, dataset.n) if dataset.subsample else self.table
        if not self.problem:
            return {}, {}
        author = self.problem.sample

        def sampler(rng: np.random.RandomState, truth: Point, n: int) -> Data:
            data = author(rng, truth, n)
            is_dict = isinstance(data, dict) and set(data) == set(dataset.columns)
            if not is_dict or any(np.shape(column)[:1] != (n,) for column in data.values()):
                raise fault_in(
                    author, f"must return a dict with n values for each column: {', '.join(dataset.columns)}."
                )
            return {name: data[name] for name in dataset.columns}

        return draw(sampler, rng, dataset.truth, self.sampler_known(known), dataset.n, dataset.constraints)

    def sampler_known(self, known: Point) -> Point:
        """The sampler is not given the instructor's own numbers."""
        return {name: value for name, value in known.items() if self.problem and name in self.problem.known}

    def _impossible(self, sample: Sample) -> str | None:
        for name, support in self.problem.columns.items() if self.problem else ():
            description, holds = SUPPORTS[support]
            if not (np.isfinite(sample.data[name]).all() and holds(sample.data[name]).all()):
                return f"the sampler gives values of {name} that are not {description}. Change it, or 'truth'"
        return None
