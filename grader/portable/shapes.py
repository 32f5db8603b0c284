"""Vectors and matrices as named numbers, such as `p[0]` and `cov[0,1]`, so that all else can work on scalars."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .records import Point


def element_names(name: str, shape: Sequence[int]) -> list[str]:
    if not shape:
        return [name]
    return [f"{name}[{','.join(map(str, index))}]" for index in np.ndindex(*shape)]


def base_name(element: str) -> str:
    return element.partition("[")[0]


def flatten(values: Mapping[str, Any]) -> Point:
    flat: Point = {}
    for name, value in values.items():
        if isinstance(value, float):
            flat[name] = float(value)
        else:
            array = np.asarray(value, dtype=float)
            flat.update(zip(element_names(name, array.shape), array.ravel().tolist()))
    return flat


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    """The reverse of `flatten`, with nested lists for arrays."""
    nested: dict[str, Any] = {}
    last: dict[str, str] = {}
    for element, value in flat.items():
        name, bracket, index = element.partition("[")
        if bracket:
            nested.setdefault(name, []).append(value)
            last[name] = index.rstrip("]")
        else:
            nested[name] = value
    for name, index in last.items():
        nested[name] = np.reshape(nested[name], [int(at) + 1 for at in index.split(",")]).tolist()
    return nested
