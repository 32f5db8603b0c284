"""`grader fit`: the reference solver on any table."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grader.config.sample import Choice, read_chosen_columns, read_sample
from grader.errors import GraderError, suggest
from grader.files import AnyPath
from grader.model.bank import Bank
from grader.model.problem import MAX_ELEMENTS, SUPPORTS, Values
from grader.portable.records import Point
from grader.portable.shapes import nest
from grader.solver.fits import REFUSALS, solve

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fitted:
    """A `Fit` with each array as nested lists under its parameter's name. The matrices list arrays row by row."""

    status: str
    estimate: Values
    se: Values
    loglik: float | None
    hessian: list[list[float]]
    cov: list[list[float]]
    optima: dict[str, list[float]]


class _Numbers(list[Any]):
    """A list that takes a number's format, such as `.6g`."""

    def __format__(self, spec: str) -> str:
        return f"[{', '.join(format(_Numbers(item) if isinstance(item, list) else item, spec) for item in self)}]"


def fit(
    problem: str,
    file: AnyPath,
    known: dict[str, float] | None = None,
    exam: AnyPath | None = None,
    column: Choice | None = None,
    predictors: int | None = None,
    l2: float | None = None,
) -> Fitted:
    """Raises GraderError, naming the reason, unless the estimate is certified.

    `exam` adds that exam's problems. `column` chooses columns, as in {"y": "survived", "X": ["age", "fare"]}.
    `predictors` is the number of terms in a regression on a basis, and `l2` a ridge penalty.
    """
    bank, path = Bank(Path(exam) if exam else None), Path(file)
    model = bank.load(problem)
    for name, value in (known or {}).items():
        if name not in model.known:
            raise GraderError(f"--known: {problem} takes no known '{name}'. {suggest(name, model.known)}")
        if not math.isfinite(value) or (name == "sigma" and value <= 0):
            raise GraderError(f"--known: {name} cannot be {value}. Give a positive number.")
    if predictors is not None and not (model.basis and 0 < predictors < MAX_ELEMENTS):
        cure = f"Give 1 to {MAX_ELEMENTS - 1}." if model.basis else "It counts the terms of a basis. Use --column."
        raise GraderError(f"--predictors: {problem} cannot take {predictors}. {cure}")
    regression = bool(model.linear and not model.basis)
    supports = {name: SUPPORTS[support] for name, support in model.columns.items()}
    if column:
        data, left_out = read_chosen_columns(path, supports, column, regression)
        if left_out:
            log.warning("%s: left out %d %s with a gap.", path, left_out, "row" if left_out == 1 else "rows")
    else:
        data = read_sample(path, supports, regression)
    with bank.blaming(problem):
        model = model.with_predictors(predictors) if predictors else model.sized_for(data)
        (result,) = solve(model.penalised(l2), [data], model.known | (known or {}))
    if result.status != "converged":
        raise GraderError(
            f"{path}: no estimate ({result.status}): {REFUSALS[result.status]}. Check the data, or add more."
        )
    for name, (low, high) in result.optima.items():
        log.warning("Every %s from %.10g to %.10g fits equally well.", name, low, high)
    estimate, se = _nested(result.estimate), _nested(result.se)
    return Fitted(result.status, estimate, se, result.loglik, result.hessian, result.cov, result.optima)


def _nested(point: Point) -> Values:
    return {name: _Numbers(value) if isinstance(value, list) else value for name, value in nest(point).items()}
