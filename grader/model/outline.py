"""A problem without its code. Stored at issue, so that grading needs no problem file."""

from dataclasses import dataclass, field

from grader.portable.records import Point


@dataclass(frozen=True)
class Outline:
    """`domains`, `truth`, `start` and `bounds` list an array element by element, as `p[0]` or `cov[0,1]`."""

    name: str
    columns: dict[str, str]
    domains: dict[str, str]  # real, positive or unit
    truth: dict[str, list[float]]
    start: Point
    known: Point
    n: int
    linear: str | None
    mistakes: list[str]
    shapes: dict[str, list[int]] = field(default_factory=dict)  # of the parameters that are arrays
    constraints: dict[str, str] = field(default_factory=dict)  # by array: simplex or covariance
    bounds: dict[str, list[float | None]] = field(default_factory=dict)  # of intervals; None is an open end
    any_predictors: bool = False
    basis: bool = False  # the predictors are made from the first column
    dependent: bool = False
    smooth: bool = True
