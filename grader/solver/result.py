"""What a fit gives."""

from dataclasses import dataclass, field

from grader.portable.records import Point

REFUSALS = {
    "separation": "the predictors separate the outcomes, so the likelihood rises without end as coefficients grow",
    "boundary": "the likelihood keeps rising towards the edge of a parameter's range, as when all values are equal",
    "not_unique": "the data cannot tell the parameters apart, as when a predictor is constant or repeats others",
    "not_converged": "no maximum could be certified",
    "not_maximum": "the problem's estimator does not give the highest likelihood",
}


@dataclass(frozen=True)
class Fit:
    """Points are flat, with names such as `p[0]`. In `se` and both matrices, a fixed element has zeros."""

    status: str  # "converged", or one of REFUSALS
    estimate: Point = field(default_factory=dict)
    # Where the optimum is not smooth, how far each element can move before the log-likelihood has fallen by a half.
    se: Point = field(default_factory=dict)
    loglik: float | None = None  # without any penalty
    # Of the loss, and empty where the optimum is not smooth. Singular with a simplex or a covariance.
    hessian: list[list[float]] = field(default_factory=list)
    cov: list[list[float]] = field(default_factory=list)
    optima: dict[str, list[float]] = field(default_factory=dict)  # [low, high], where all between fit equally well
