"""Vectors and matrices in exam.toml. An array is written in full, and each element is a number or a range."""

import math
from typing import Any

import numpy as np

from grader.config.schema import Question
from grader.errors import GraderError
from grader.kinds.base import BadKey, check_arrays, range_ends
from grader.model.elements import array_shapes
from grader.model.problem import Problem
from grader.portable.draws import draw, generator
from grader.portable.records import Data
from grader.portable.shapes import base_name, element_names
from grader.records.issue import Dataset


def by_element(key: str, values: dict[str, Any], domains: dict[str, str], ranges: bool) -> dict[str, Any]:
    """With flat names. One number stands for every element of an array."""
    shapes = array_shapes(domains)
    flat: dict[str, Any] = {}
    wanted = "a number or a range such as [1, 3]" if ranges else "a number"
    for name, value in values.items():
        shape = shapes.get(name, ())
        elements = [value] * math.prod(shape) if _is_number(value) else _elements(value, shape)
        if len(elements) != math.prod(shape) or not all(_is_number(e) or (ranges and _is_range(e)) for e in elements):
            if shape:
                example = np.zeros(shape, int).tolist()
                wanted = f"{name} in full, in the shape of {example}, with {wanted} for each element"
            raise BadKey(f"{key}.{name}", f"This value has the wrong form. Give {wanted}.")
        floats = [np.asarray(element, float).tolist() for element in elements]
        flat |= dict(zip(element_names(name, shape), floats, strict=True))
    return flat


def check_truth(dataset: Dataset) -> None:
    """Where a simplex has ranges, each student's draw from them is scaled to sum to 1."""
    lows, highs = range_ends(dataset.truth)
    scaled = {base_name(name) for name in lows if lows[name] < highs[name]}
    scaled &= {name for name, constraint in dataset.constraints.items() if constraint == "simplex"}
    check_arrays(
        dataset, "truth", {name: (lows[name] + highs[name]) / 2 for name in lows if base_name(name) not in scaled}
    )


def sized_for_question(problem: Problem, question: Question, table: Data | None) -> Problem:
    """Its arrays take their size from the real data, from `truth`, or from `predictors`."""
    if table:
        try:
            return problem.sized_for(table)
        except GraderError as error:
            raise BadKey("data", str(error)) from None
    if question.predictors and problem.linear in problem.parameters and problem.outline().any_predictors:
        problem = problem.with_predictors(question.predictors)
    if not problem.shapes:
        return problem
    shapes = {}
    for name, own in array_shapes(problem.domains).items():
        shape = _shape_written(question.truth.get(name), len(own))
        if len(shape) == len(own) and shape != own:
            shapes[name] = shape
    if not shapes:
        return problem
    try:
        sized = problem.with_shapes(shapes)
        draw(sized.sample, generator("size"), sized.outline().truth, sized.known, 2, sized.constraints)
    except (ValueError, IndexError):
        arrays = " and ".join(array_shapes(problem.domains))
        raise BadKey("truth", f"{problem.name} cannot take these sizes. Give {arrays} in sizes that fit.") from None
    except GraderError as error:
        raise BadKey("truth", str(error)) from None
    if sized.predictors != (question.predictors or sized.predictors):
        raise BadKey("predictors", f"'truth' is for {sized.predictors} predictors. Remove this key.")
    return sized


def _shape_written(value: Any, axes: int) -> tuple[int, ...]:
    if not (axes and isinstance(value, list) and value):
        return ()
    return (len(value), *_shape_written(value[0], axes - 1))


def _elements(value: Any, shape: tuple[int, ...]) -> list[Any]:
    """Row by row. Whatever has another shape is left out."""
    if not shape:
        return [value]
    if not (isinstance(value, list) and len(value) == shape[0]):
        return []
    return [element for row in value for element in _elements(row, shape[1:])]


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _is_range(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 2 and all(map(_is_number, value))
