"""Arrays among flat names such as `p[0]`, and the directions in which their elements can move."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from grader.portable.records import Array
from grader.portable.shapes import base_name, element_names, nest


def array_shapes(elements: Iterable[str]) -> dict[str, tuple[int, ...]]:
    nested = nest(dict.fromkeys(elements, 0.0))
    return {name: np.shape(value) for name, value in nested.items() if isinstance(value, list)}


def grouped(point: Mapping[str, Any], elements: Iterable[str]) -> dict[str, Any]:
    """Each array that the point has in full becomes nested lists. Single elements keep their flat names."""
    arrays = {name: element_names(name, shape) for name, shape in array_shapes(elements).items()}
    whole = nest({e: point[e] for own in arrays.values() if point.keys() >= set(own) for e in own})
    names = [base_name(name) if base_name(name) in whole else name for name in point]
    return {name: whole[name] if name in whole else point[name] for name in names}


def free_directions(elements: Collection[str], constraints: dict[str, str]) -> Array:
    """A column for each free parameter. Along any of them a simplex keeps its sum, and a covariance its symmetry."""
    names, directions = list(elements), np.eye(len(elements))
    tied = []
    for name, shape in array_shapes(names).items():
        places = np.reshape([names.index(element) for element in element_names(name, shape)], shape)
        if constraints.get(name) == "simplex":
            directions[places[-1], places[:-1]] = -1
            tied.append(places[-1])
        elif constraints.get(name) == "covariance":
            upper = np.triu_indices(len(places), 1)
            directions[places.T[upper], places[upper]] = 1
            tied += list(places.T[upper])
    return np.delete(directions, tied, axis=1)


def independent(held: Iterable[str], elements: Collection[str], constraints: dict[str, str]) -> list[str]:
    """Those of `held` whose values do not follow from the ones before them. Each is one degree of freedom."""
    rows = dict(zip(elements, free_directions(elements, constraints), strict=True))
    kept: list[str] = []
    for name in held:
        if np.linalg.matrix_rank([rows[each] for each in [*kept, name]]) > len(kept):
            kept.append(name)
    return kept
