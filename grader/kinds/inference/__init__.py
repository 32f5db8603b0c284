"""Standard errors from the observed information, with Wald or profile-likelihood intervals."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import Any, Literal

import numpy as np

from grader.config.schema import Level, Section
from grader.kinds.base import RELATIVE_TOLERANCE, BadKey, Kind
from grader.kinds.batch import Batch, Keys, Unusable, labellings, no_estimate
from grader.kinds.estimate import slips
from grader.kinds.inference.profile import Ends, profile_ends
from grader.kinds.information import covariance, informations
from grader.model.elements import array_shapes
from grader.portable.compare import DEFAULT_CREDIT
from grader.portable.follow import suffixed
from grader.portable.keys import Key
from grader.portable.records import Field, Point
from grader.solver.fits import Fit


class InferenceSpec(Section):
    level: Level = 0.95
    interval: Literal["wald", "profile"] = "wald"


class Inference(Kind):
    Spec = InferenceSpec
    spec: InferenceSpec
    mistakes = ("variance_for_se", "mean_information", "one_sided", "wrong_level", "wald_for_profile", "factor_of_two")
    optimises = True
    has_se = True
    needs_exact_density = True

    @property
    def z(self) -> float:
        return _quantile(self.spec.level)

    def check(self) -> None:
        self.require_smooth("the information gives no standard error")
        self.require_no_penalty("These standard errors and intervals do not hold")
        if self.spec.interval == "profile" and "covariance" in self.dataset.constraints.values():
            raise BadKey("interval", 'One element of a covariance cannot be held on its own. Use "wald".')

    def fields(self, trials: Batch) -> list[Field]:
        return [
            Field(f"{field.name}_{end}", domain="positive" if end == "se" else "real", shape=field.shape)
            for field in self.parameter_fields()
            for end in ("se", "low", "high")
        ]

    def spread(self, trials: Batch) -> Point:
        return trials.median_se()

    def tolerances(self, of_spread: Point) -> tuple[Point, Point]:
        """An interval's ends can be no more exact than the estimate at its centre."""
        ends = {suffixed(name, end): allowed for name, allowed in of_spread.items() for end in ("low", "high")}
        return ends, {suffixed(name, "se"): RELATIVE_TOLERANCE for name in self.dataset.domains}

    def keys(self, batch: Batch) -> Keys:
        keys = [
            self._wald_key(batch, row, fit) if fit.estimate else no_estimate(fit) for row, fit in enumerate(batch.fit())
        ]
        if self.spec.interval == "wald":
            return keys
        peaks = np.array([fit.loglik or 0.0 for fit in batch.fit()])
        right, doubled = (profile_ends(batch, peaks - drop) for drop in (self.z**2 / 2, self.z**2))
        return [
            self._profile_key(batch, key, right[row], doubled[row], batch.fit()[row]) if isinstance(key, Key) else key
            for row, key in enumerate(keys)
        ]

    def follows(self, trials: Batch) -> bool:
        return True

    def follow(self, batch: Batch, estimates: Sequence[Point]) -> Keys:
        _, candidates = informations(batch, estimates)
        profiled: list[Ends | None] = [None] * len(batch)
        if self.spec.interval == "profile":
            profiled = profile_ends(batch, batch.likelihood.at(estimates) - self.z**2 / 2)
        keys: Keys = []
        for row, (estimate, fit) in enumerate(zip(estimates, batch.fit(), strict=True)):
            covariances = [covariance(information[row], self.dataset) for information in candidates]
            errors = [
                dict(zip(estimate, np.sqrt(np.diag(c)).tolist(), strict=True)) for c in covariances if c is not None
            ]
            # The errors may also come straight from the data.
            errors.append(fit.se)
            if self.spec.interval == "wald":
                points = [_wald(estimate, se, self.z) for se in errors]
            else:
                points = [_answer(se, ends) for se in errors if (ends := profiled[row])]
            keys.append(Key(points[0], points[1:]) if points else Unusable("no interval follows from this estimate"))
        return keys

    def solution_needs(self, key: Key, has_recipe: bool) -> list[str]:
        if array_shapes(self.dataset.domains):
            return ["fit"]
        return ["model"] if has_recipe and self.spec.interval == "wald" else ["model", "fit"]

    def _wald_key(self, batch: Batch, row: int, fit: Fit) -> Key:
        z, root_n, problem = self.z, math.sqrt(self.dataset.n), batch.problem()
        mistakes = {
            "variance_for_se": _wald(fit.estimate, {name: se**2 for name, se in fit.se.items()}, z),
            "mean_information": _wald(fit.estimate, {name: se * root_n for name, se in fit.se.items()}, z),
            "one_sided": _wald(fit.estimate, fit.se, NormalDist().inv_cdf(self.spec.level)),
        }
        if self.spec.level != 0.95:
            mistakes["wrong_level"] = _wald(fit.estimate, fit.se, _quantile(0.95))
        others = labellings(fit, problem)
        # Intervals may be centred on any estimate that would earn full points.
        estimates = {"": fit.estimate} | {f"/{index}": point for index, (point, _) in enumerate(others)}
        for name, point in slips(problem, fit.estimate, batch.data[row]).items():
            if DEFAULT_CREDIT.get(name.partition("/")[0]) == 1:
                estimates[name] = point
        return Key(
            _wald(fit.estimate, fit.se, z),
            [_wald(point, se, z) for point, se in others],
            mistakes,
            {"mean_information": dict.fromkeys(mistakes["mean_information"], root_n)},
            working={"estimates": estimates, "estimate": fit.estimate, "se": fit.se, "z": z},
        )

    def _profile_key(
        self, batch: Batch, wald: Key, ends: Ends | None, doubled: Ends | None, fit: Fit
    ) -> Key | Unusable:
        if not ends:
            return Unusable("the profile likelihood does not fall far enough on both sides. Raise 'n'")
        mistakes = {"wald_for_profile": wald.expected}
        if doubled:
            mistakes["factor_of_two"] = _answer(fit.se, doubled)
        problem = batch.problem()
        lows, highs = (problem.relabelled({name: pair[side] for name, pair in ends.items()}) for side in (0, 1))
        alternatives = [
            _answer(se, {p: (min(low[p], high[p]), max(low[p], high[p])) for p in se})
            for (_, se), low, high in zip(labellings(fit, problem), lows, highs, strict=True)
        ]
        working: dict[str, Any] = wald.working | {"estimates": {}, "loglik": fit.loglik}
        return replace(
            wald, expected=_answer(fit.se, ends), alternatives=alternatives, mistakes=mistakes, working=working
        )


def _quantile(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def _wald(estimate: Point, se: Point, z: float) -> Point:
    return _answer(se, {name: (centre - z * se[name], centre + z * se[name]) for name, centre in estimate.items()})


def _answer(se: Point, ends: Ends) -> Point:
    return {
        suffixed(name, suffix): value
        for name, (low, high) in ends.items()
        for suffix, value in (("se", se[name]), ("low", low), ("high", high))
    }


KIND = Inference
