"""Datasets as text, exact to the bit."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np

from .records import Data


def pack(data: Data) -> dict[str, Any]:
    packed = {}
    for name, column in data.items():
        fits_a_byte = np.array_equal(column, np.clip(column, 0, 255).round())
        narrow = column.astype("u1" if fits_a_byte else "<f8")
        packed[name] = [narrow.dtype.str, list(column.shape), base64.b64encode(narrow.tobytes()).decode()]
    return packed


def unpack(packed: dict[str, Any]) -> Data:
    return {
        name: np.frombuffer(base64.b64decode(text), dtype).reshape(shape).astype(np.float64)
        for name, (dtype, shape, text) in packed.items()
    }
