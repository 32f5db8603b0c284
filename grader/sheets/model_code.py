"""A question's model as notebook code: what the solutions of its parts call."""

import inspect
import math
import re
from collections.abc import Collection
from functools import cache
from typing import Any

from grader.kinds.batch import Batch
from grader.model.penalty import expression
from grader.model.problem import Problem
from grader.model.source import definitions
from grader.portable.records import Point
from grader.portable.shapes import nest
from grader.solver.fits import default_start
from grader.wording import Wording

_IMPORTS = ("import numpy as np", "import tensorflow as tf")


class ModelCode:
    def __init__(self, wording: Wording) -> None:
        self.wording, self._definitions = wording, cache(definitions)

    def render(self, batch: Batch, others: list[str], needs: Collection[str], context: dict[str, Any]) -> str:
        """`batch` holds one student's sample, and `others` are the other problems that its parts fit."""
        own = batch.problem()
        problems = {own.name: own} | {name: batch.problem(name) for name in others if "fit" in needs}
        statements, models = list(_IMPORTS), {}
        for name, problem in problems.items():
            suffix = "" if name == own.name else "_" + re.sub(r"\W", "_", name)
            roles = ["log_density", "basis"] if {"model", "fit"} & set(needs) else []
            roles += ["estimator"] if {"estimator", "fit"} & set(needs) else []
            for role in roles:
                if function := getattr(problem, role):
                    statements += self._definitions(function, role + suffix)
            start = default_start(problem) if suffix else context["start"]
            models[name] = _model(problem, suffix, start, batch.known_to(problem)[0])
        statements = sorted(dict.fromkeys(statements), key=lambda text: not text.startswith(("import ", "from ")))
        variables = {
            "needs": needs,
            "models": models,
            "definitions": "\n".join(statements),
            # An elementwise density finds a regression's coefficients only in `eta`.
            "in_density": [name for name in own.parameters if not (own.elementwise and name in own.coefficients)],
            "has_basis": bool(own.basis),
            "linear": own.linear,
            "predictors": own.predictors,
            "is_matrix": bool(own.basis) or next(iter(batch.data[0].values())).ndim > 1,
            "penalty_source": expression(own.penalty),
        }
        return self.wording.render("code/model.py.j2", **(context | variables))


def takes_known(problem: Problem | None) -> bool:
    return bool(problem and problem.estimator and "known" in inspect.signature(problem.estimator).parameters)


def _model(problem: Problem, suffix: str, start: Point, known: Point) -> list[str]:
    """Its entry for the notebook's `solver`, as keyword arguments."""
    bounds = {name: parameter.bounds for name, parameter in problem.parameters.items()}
    limited = {name: ends for name, ends in bounds.items() if any(map(math.isfinite, ends))}
    plain = {
        "start": nest(start),
        "known": known,
        "linear": problem.linear,
        "simplexes": [name for name, constraint in problem.constraints.items() if constraint == "simplex"],
        "covariances": [name for name, constraint in problem.constraints.items() if constraint == "covariance"],
    }
    entries = [f"log_density=log_density{suffix}", *(f"{key}={value!r}" for key, value in plain.items() if value)]
    if limited:
        entries.append("bounds=" + re.sub(r"inf(?=[,)])", "np.inf", repr(limited)))
    if problem.basis:
        entries.append(f"basis=lambda column: basis{suffix}(column, {problem.predictors})")
    if takes_known(problem):
        entries.append(f"estimator=lambda data: estimator{suffix}(data, known={known})")
    elif problem.estimator:
        entries.append(f"estimator=estimator{suffix}")
    if problem.penalty:
        entries.append("penalty=penalty_at")
    return entries
