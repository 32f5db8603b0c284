"""What a kind of question provides. The defaults suit a kind that asks for a few numbers."""

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, Decimal
from typing import Any, ClassVar

import numpy as np

from grader.config.schema import Section
from grader.errors import suggest
from grader.kinds.batch import Batch, Keys
from grader.model.elements import array_shapes, grouped
from grader.portable.capture import BOUNDS
from grader.portable.compare import GIVEN_AWAY
from grader.portable.draws import is_covariance
from grader.portable.keys import Key, Rule, Settings
from grader.portable.records import Field, Point
from grader.portable.shapes import base_name, nest
from grader.records.issue import Dataset, Part

RELATIVE_TOLERANCE = 1e-3
# Among more numbers than this, some true value nearly always lies within its tolerance, so a share of them may.
_FEW, _LUCKY_SHARE = 12, 0.2
_ROUNDED_SUM = 0.02  # how far from 1 a student's rounded probabilities may add up


class BadKey(Exception):
    """A key of exam.toml will not do. The arguments are the key, and the message with its cure."""


class Kind:
    Spec: ClassVar[type[Section]] = Section  # its keys in exam.toml
    mistakes: ClassVar[tuple[str, ...]] = ()
    needs_problem: ClassVar[bool] = True
    needs_prompt: ClassVar[bool] = False  # the prompt is all that it asks, and its template shows it
    optimises: ClassVar[bool] = False  # the student must find the estimate, so the sheet may suggest a recipe
    key_varies: ClassVar[bool] = True  # with the sample
    has_se: ClassVar[bool] = False  # its tolerance can be given in standard errors
    own_tolerance: ClassVar[tuple[str, ...]] = ()  # numbers that the instructor's `tolerance` leaves alone
    point_keys: ClassVar[tuple[str, ...]] = ()  # those of its keys that give values to parameters
    needs_exact_density: ClassVar[bool] = False  # its key depends on the density's scale or constants
    rule: Rule = "numbers"

    def __init__(self, part: Part, dataset: Dataset) -> None:
        self.part, self.dataset = part, dataset
        self.spec: Any = self.Spec.model_validate(part.spec)

    def check(self) -> None:
        """Raise BadKey if the keys do not fit each other, or the problem."""

    def changes(self, issued: "Kind") -> list[str]:
        """The keys whose change means that an answer to the issued sheet no longer answers this part."""
        return [key for key in self.Spec.model_fields if getattr(self.spec, key) != getattr(issued.spec, key)]

    def corrected_by(self, latest: "Kind") -> dict[str, Any] | None:
        """This earlier revision's keys, with the right answer that `latest` has. None if it offers no such answer."""
        return self.part.spec

    def key_inputs(self) -> dict[str, Any]:
        """The part of its spec that keys are made from."""
        return self.spec.model_dump()

    def files(self) -> list[str]:
        """The key functions, such as `keys.py:mean_wait`, that its keys are made with."""
        return []

    def other_problems(self) -> list[str]:
        return []

    def mistake_names(self) -> list[str]:
        return list(self.mistakes)

    def fields(self, trials: Batch) -> list[Field]:
        """The keywords of `exam.answer`. They are worked out once, when the part is issued."""
        raise NotImplementedError

    def variant(self, rng: np.random.RandomState) -> dict[str, Any]:
        """What differs from student to student, beside the data."""
        return {}

    def wording(self, variant: dict[str, Any]) -> dict[str, Any]:
        """The variables of its templates, for a student with this variant."""
        return self.spec.model_dump() | variant

    def keys(self, batch: Batch) -> Keys:
        raise NotImplementedError

    def follows(self, trials: Batch) -> bool:
        """Does its key depend on the estimate?"""
        return False

    def follow(self, batch: Batch, estimates: Sequence[Point]) -> Keys:
        """The keys that follow from these estimates, one for each sample."""
        raise NotImplementedError

    def spread(self, trials: Batch) -> Point:
        """The median standard error of whatever its tolerances are measured against."""
        return {}

    def tolerances(self, of_spread: Point) -> tuple[Point, Point]:
        """The default absolute and relative tolerance of each number. `of_spread` is a share of `spread`."""
        return {}, {}

    def unfair(self, key: Key, settings: Settings) -> str | None:
        """Would a value that the student is told, or may learn, earn points? Then the sample cannot be used."""
        for mistake in GIVEN_AWAY:
            for reference in [key.expected, *key.alternatives] if mistake in key.mistakes else []:
                passing = []
                for name, allowed in settings.tolerance(reference).items():
                    low, high = key.optima.get(name, [reference[name]] * 2)
                    # The margin covers the same value in float32, or copied to a few digits.
                    if low - 1.05 * allowed <= key.mistakes[mistake][name] <= high + 1.05 * allowed:
                        passing.append(name)
                what = mistake.removesuffix("_values")
                if len(passing) > (_LUCKY_SHARE * len(reference) if what == "true" and len(reference) > _FEW else 0):
                    cure = "Change 'start', or narrow 'tolerance'" if what == "start" else "Narrow 'tolerance'"
                    return f"the {what} value of {passing[0]} would pass as an answer. {cure}"
        return None

    def unlucky(self, key: Key, settings: Settings) -> str | None:
        """A reason to draw again where that is possible, though real data may stand as they are."""
        return None

    def too_easy(self, key: Key, settings: Settings) -> str | None:
        """A reason to draw again a few times. If that does not help, the sample stands and the instructor is told."""
        return None

    def solution_needs(self, key: Key, has_recipe: bool) -> list[str]:
        """The shared pieces of code, in templates/code/, that its solution calls: `model`, `estimator` or `fit`."""
        return ["model"]

    def check_point(self, key: str, point: Point, complete: bool = True) -> None:
        check_point(self.dataset, key, point)
        if complete and set(point) != set(self.dataset.domains):
            names = ", ".join(field.name for field in self.parameter_fields())
            raise BadKey(key, f"Each point needs a value for every parameter: {names}.")
        check_arrays(self.dataset, key, point)

    def require_smooth(self, what: str, key: str = "ask") -> None:
        if not self.dataset.smooth:
            why = f"The optimum of {self.dataset.problem} is a corner or an edge, where {what}."
            raise BadKey(key, f"{why} Change this key, or the problem.")

    def require_no_penalty(self, what: str) -> None:
        if self.dataset.penalty:
            raise BadKey("ask", f"{what} for a penalised or MAP estimate. Ask this in a question without one.")

    def require_no_constraints(self, what: str, key: str = "ask") -> None:
        for name, constraint in self.dataset.constraints.items():
            tie = "sum to 1" if constraint == "simplex" else "form a symmetric matrix"
            raise BadKey(key, f"The elements of {name} {tie}, so {what}. Change this key, or the problem.")

    def parameter_fields(self) -> list[Field]:
        domains, shapes = self.dataset.domains, array_shapes(self.dataset.domains)
        by_name = {base_name(element): domain for element, domain in domains.items()}
        by_name |= {name: "real" for name, tie in self.dataset.constraints.items() if tie == "covariance"}
        return [Field(name, domain=domain, shape=list(shapes.get(name, ()))) for name, domain in by_name.items()]


