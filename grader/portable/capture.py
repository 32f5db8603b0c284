"""Copies whatever a student hands in into plain values, and says what is wrong with its form."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .records import Answer, Field

MAX_TEXT = 20_000
MAX_NAME = 60
MAX_FAULTS = 50
POSITIONAL = "*"
BOUNDS = {"real": (-math.inf, math.inf), "positive": (0.0, math.inf), "unit": (0.0, 1.0)}


class Fault(Exception):
    """A value cannot be taken. The argument names the cure."""


def record(answer: Answer, fields: list[Field], given: dict[str, Any]) -> None:
    """Merge one call of `exam.answer` into the answer so far."""
    by_name = {field.name: field for field in fields}
    for name, value in given.items():
        if value is ...:
            continue
        try:
            if name not in by_name:
                raise Fault("positional" if name == POSITIONAL else "unknown_name")
            answer.values[name] = _READERS[by_name[name].type](value, by_name[name])
            answer.faults.pop(name, None)
        except Fault as fault:
            answer.values.pop(name, None)
            if name in by_name or len(answer.faults) < MAX_FAULTS:
                answer.faults[name[:MAX_NAME]] = str(fault)


def vet(answer: Answer, fields: list[Field]) -> Answer:
    """The answer as it counts. It may come from a process that students control, so its form is checked afresh."""
    values = {f.name: answer.values[f.name] for f in fields if _has_form(answer.values.get(f.name), f)}
    # A misspelt keyword stops mattering once every real one has a value.
    faults = {name: why for name, why in answer.faults.items() if name not in values and len(values) < len(fields)}
    for field in fields:
        low, high = BOUNDS[field.domain]
        if field.type == "number" and field.name in values and not low < values[field.name] < high:
            faults[field.name] = field.domain
    return Answer(values, faults)


def cure(name: str, fault: str, fields: list[Field], cures: dict[str, str]) -> str:
    return cures.get(fault, cures["not_number"]).format(
        name=name,
        names=", ".join(field.name for field in fields),
        first=fields[0].name,
        options=fields[0].options,
        parameters=", ".join(fields[0].probes[0]) if fields[0].probes else "",
    )


def _has_form(value: Any, field: Field) -> bool:
    if field.type == "text":
        return isinstance(value, str)
    if field.type == "choice":
        return _is_finite(value) and value in range(1, field.options + 1)
    if field.type == "function":
        return isinstance(value, list) and len(value) == len(field.probes) and all(map(_is_finite, value))
    return _is_finite(value)


def _is_finite(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def _plain(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    return value.numpy() if hasattr(value, "numpy") else value


def _number(value: Any, _: Field | None = None) -> float:
    try:
        array = np.asarray(_plain(value))
        if array.size != 1:
            raise Fault("shape")
        number = float(array.item())
    except Fault:
        raise
    except Exception:
        raise Fault("not_number") from None
    if not math.isfinite(number):
        raise Fault("not_finite")
    return number


def _choice(value: Any, field: Field) -> int:
    if isinstance(value, (bool, np.bool_)):
        if not field.true_or_false:
            raise Fault("choice")
        return 1 if value else 2
    try:
        number = _number(value)
    except Fault:
        raise Fault("choice") from None
    if not _has_form(number, field):
        raise Fault("choice")
    return int(number)


def _text(value: Any, _: Field) -> str:
    if not isinstance(value, str) or not value.strip() or len(value) > MAX_TEXT:
        raise Fault("text")
    return value.encode(errors="replace").decode()


def _function(function: Any, field: Field) -> list[float]:
    """Its values at the probes. TensorFlow will not mix precisions, so each type of number gets a try."""
    casts: list[Callable[[float], Any]] = [np.float64, float]
    if tf := sys.modules.get("tensorflow"):
        casts += [partial(tf.constant, dtype=dtype) for dtype in ("float64", "float32")]
    for cast in casts:
        try:
            results = [function(**{name: cast(value) for name, value in probe.items()}) for probe in field.probes]
        except Exception:
            continue
        return [_number(result) for result in results]
    raise Fault("function")


_READERS: dict[str, Callable[[Any, Field], Any]] = {
    "number": _number,
    "choice": _choice,
    "text": _text,
    "function": _function,
}
