"""Calls an instructor's key function on one student's sample."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from grader.errors import suggest
from grader.kinds.batch import Batch, Unusable, no_estimate
from grader.kinds.information import covariance
from grader.kinds.sources import as_written, describe
from grader.model.bank import fault_in
from grader.model.elements import free_directions
from grader.portable.records import Array, Data, Point
from grader.portable.shapes import flatten, nest
from grader.solver.fits import Fit

ARGUMENTS = ("data", "estimate", "known", "fit")


class _NoEstimate(Exception):
    """The solver refused. That is the sample's doing, and no fault in the function."""


@dataclass(frozen=True)
class Fitted:
    """What `fit` gives a key function. Matrices are in the order of the parameters."""

    estimate: dict[str, Any]
    se: dict[str, Any]
    cov: Array
    loglik: float
    _derivatives: Callable[[], tuple[Array, Array]]

    @cached_property
    def score(self) -> Array:
        return self._derivatives()[0]

    @cached_property
    def information(self) -> Array:
        return -self._derivatives()[1]

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)


class KeyFunction:
    def __init__(self, batch: Batch, reference: str, given: Collection[str] = ()) -> None:
        """`given` are arguments that the caller supplies itself."""
        self.batch, self.function = batch, batch.sources.function(reference)
        self.written = as_written(self.function)
        self.wants: list[str] = []
        self.problems_fitted: set[str] = set()
        self._took_estimate_from_fit = False
        self._first_asked_by: dict[str, int] = {}
        for name, parameter in inspect.signature(self.function).parameters.items():
            if name in given:
                continue
            if name in ARGUMENTS:
                self.wants.append(name)
            elif parameter.default is parameter.empty:
                cure = suggest(name, [*given, *ARGUMENTS])
                raise fault_in(self.written, f"asks for '{name}', which no key function is given. {cure}")
        if not batch.dataset.problem and (needing := {"data", "estimate", "fit"}.intersection(self.wants)):
            raise fault_in(self.written, f"asks for '{min(needing)}', so its question needs a 'problem'.")

    @property
    def uses_estimate(self) -> bool:
        """As an argument, or from a plain `fit()`, which shows only once the function has been called."""
        return "estimate" in self.wants or self._took_estimate_from_fit

    def __call__(self, row: int, estimate: Point | None = None, /, **given: Any) -> Any:
        """Its result, or Unusable. `estimate` takes the place of the reference estimate."""
        batch, given_estimate = self.batch, estimate
        if "estimate" in self.wants and not estimate:
            if not (fit := batch.fit()[row]).estimate:
                return no_estimate(fit)
            estimate = fit.estimate
        makers: dict[str, Callable[[], Any]] = {
            "data": lambda: {name: column.copy() for name, column in batch.data[row].items()},
            "estimate": lambda: _as_arrays(estimate or {}),
            "known": lambda: dict(batch.known[row]),
            "fit": lambda: (
                lambda problem=None, fixed=None, data=None: self._fit(row, problem, fixed, data, given_estimate)
            ),
        }
        try:
            with np.errstate(all="ignore"):
                return self.function(**given, **{name: makers[name]() for name in self.wants})
        except _NoEstimate as refusal:
            return refusal.args[0]
        except (Exception, SystemExit) as error:
            return Unusable(describe(error, self.written.__code__.co_filename), is_fault=True)

    def fault(self, message: str) -> Unusable:
        return Unusable(str(fault_in(self.written, message)), is_fault=True)

    def _fit(
        self, row: int, problem: str | None, fixed: dict[str, Any] | None, data: Data | None, estimate: Point | None
    ) -> Fitted:
        held, own = flatten(fixed or {}), self.batch.subset([row])
        name = problem or self.batch.dataset.problem or ""
        self.problems_fitted.add(name)
        datasets = None if data is None else [_columns(data)]
        # Once two students have asked for the same fit, the rest will too, and together they cost little more.
        if not datasets and self._first_asked_by.setdefault(repr((name, held)), row) != row:
            fit = self.batch.fit(name, held)[row]
        else:
            (fit,) = own.fit(name, held, datasets)
        if not fit.estimate:
            raise _NoEstimate(no_estimate(fit, f" of {name}"))
        if name == self.batch.dataset.problem and not held and not datasets:
            self._took_estimate_from_fit = True
            if estimate and estimate != fit.estimate:
                fit = _moved_to(estimate, fit, own)
        return _fitted(fit, lambda: own.derivatives(name, datasets, fit.estimate))


def _moved_to(estimate: Point, fit: Fit, own: Batch) -> Fit:
    """The fit as a student with this estimate would report it. Where that gives no errors, the reference's stay."""
    moved, dataset = replace(fit, estimate=estimate, loglik=float(own.likelihood.at([estimate])[0])), own.dataset
    if not fit.cov:
        return moved
    free = free_directions(dataset.domains, dataset.constraints)
    cov = covariance(-free.T @ own.derivatives(dataset.problem or "", None, estimate)[1] @ free, dataset)
    if cov is None:
        return moved
    return replace(moved, cov=cov.tolist(), se=dict(zip(fit.se, np.sqrt(np.diag(cov)).tolist(), strict=True)))


def _columns(data: Any) -> Data:
    if not hasattr(data, "items"):
        raise TypeError('fit takes its data as columns by name, as in fit(data={"x": x})')
    return {column: np.asarray(values, float) for column, values in data.items()}


def _fitted(fit: Fit, derivatives: Callable[[], tuple[Array, Array]]) -> Fitted:
    assert fit.loglik is not None
    return Fitted(_as_arrays(fit.estimate), _as_arrays(fit.se), np.array(fit.cov), fit.loglik, derivatives)


def _as_arrays(point: Point) -> dict[str, Any]:
    """NumPy's numbers give NaN where Python's raise or turn complex."""
    return {name: np.array(value, float)[()] for name, value in nest(point).items()}