def check_point(dataset: Dataset, key: str, point: Point) -> None:
    for name, value in point.items():
        if name not in dataset.domains:
            cure = suggest(name, dataset.domains)
            raise BadKey(f"{key}.{name}", f"{dataset.problem} has no parameter '{name}'. {cure}")
        low, high = bounds_of(dataset, name)
        if not low < value < high:
            wanted = f"above {low:g}" if math.isinf(high) else f"strictly between {low:g} and {high:g}"
            raise BadKey(f"{key}.{base_name(name)}", f"{value:g} is out of range. Give a value {wanted}.")


def check_arrays(dataset: Dataset, key: str, point: Point) -> None:
    """Of the simplexes and covariances that the point has in full."""
    for name, array in grouped(point, dataset.domains).items():
        constraint = dataset.constraints.get(name)
        if constraint == "simplex" and not math.isclose(sum(array), 1):
            raise BadKey(f"{key}.{name}", f"These probabilities sum to {sum(array):.12g}. Make them sum to 1.")
        if constraint == "covariance" and not is_covariance(np.array(array)):
            raise BadKey(f"{key}.{name}", "This is no covariance. Give a symmetric, positive definite matrix.")


def bounds_of(dataset: Dataset, element: str) -> tuple[float, float]:
    if element not in dataset.bounds:
        return BOUNDS[dataset.domains[element]]
    low, high = dataset.bounds[element]
    return -math.inf if low is None else low, math.inf if high is None else high


def is_possible(dataset: Dataset, estimate: Point) -> bool:
    """Could the parameters have these values, but for rounding?"""
    if not all(bounds_of(dataset, name)[0] < value < bounds_of(dataset, name)[1] for name, value in estimate.items()):
        return False
    for name, constraint in dataset.constraints.items():
        array = np.array(nest(estimate)[name])
        if constraint == "simplex" and abs(array.sum() - 1) > _ROUNDED_SUM:
            return False
        if constraint == "covariance" and not is_covariance(array):
            return False
    return True


def as_ranges(key: str, values: dict[str, float | list[float]]) -> dict[str, list[float]]:
    ranges = {name: value if isinstance(value, list) else [value, value] for name, value in values.items()}
    for name, (low, high) in ranges.items():
        if low > high:
            raise BadKey(f"{key}.{name}", f"The range runs backwards. Write [{high:g}, {low:g}].")
    return ranges


def range_ends(ranges: dict[str, list[float]]) -> list[Point]:
    return [{name: ends[side] for name, ends in ranges.items()} for side in (0, 1)]


def draw_printable(rng: np.random.RandomState, ranges: dict[str, list[float]]) -> Point:
    """Round numbers, 20 to 200 to a range, so that what the sheet prints is exactly what the key uses."""
    point = {}
    for name, (low, high) in ranges.items():
        if low == high:
            point[name] = low
        else:
            places = -math.floor(math.log10((high - low) / 20) + 1e-9)
            point[name] = min(max(round(float(rng.uniform(low, high)), places), low), high)
    return point


def round_up(value: float) -> float:
    """To one significant digit."""
    exact = Decimal(f"{value:.9g}")
    return float(exact.quantize(Decimal(1).scaleb(exact.adjusted()), ROUND_CEILING))
