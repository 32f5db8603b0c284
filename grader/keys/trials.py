"""Seeded trial draws, which set a question's tolerance and show that a student can pass it."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from grader.keys.drawing import Drawer, Unfair
from grader.portable.draws import generator
from grader.portable.keys import Key, Settings
from grader.portable.kinds import Unusable
from grader.portable.near_misses import MAX_REACH, stopped_early
from grader.portable.records import Array
from grader.records.issue import Calibration, Recipe, Sample
from grader.solver.descent import Descent

_DRAWS = 101
_FIRST_STEPS = 100
_LUCKY_GUESSES = 0.035  # at most this share of guesses from the truth's range may pass for `stopped_early`
# What a step may cost in the grader. An eager step takes about twice this, which the spare steps allow for.
_SECONDS_PER_STEP, _SECONDS_PER_OBSERVATION = 4e-4, 1e-8
_ROUND_NUMBERS = [digit * 10.0**power for power in range(-12, 10) for digit in (1, 2, 5)]


class Trials:
    def __init__(self, drawer: Drawer, seed: str) -> None:
        self.drawer, self.seed, self.task = drawer, seed, drawer.task

    @cached_property
    def draws(self) -> list[tuple[Sample, Key]]:
        # Large samples vary little from draw to draw, and would fill the memory.
        count = 1 if self.drawer.fixed else min(_DRAWS, max(15, 5 * self.drawer.batch_size))
        samples = [self.drawer.sample(self.seed, attempt) for attempt in range(count)]
        keys = self.drawer.batch(samples).estimates(with_mistakes=False)
        draws = [(sample, key) for sample, key in zip(samples, keys, strict=True) if isinstance(key, Key)]
        if not draws:
            assert isinstance(keys[0], Unusable)
            why = keys[0].why.rpartition(". ")[0] + ". Use another sample" if self.drawer.fixed else keys[0].why
            raise Unfair(f"{'With this sample' if self.drawer.fixed else f'After {count} draws'}, {why}.")
        return draws

    def calibrate(self) -> Calibration:
        # Where labels can swap, either label must get the same tolerance.
        by_trial = [[key.se, *key.alternative_se] for _, key in self.draws]
        se = {
            name: float(np.median([max(labelled[name] for labelled in trial) for trial in by_trial]))
            for name in self.task.domains
        }
        return Calibration(se, self._reach())

    def recipe(self, settings: Settings, cell_seconds: float) -> Recipe:
        """A rate and a step count that reach every hard trial's estimate in float32, with half the steps to spare."""
        curvatures = np.linalg.eigvalsh([key.hessian for _, key in self.draws]) / self.task.n
        traits = np.column_stack([[list(key.expected.values()) for _, key in self.draws], curvatures[:, [0, -1]]])
        hard = [self.draws[index] for index in sorted({*traits.argmin(axis=0), *traits.argmax(axis=0)})]
        descent = Descent(self.drawer.batch([sample for sample, _ in hard]).likelihood, "float32")
        extremes = Descent(self.drawer.batch(self._corners()).likelihood, "float32")
        most = min(int(cell_seconds / (_SECONDS_PER_STEP + self.task.n * _SECONDS_PER_OBSERVATION)), 100_000)
        # Descent is stable up to twice this rate, which leaves room for draws that are harder than any trial.
        stable = [rate for rate in _ROUND_NUMBERS if rate * curvatures.max() <= 1]
        for rate in reversed(stable[-6:]):
            # Even from next to the optimum, the flattest direction needs about this many steps.
            if rate * curvatures.min() * most < 1:
                break
            # Far from the optimum the loss can be much steeper. The first steps must survive that, with a margin.
            if not np.isfinite(extremes.advance(extremes.begin(self.task.start), 1.5 * rate, _FIRST_STEPS)).all():
                continue
            if steps := self._steps_needed(descent, rate, most, [key for _, key in hard], settings):
                return Recipe(float(f"{rate:.1g}"), steps)
        raise Unfair(
            f"Gradient descent in float32 does not reach the tolerance within the {most:,} steps that fit in a cell. "
            "Move 'start' nearer to the estimate, bring the data to a scale near 1, widen 'tolerance', "
            "or raise cell_seconds under [limits]."
        )

    def _corners(self) -> list[Sample]:
        """Draws with true values at the ends of their ranges. A large class comes nearer to those than the trials."""
        rng, samples = generator("corners"), []
        for attempt in range(1 if self.drawer.fixed else min(2 ** (len(self.task.truth) + 2), 64, len(self.draws))):
            corner = {name: [float(rng.choice(ends))] * 2 for name, ends in self.task.truth.items()}
            drawer = Drawer(replace(self.task, truth=corner), self.drawer.problem, self.drawer.fixed)
            samples.append(drawer.sample(self.seed, attempt))
        return samples

    def _steps_needed(
        self, descent: Descent, rate: float, most: int, keys: list[Key], settings: Settings
    ) -> int | None:
        targets = [[key.expected, *key.alternatives] for key in keys]
        optima = np.array([[list(point.values()) for point in points] for points in targets])
        allowed = np.array([[list(settings.tolerance(point).values()) for point in points] for points in targets])

        def gaps(theta: Array) -> Array:
            """For each trial, in tolerances."""
            return (np.abs(theta[:, None] - optima) / allowed).max(axis=2).min(axis=1)

        theta, taken = descent.begin(self.task.start), 0
        for steps in (int(number) for number in _ROUND_NUMBERS if 100 <= number <= most):
            previous, theta = theta, descent.advance(theta, rate, steps // 2 - taken)
            taken = steps // 2
            short = ~(gaps(theta) <= 0.5)
            if not short.any():
                return steps if (gaps(descent.advance(theta, rate, steps - taken)) <= 0.5).all() else None
            stuck = steps > 1000 and (gaps(theta) >= gaps(previous))[short].any()
            if stuck or not np.isfinite(theta).all():
                break
        return None

    def _reach(self) -> float:
        """With one parameter every value lies on the path, so only a short last stretch of it can earn credit."""
        if all(low == high for low, high in self.task.truth.values()):
            return MAX_REACH
        lows, highs = np.array(list(self.task.truth.values())).T
        rng, start = generator("guesses"), np.array(list(self.task.start.values()))
        settings, draws, guesses_each = Settings(domains=self.task.domains, reach=MAX_REACH), self.draws[:40], 400
        lucky = []
        for _, key in draws:
            guesses = rng.uniform(lows, highs, (guesses_each, len(lows)))
            optimum, se = np.array(list(key.expected.values())), np.array(list(key.se.values()))
            hits = guesses[stopped_early(guesses, replace(key, mistakes={"start_values": self.task.start}), settings)]
            lucky += list(np.linalg.norm((hits - optimum) / se, axis=1) / np.linalg.norm((start - optimum) / se))
        allowed = int(_LUCKY_GUESSES * guesses_each * len(draws))
        return math.floor(1000 * sorted(lucky)[allowed]) / 1000 if len(lucky) > allowed else MAX_REACH
