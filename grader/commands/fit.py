"""`grader fit`: the reference solver on any table."""

import logging
import math
from pathlib import Path

from grader.config.sample import Choice, read_chosen_columns, read_sample
from grader.errors import GraderError, suggest
from grader.files import AnyPath
from grader.model.bank import Bank
from grader.model.problem import SUPPORTS
from grader.solver.fits import REFUSALS, Fit, solve

log = logging.getLogger(__name__)


def fit(
    problem: str,
    file: AnyPath,
    known: dict[str, float] | None = None,
    exam: AnyPath | None = None,
    column: Choice | None = None,
) -> Fit:
    """Raises GraderError, naming the reason, unless the estimate is certified.

    `exam` adds that exam's problems. `column` chooses columns, as in {"y": "survived", "X": ["age", "fare"]}.
    """
    bank, path = Bank(Path(exam) if exam else None), Path(file)
    model = bank.load(problem)
    for name, value in (known or {}).items():
        if name not in model.known:
            raise GraderError(f"--known: {problem} takes no known '{name}'. {suggest(name, model.known)}")
        if not math.isfinite(value) or (name == "sigma" and value <= 0):
            raise GraderError(f"--known: {name} cannot be {value}. Give a positive number.")
    supports = {name: SUPPORTS[support] for name, support in model.columns.items()}
    if column:
        data, left_out = read_chosen_columns(path, supports, column, bool(model.linear))
        if left_out:
            log.warning("%s: left out %d %s with a gap.", path, left_out, "row" if left_out == 1 else "rows")
    else:
        data = read_sample(path, supports, bool(model.linear))
    first = next(iter(data.values()))
    with bank.blaming(problem):
        (result,) = solve(model.with_predictors(first.size // len(first)), [data], model.known | (known or {}))
    if result.status != "converged":
        raise GraderError(
            f"{path}: no estimate ({result.status}): {REFUSALS[result.status]}. Check the data, or add more."
        )
    return result
