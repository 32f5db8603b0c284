"""Data and answers, as every sheet knows them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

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
    type: str = "number"  # or choice, text, function
    domain: str = "real"
    options: int = 0
    true_or_false: bool = False
    probes: list[Point] = field(default_factory=list)


@dataclass
class Answer:
    values: dict[str, Any] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)  # by keyword: why its value could not be taken
