"""A likelihood-ratio, Wald or score test of given values for some parameters."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
import pydantic

from grader.config.schema import Level, Section, Values
from grader.kinds.base import RELATIVE_TOLERANCE, BadKey, Kind, bounds_of, round_up
from grader.kinds.batch import Batch, Keys, Unusable, no_estimate
from grader.kinds.information import covariance, informations
from grader.model.elements import grouped, independent
from grader.portable.chi_squared import quantile, upper_tail
from grader.portable.keys import Key, Settings
from grader.portable.records import Array, Field, Point
from grader.portable.shapes import base_name

_P_FLOOR = 1e-4
_TRIALS = 50
_EASY_GUESS = 5  # tolerances. Under the null, a statistic this near to zero is common enough to guess.


class TestSpec(Section):
    null: Annotated[Values, pydantic.Field(min_length=1)]
    level: Level = 0.95
    test: Literal["lr", "wald", "score"] = "lr"


class Test(Kind):
    Spec = TestSpec
    spec: TestSpec
    mistakes = (
        *("factor_of_two", "sign_flipped", "mean_for_sum", "root_of_stat"),
        *("wrong_df", "wrong_tail", "halved_p", "wrong_decision"),
    )
    own_tolerance = ("p",)  # one that suits the statistic would accept any p
    point_keys = ("null",)
    needs_exact_density = True
    rule = "test"

    @cached_property
    def tested(self) -> list[str]:
        """One element for each degree of freedom."""
        return independent(self.spec.null, self.dataset.domains, self.dataset.constraints)

    def check(self) -> None:
        self.require_smooth("the statistic need not be chi-squared")
        self.require_no_penalty("The statistic is not chi-squared")
        if self.spec.test == "score":
            self.require_no_constraints("there is no score in the parameters as they are named", "test")
        for name, value in self.spec.null.items():
            if name in self.dataset.domains and value in bounds_of(self.dataset, name):
                raise BadKey(
                    f"null.{base_name(name)}",
                    f"{value:g} is on the boundary of {name}'s range, where the statistic is not chi-squared. "
                    "Test a value inside the range.",
                )
        self.check_point("null", self.spec.null, complete=False)
        self._check_single_elements()
        if self.spec.level < 0.5:
            raise BadKey("level", f"This is the confidence level. For that test, write {1 - self.spec.level:g}.")

    def _check_single_elements(self) -> None:
        null = grouped(self.spec.null, self.dataset.domains)
        for name, constraint in self.dataset.constraints.items():
            held = {element: value for element, value in null.items() if base_name(element) == name != element}
            if constraint == "simplex" and sum(held.values()) >= 1:
                raise BadKey(
                    "null", f"These values leave nothing for the rest of {name}. Make them sum to less than 1."
                )
            if constraint == "covariance" and held and self.spec.test == "lr":
                raise BadKey(
                    "null", f'This test can hold {name} only as a whole. Give it in full, or set test = "wald".'
                )
            if constraint == "covariance" and not held.keys() <= set(self.tested):
                raise BadKey(
                    "null", f"{name} is symmetric. Give each of its elements on one side of the diagonal only."
                )

    def fields(self, trials: Batch) -> list[Field]:
        return [Field("stat"), Field("p"), Field("reject", "boolean")]

    def wording(self, variant: dict[str, Any]) -> dict[str, Any]:
        null = grouped(self.spec.null, self.dataset.domains)
        tested = {name: self.spec.null[name] for name in self.tested}
        return self.spec.model_dump() | {"size": 1 - self.spec.level, "null": null, "tested": tested}

    def spread(self, trials: Batch) -> Point:
        """By the delta method. Only Wald's statistic moves in step with the estimate."""
        if self.spec.test != "wald":
            return {}
        batch = trials.subset([row for row, fit in enumerate(trials.fit()) if fit.estimate][:_TRIALS])
        fits, here, slopes = batch.fit(), _stats(self.keys(batch)), []
        for name in self.dataset.domains:
            steps = np.array([fit.se[name] / 1000 for fit in fits])
            points = [fit.estimate | {name: fit.estimate[name] + step} for fit, step in zip(fits, steps, strict=True)]
            slopes.append((_stats(self.follow(batch, points)) - here) / steps)
        variances = np.einsum("is,sij,js->s", slopes, [fit.cov for fit in fits], slopes)
        return {"stat": math.sqrt(np.nanmedian(variances))}

    def tolerances(self, of_spread: Point) -> tuple[Point, Point]:
        # The statistic may be the difference of two sums of n terms in float32.
        floor = round_up(max(0.01, 2e-6 * self.dataset.n))
        atol = {"stat": max(floor, of_spread.get("stat", 0.0)), "p": _P_FLOOR}
        return atol, dict.fromkeys(atol, RELATIVE_TOLERANCE)

    def keys(self, batch: Batch) -> Keys:
        fits = batch.fit()
        keys = self.follow(batch, batch.estimates(fits))
        return [key if fit.estimate else no_estimate(fit) for key, fit in zip(keys, fits, strict=True)]

    def follows(self, trials: Batch) -> bool:
        return self.spec.test != "score"

    def follow(self, batch: Batch, estimates: Sequence[Point]) -> Keys:
        if self.spec.test == "wald":
            return self._wald(batch, estimates)
        under_null = batch.fit(fixed=self.spec.null)
        keys = self._ratio(batch, estimates) if self.spec.test == "lr" else self._score(batch)
        return [
            key if fit.estimate else no_estimate(fit, " under the null")
            for key, fit in zip(keys, under_null, strict=True)
        ]

    def unlucky(self, key: Key, settings: Settings) -> str | None:
        stat = key.expected["stat"]
        allowed = settings.allowed("stat", stat)
        if abs(stat - key.working["critical"]) <= allowed:
            return "the statistic lies within the tolerance of the critical value. Narrow 'tolerance'"
        if stat < _EASY_GUESS * allowed:
            return "the statistic is so near to 0 that a guess would pass. Change 'null', or narrow 'tolerance'"
        return None

    def solution_needs(self, key: Key, has_recipe: bool) -> list[str]:
        return ["fit"]

    def _ratio(self, batch: Batch, estimates: Sequence[Point]) -> Keys:
        keys: Keys = []
        for loglik, null in zip(batch.likelihood.at(estimates).tolist(), batch.fit(fixed=self.spec.null), strict=True):
            stat = 2 * (loglik - (null.loglik or 0.0))
            slips = {"factor_of_two": stat / 2, "sign_flipped": -stat}
            keys.append(self._key(batch, [stat], slips, loglik=loglik, null_loglik=null.loglik, null_fit=null.estimate))
        return keys

    def _wald(self, batch: Batch, estimates: Sequence[Point]) -> Keys:
        tested = [list(self.dataset.domains).index(name) for name in self.tested]
        at_reference = [fit.estimate == estimate for fit, estimate in zip(batch.fit(), estimates, strict=True)]
        candidates: list[Array] = [] if all(at_reference) else informations(batch, estimates)[1]
        keys: Keys = []
        for row, (estimate, fit) in enumerate(zip(estimates, batch.fit(), strict=True)):
            own = [] if at_reference[row] else [covariance(each[row], self.dataset) for each in candidates]
            blocks = [np.array(cov)[np.ix_(tested, tested)] for cov in [*own, fit.cov or None] if cov is not None]
            gap = np.array([estimate[name] - self.spec.null[name] for name in self.tested])
            stats = [float(gap @ np.linalg.pinv(block) @ gap) for block in blocks]
            keys.append(self._key(batch, stats, _roots(stats), estimate=estimate, se=fit.se))
        return keys

    def _score(self, batch: Batch) -> Keys:
        points = batch.estimates(batch.fit(fixed=self.spec.null))
        scores, candidates = informations(batch, points)
        keys: Keys = []
        for row, score in enumerate(scores):
            covariances = [covariance(information[row], self.dataset) for information in candidates]
            if covariances[0] is None:
                keys.append(Unusable("the information at the null is not positive. Move 'null' nearer to 'truth'"))
                continue
            stats = [float(score @ cov @ score) for cov in covariances if cov is not None]
            named = dict(zip(self.dataset.domains, score.tolist(), strict=True))
            keys.append(self._key(batch, stats, _roots(stats), null_fit=points[row], score=named))
        return keys

    def _key(self, batch: Batch, stats: list[float], slips: dict[str, float], **working: Any) -> Key | Unusable:
        """The first of `stats` is the reference, and the others are as right."""
        if not stats or not math.isfinite(stats[0]):
            return Unusable("the statistic is not finite. Change 'null'")
        df, level = len(self.tested), self.spec.level
        critical = quantile(level, df)
        answers = [{"stat": stat, "p": upper_tail(stat, df), "reject": stat > critical} for stat in stats]
        # Every small statistic is near to this slip's value, so only a large one is evidence of it.
        if abs(stats[0]) > self.dataset.n / 10:
            slips = slips | {"mean_for_sum": stats[0] / self.dataset.n}
        working |= {"df": df, "level": level, "critical": critical, "parameters": batch.free_parameters()}
        return Key(answers[0], answers[1:], {name: {"stat": stat} for name, stat in slips.items()}, working=working)


def _stats(keys: Keys) -> Array:
    return np.array([key.expected["stat"] if isinstance(key, Key) else np.nan for key in keys])


def _roots(stats: list[float]) -> dict[str, float]:
    root = math.sqrt(max(stats[0], 0)) if stats else 0.0
    return {"root_of_stat": root, "root_of_stat/negative": -root}


KIND = Test
