"""Checks the values at which a fit holds some parameters."""

import math

from grader.errors import GraderError, suggest
from grader.model.problem import Problem, Values
from grader.portable.draws import as_arrays, is_covariance
from grader.portable.records import Point
from grader.portable.shapes import flatten


def fixed_point(problem: Problem, values: Values) -> Point:
    """`values` has whole arrays or single elements. A simplex's last free element is fixed by the others."""
    point = flatten(values)
    for name, value in point.items():
        if name not in problem.domains:
            raise GraderError(f"{problem.name} has no parameter '{name}' to fix. {suggest(name, problem.domains)}")
        low, high = problem.bounds[name]
        if not low <= value <= high:
            raise GraderError(f"{name} cannot be fixed at {value:g}. It lies between {low:g} and {high:g}.")
    for name, constraint in problem.constraints.items():
        held = {element: point[element] for element in problem.elements[name] if element in point}
        moving = [element for element in problem.elements[name] if element not in point]
        if constraint == "simplex":
            left = 1 - math.fsum(held.values())
            if left < -1e-9 or (left > 1e-9 and not moving):
                raise GraderError(f"{name} sums to 1, but the values that fix it sum to {1 - left:g}.")
            if len(moving) == 1:
                point[moving[0]] = max(left, 0.0)
        elif held and (moving or not is_covariance(as_arrays(held)[name])):
            raise GraderError(f"{name} can be fixed only as a whole, at a symmetric positive definite matrix.")
    return point
