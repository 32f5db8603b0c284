"""The parameters after a few steps of gradient descent or Newton's method on the mean negative log-likelihood."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
import pydantic

from grader.config.schema import Positive, Section
from grader.kinds.base import RELATIVE_TOLERANCE, BadKey, Kind, bounds_of
from grader.kinds.batch import Batch, Keys, Unusable
from grader.portable.keys import Key
from grader.portable.records import Array, Field, Point

Paths = tuple[list[Array], Array, dict[str, Array]]  # the steps shown, their end in float32, and where slips end

# A relative tolerance alone would ask more than float32 has of a value that lands near zero.
_FLOOR = 1e-6
_STEPS_SHOWN = 3  # in the solution, before the last
_MAX_NEWTON_STEPS = 20


class StepsSpec(Section):
    steps: Annotated[int, pydantic.Field(ge=1, le=10_000)]
    rate: Positive | None = None
    optimiser: Literal["descent", "newton"] = "descent"


class Steps(Kind):
    Spec = StepsSpec
    spec: StepsSpec
    mistakes = ("start_values", "off_by_one", "sum_for_mean", "ascent", "no_hessian", "diagonal_hessian")
    needs_exact_density = True

    def check(self) -> None:
        self.require_smooth("there is no gradient to follow")
        self.require_no_constraints("steps in each element on its own do not apply")
        if self.spec.optimiser == "descent" and self.spec.rate is None:
            raise BadKey("rate", 'This key is required with ask = "steps". Add it.')
        if self.spec.optimiser == "newton" and self.spec.steps > _MAX_NEWTON_STEPS:
            raise BadKey("steps", f"Newton's method has long since arrived. Ask for {_MAX_NEWTON_STEPS} at most.")

    def fields(self, trials: Batch) -> list[Field]:
        return self.parameter_fields()

    def wording(self, variant: dict[str, Any]) -> dict[str, Any]:
        return self.spec.model_dump() | {"rate": self.spec.rate or 1.0}

    def tolerances(self, of_spread: Point) -> tuple[Point, Point]:
        return dict.fromkeys(self.dataset.domains, _FLOOR), dict.fromkeys(self.dataset.domains, RELATIVE_TOLERANCE)

    def keys(self, batch: Batch) -> Keys:
        with np.errstate(all="ignore"):
            paths = self._newton(batch) if self.spec.optimiser == "newton" else self._descent(batch)
        return [self._key(row, *paths) for row in range(len(batch))]

    def _numbers_shown(self) -> list[int]:
        return sorted({*range(1, min(self.spec.steps, _STEPS_SHOWN) + 1), self.spec.steps})

    def _descent(self, batch: Batch) -> Paths:
        start, rate, steps = self.part.start, self.spec.rate or 1.0, self.spec.steps
        slips = {
            "off_by_one/fewer": batch.descend(start, rate, steps - 1, "float64"),
            "off_by_one/more": batch.descend(start, rate, steps + 1, "float64"),
            "sum_for_mean": batch.descend(start, rate * self.dataset.n, steps, "float64"),
            "ascent": batch.descend(start, -rate, steps, "float64"),
        }
        shown = [batch.descend(start, rate, number, "float64") for number in self._numbers_shown()]
        return shown, batch.descend(start, rate, steps, "float32"), slips

    def _newton(self, batch: Batch) -> Paths:
        start, rate, steps = batch.likelihood.theta(self.part.start), self.spec.rate or 1.0, self.spec.steps

        def path(direction: Callable[[Array, Array], Array], count: int = steps, dtype: str = "float64") -> list[Array]:
            points = [start]
            for _ in range(count):
                gradient, hessian = batch.likelihood.penalised_derivatives(points[-1])
                of_mean_loss = [np.nan_to_num(-part / self.dataset.n).astype(dtype) for part in (gradient, hessian)]
                step = np.where(np.isfinite(gradient), direction(*of_mean_loss), np.nan)
                points.append((points[-1] - rate * step).astype(dtype).astype(float))
            return points

        def newton(gradient: Array, hessian: Array) -> Array:
            return (np.linalg.pinv(np.nan_to_num(hessian), 1e-14) @ gradient[:, :, None])[:, :, 0]

        exact = path(newton, steps + 1)
        slips = {
            "off_by_one/fewer": exact[steps - 1],
            "off_by_one/more": exact[steps + 1],
            "ascent": path(lambda gradient, hessian: -newton(gradient, hessian))[-1],
            "no_hessian": path(lambda gradient, hessian: gradient)[-1],
            "diagonal_hessian": path(lambda gradient, hessian: gradient / np.diagonal(hessian, 0, 1, 2))[-1],
        }
        return [exact[number] for number in self._numbers_shown()], path(newton, dtype="float32")[-1], slips

    def _key(self, row: int, shown: list[Array], single: Array, slips: dict[str, Array]) -> Key | Unusable:
        def point(theta: Array) -> Point:
            return dict(zip(self.dataset.domains, theta[row].tolist(), strict=True))

        low, high = np.array([bounds_of(self.dataset, name) for name in self.dataset.domains]).T
        if not np.all((low < shown[-1][row]) & (shown[-1][row] < high)):
            return Unusable("the steps leave the parameters' range. Lower 'rate' or change 'start'")
        if not np.allclose(single[row], shown[-1][row], rtol=RELATIVE_TOLERANCE / 4, atol=_FLOOR / 4):
            return Unusable("the steps end elsewhere in float32. Lower 'rate' or 'steps'")
        expected = point(shown[-1])
        mistakes = {"start_values": self.part.start}
        mistakes |= {name: point(ends) for name, ends in slips.items() if np.isfinite(ends[row]).all()}
        stretch = {
            name: {field: max(1.0, abs(slip[field]) / (abs(expected[field]) + _FLOOR)) for field in slip}
            for name, slip in mistakes.items()
        }
        path = [[number, point(theta)] for number, theta in zip(self._numbers_shown(), shown, strict=True)]
        return Key(expected, mistakes=mistakes, stretch=stretch, working={"path": [[0, self.part.start], *path]})


KIND = Steps
