"""The choice among several models by AIC or BIC."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
import pydantic

from grader.config.schema import Section
from grader.errors import GraderError
from grader.kinds.base import RELATIVE_TOLERANCE, BadKey, Kind, round_up
from grader.kinds.batch import Batch, Keys, Unusable, no_estimate
from grader.model.elements import independent
from grader.model.problem import SUPPORTS
from grader.portable.keys import Key, Settings
from grader.portable.records import Array, Field, Point
from grader.portable.shapes import element_names, flatten


class Model(Section):
    problem: str
    fixed: dict[str, float | list[float] | list[list[float]]] = {}


class SelectSpec(Section):
    models: Annotated[list[str | Model], pydantic.Field(min_length=2, max_length=20)]
    by: Literal["aic", "bic"] = "aic"


class Select(Kind):
    Spec = SelectSpec
    spec: SelectSpec
    mistakes = ("no_penalty", "factor_of_two", "other_criterion", "sign_flipped", "chose_highest")
    needs_exact_density = True
    rule = "select"

    @property
    def models(self) -> list[Model]:
        return [Model(problem=model) if isinstance(model, str) else model for model in self.spec.models]

    def check(self) -> None:
        self.require_no_penalty("AIC and BIC do not hold")
        if any(self.models.count(model) > 1 for model in self.models):
            raise BadKey("models", "A model is listed twice. List each once.")

    def other_problems(self) -> list[str]:
        return [model.problem for model in self.models]

    def fields(self, trials: Batch) -> list[Field]:
        for model in self.models:
            problem, data = trials.sources.problem(model.problem), trials.data[0]
            if [name.lower() for name in problem.columns] != [name.lower() for name in data]:
                raise BadKey("models", f"{model.problem} is a model for {', '.join(problem.columns)}, not these data.")
            for (name, support), column in zip(problem.columns.items(), data.values(), strict=True):
                description, holds = SUPPORTS[support]
                if not holds(column).all():
                    raise BadKey("models", f"In {model.problem}, every {name} is {description}, unlike these data.")
            try:
                if len({trials.subset([row]).free_parameters(model.problem) for row in range(len(trials))}) > 1:
                    raise BadKey(
                        "models", f"The size of {model.problem} would differ from student to student. Leave it out."
                    )
                trials.subset([0]).fit(model.problem, flatten(model.fixed))
            except GraderError as error:
                raise BadKey("models", str(error)) from None
        return [Field("choice", "choice", options=len(self.models)), Field("scores", shape=[len(self.models)])]

    def wording(self, variant: dict[str, Any]) -> dict[str, Any]:
        return {"models": [model.model_dump() for model in self.models], "by": self.spec.by}

    def tolerances(self, of_spread: Point) -> tuple[Point, Point]:
        names = element_names("scores", [len(self.models)])
        # A score may be twice a sum of n terms in float32.
        floor = round_up(max(0.05, 4e-6 * self.dataset.n))
        return dict.fromkeys(names, floor), dict.fromkeys(names, RELATIVE_TOLERANCE)

    def keys(self, batch: Batch) -> Keys:
        return self._keys(batch, None)

    def follows(self, trials: Batch) -> bool:
        return Model(problem=self.dataset.problem or "") in self.models

    def follow(self, batch: Batch, estimates: Sequence[Point]) -> Keys:
        return self._keys(batch, batch.likelihood.at(estimates))

    def unlucky(self, key: Key, settings: Settings) -> str | None:
        allowed = settings.allowed("scores[0]", 0.0)
        first, second, *_ = sorted(value for name, value in key.expected.items() if name != "choice")
        if second - first <= 2 * allowed:
            return "the two best models tie within the tolerance. Change 'models', or narrow 'tolerance'"
        if 2 * np.ptp(key.working["logliks"]) <= 5 * allowed:
            return "the models fit so alike that a guess would pass. Change 'models' or 'truth'"
        return None

    def solution_needs(self, key: Key, has_recipe: bool) -> list[str]:
        return ["fit"]

    def _keys(self, batch: Batch, own_logliks: Array | None) -> Keys:
        fits = [batch.fit(model.problem, flatten(model.fixed)) for model in self.models]
        counts = [_estimated(batch, model) for model in self.models]
        keys: Keys = []
        for row, own_fits in enumerate(zip(*fits, strict=True)):
            failed = [(fit, model) for fit, model in zip(own_fits, self.models, strict=True) if not fit.estimate]
            if failed:
                keys.append(no_estimate(failed[0][0], f" of {failed[0][1].problem}"))
                continue
            logliks = np.array([fit.loglik for fit in own_fits])
            if own_logliks is not None:
                logliks[self.models.index(Model(problem=self.dataset.problem or ""))] = own_logliks[row]
            keys.append(self._key(logliks, np.array(counts)))
        return keys

    def _key(self, logliks: Array, counts: Array) -> Key | Unusable:
        if not np.isfinite(logliks).all():
            return Unusable("a log-likelihood is not finite. Change 'models'")
        penalties = {"aic": 2 * counts, "bic": math.log(self.dataset.n) * counts}
        penalty = penalties.pop(self.spec.by)
        scores = penalty - 2 * logliks
        slips = {
            "no_penalty": -2 * logliks,
            "other_criterion": penalties.popitem()[1] - 2 * logliks,
            "factor_of_two": scores / 2,
            "factor_of_two/likelihood": penalty - logliks,
            "factor_of_two/penalty": penalty / 2 - 2 * logliks,
            "sign_flipped": -scores,
            "sign_flipped/likelihood": penalty + 2 * logliks,
        }
        return Key(
            {"choice": int(scores.argmin()) + 1} | flatten({"scores": scores}),
            mistakes={name: flatten({"scores": wrong}) for name, wrong in slips.items()},
            working={"logliks": logliks.tolist(), "counts": counts.tolist(), "problems": self.other_problems()},
        )


def _estimated(batch: Batch, model: Model) -> int:
    problem = batch.problem(model.problem)
    return problem.dimension - len(independent(flatten(model.fixed), problem.domains, problem.constraints))


KIND = Select
