"""Data and answers, as every sheet knows them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Data = dict[str, NDArray[Any]]  # a sampler may give booleans or counts; they are stored as float64
Point = dict[str, float]


@dataclass(frozen=True)
class Field:
    """One keyword of `exam.answer`."""

    name: str
    type: Literal["number", "boolean", "choice", "choices", "text", "function"] = "number"
    domain: str = "real"
    options: int = 0
    true_or_false: bool = False
    shape: list[int] = field(default_factory=list)  # of a vector or a matrix
    probes: list[dict[str, Any]] = field(default_factory=list)  # the arguments that a function is called with
    sizes: list[int] = field(default_factory=list)  # how many numbers it returns at each probe; empty if always one
    outputs: list[str] = field(default_factory=list)  # their names, where it returns a dict


@dataclass
class Answer:
    values: dict[str, Any] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)  # by keyword: why its value could not be taken


def question_of(part: str) -> str:
    """The part `q1.b` belongs to `q1`. A question without parts is its own single part."""
    return part.partition(".")[0]
