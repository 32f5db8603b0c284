"""The maximum-likelihood estimate, or the penalised or MAP estimate."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np

from grader.kinds.base import Kind
from grader.kinds.batch import Batch, Keys, labellings, moved, no_estimate, nudged
from grader.model.elements import array_shapes
from grader.model.problem import Problem
from grader.portable.compare import count_right
from grader.portable.keys import Key, Settings
from grader.portable.records import Data, Field, Point
from grader.solver.fits import Fit, solve


class Estimate(Kind):
    mistakes = (
        *("start_values", "true_values", "swapped", "unconstrained", "rounded"),
        *("no_intercept", "plain_mle", "penalty_scale"),
    )
    optimises = True
    has_se = True
    rule = "estimate"

    def check(self) -> None:
        if self.part.marking.method == "gradient":
            self.require_smooth("gradients do not lead to the estimate", "method")

    def fields(self, trials: Batch) -> list[Field]:
        return self.parameter_fields()

    def spread(self, trials: Batch) -> Point:
        return trials.median_se()

    def tolerances(self, of_spread: Point) -> tuple[Point, Point]:
        return of_spread, {}

    def keys(self, batch: Batch) -> Keys:
        problem, fits = batch.problem(), batch.fit()
        starts = [fit.estimate or self.part.start for fit in fits]
        wrong_fits = {
            name: solve(problem, batch.data, batch.known_to(problem), log_density, starts)
            for name, log_density in problem.wrong_models.items()
        }
        for name, other in _wrongly_penalised(problem, self.dataset.n).items():
            wrong_fits[name] = solve(other, batch.data, batch.known_to(problem), starts=starts)
        keys: Keys = []
        for row, (fit, sample) in enumerate(zip(fits, batch.samples, strict=True)):
            mistakes = {"start_values": self.part.start}
            if sample.truth:
                mistakes["true_values"] = sample.truth
            mistakes |= {name: wrong[row].estimate for name, wrong in wrong_fits.items() if wrong[row].estimate}
            keys.append(_key(problem, fit, sample.data, mistakes) if fit.estimate else no_estimate(fit))
        return keys

    def too_easy(self, key: Key, settings: Settings) -> str | None:
        plain = key.mistakes.get("plain_mle")
        if plain and count_right(plain, key.expected, settings) == len(plain):
            return "the plain MLE earns full points too. Lower 'n', or make the penalty or prior stronger"
        return None

    def solution_needs(self, key: Key, has_recipe: bool) -> list[str]:
        if not key.hessian:
            return ["estimator"]
        if has_recipe:
            return ["model"]
        return ["fit"] if array_shapes(self.dataset.domains) else ["model", "fit"]


def _wrongly_penalised(problem: Problem, n: int) -> dict[str, Problem]:
    if not problem.penalty:
        return {}
    wrong = {"plain_mle": replace(problem, penalty=())}
    if all(term.family == "l2" for term in problem.penalty):
        for form, factor in (("mean", n), ("no_half", 2)):
            terms = [replace(term, arguments=[factor * term.arguments[0]]) for term in problem.penalty]
            wrong[f"penalty_scale/{form}"] = replace(problem, penalty=terms)
    return wrong


def _key(problem: Problem, fit: Fit, data: Data, mistakes: dict[str, Point]) -> Key:
    relabel, stretch = problem.relabelled, {}
    pairs = zip([fit.estimate, *relabel(fit.estimate)], [nudged(fit), *relabel(nudged(fit))], strict=True)
    for index, pair in enumerate(pairs):
        at_fit, at_nudged = (slips(problem, point, data) for point in pair)
        for name in [name for name in at_fit if name in at_nudged]:
            form = f"{name}/{index}" if index else name
            mistakes[form] = at_fit[name]
            ratios = {p: shift / fit.se[p] for p, shift in moved(at_fit[name], at_nudged[name]).items()}
            stretch[form] = {p: float(f"{ratio:.3g}") for p, ratio in ratios.items() if ratio > 1.01}
    others = labellings(fit, problem)
    return Key(
        fit.estimate,
        alternatives=[point for point, _ in others],
        mistakes=mistakes,
        stretch={name: ratios for name, ratios in stretch.items() if ratios},
        se=fit.se,
        alternative_se=[se for _, se in others],
        hessian=fit.hessian,
        optima=fit.optima,
    )


@np.errstate(all="ignore")
def slips(problem: Problem, estimate: Point, data: Data) -> dict[str, Point]:
    """What each named mistake makes of an estimate."""
    domains = {name: domain for name, domain in problem.domains.items() if name in problem.parameters}  # no arrays
    changed = {f"swapped/{a},{b}": {a: estimate[b], b: estimate[a]} for a, b in combinations(list(domains)[:5], 2)}
    # Nobody fits a log or a logit where there is nothing to descend, or the range is another interval.
    domains = {
        name: domains[name]
        for name in domains
        if problem.parameters[name].domain == domains[name] and not problem.estimator
    }
    logits = {name: np.log(estimate[name] / (1 - estimate[name])) for name in domains if domains[name] == "unit"}
    if positive := [name for name in domains if domains[name] == "positive"]:
        changed["unconstrained"] = logits | {name: np.log(estimate[name]) for name in positive}
        changed["unconstrained/softplus"] = logits | {name: np.log(np.expm1(estimate[name])) for name in positive}
    elif logits:
        changed["unconstrained"] = logits
    changed |= problem.slips(estimate, data)
    return {
        name: estimate | {parameter: float(value) for parameter, value in point.items()}
        for name, point in changed.items()
        if all(map(math.isfinite, point.values()))
    }


KIND = Estimate
