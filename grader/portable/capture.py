"""Copies whatever a student hands in into plain values, and says what is wrong with its form."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .latex import restore_backslashes
from .records import Answer, Array, Field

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
    values = {f.name: _as_floats(answer.values[f.name], f) for f in fields if _has_form(answer.values.get(f.name), f)}
    # A misspelt keyword stops mattering once every real one has a value.
    faults = {name: why for name, why in answer.faults.items() if name not in values and len(values) < len(fields)}
    for field in fields:
        if field.type == "number" and field.name in values and not field.shape:
            low, high = BOUNDS.get(field.domain, BOUNDS["real"])
            if not low < values[field.name] < high:
                faults[field.name] = field.domain
    return Answer(values, faults)


def cure(name: str, fault: str, fields: list[Field], cures: dict[str, str]) -> str:
    field = next((field for field in fields if field.name == name), fields[0])
    return cures.get(fault, cures["not_number"]).format(
        name=name,
        names=", ".join(field.name for field in fields),
        first=fields[0].name,
        options=field.options,
        shape=tuple(field.shape),
        size=field.sizes[0] if field.sizes else 1,
        parameters=", ".join(field.probes[0]) if field.probes else "",
    )


def _has_form(value: Any, field: Field) -> bool:
    if field.type == "text":
        return isinstance(value, str)
    if field.type == "boolean":
        return isinstance(value, bool)
    if field.type == "choice":
        return _is_option(value, field)
    if field.type == "choices":
        return isinstance(value, list) and all(_is_option(option, field) for option in value)
    if field.type == "function" and field.sizes:
        is_list = isinstance(value, list) and len(value) == len(field.sizes)
        return is_list and all(_has_shape(result, [size]) for result, size in zip(value, field.sizes))
    return _has_shape(value, [len(field.probes)] if field.type == "function" else field.shape)


def _is_option(value: Any, field: Field) -> bool:
    return _has_shape(value, []) and value in range(1, field.options + 1)


def _has_shape(value: Any, shape: list[int]) -> bool:
    if shape:
        return isinstance(value, list) and len(value) == shape[0] and all(_has_shape(row, shape[1:]) for row in value)
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def _as_floats(value: Any, field: Field) -> Any:
    """A receipt can hold a whole number that is too large for NumPy's integers."""
    return np.array(value, dtype=float).tolist() if field.type in ("number", "function") and not field.sizes else value


def _plain(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    if hasattr(value, "detach"):  # PyTorch gives NumPy no tensor that tracks its gradient, or lies on a GPU
        return value.detach().cpu().tolist()
    return value.numpy() if hasattr(value, "numpy") else value


def _array(value: Any) -> Array:
    try:
        array = np.asarray(_plain(value))
        if array.dtype.kind == "c" or value is None:
            raise TypeError
        array = array.astype(np.float64)
    except Exception:
        raise Fault("not_number") from None
    return array


def _finite(array: Array) -> Any:
    if not np.isfinite(array).all():
        raise Fault("not_finite")
    return array.tolist()


def _number(value: Any, field: Field) -> Any:
    array = _array(value)
    # An axis of length one, as in a Keras weight or a column vector, changes no meaning.
    if array.squeeze().shape != tuple(length for length in field.shape if length != 1):
        raise Fault("array_shape" if field.shape else "shape")
    return _finite(array.reshape(field.shape))


def _boolean(value: Any, _: Field) -> bool:
    try:
        number = _number(value, _ONE_NUMBER)
    except Fault:
        raise Fault("boolean") from None
    if number not in (0, 1):
        raise Fault("boolean")
    return bool(number)


def _choice(value: Any, field: Field) -> int:
    try:
        if np.asarray(_plain(value)).dtype == bool:
            if not field.true_or_false:
                raise Fault
            return 1 if _boolean(value, field) else 2
        number = _number(value, _ONE_NUMBER)
    except (Fault, ValueError):
        raise Fault("choice") from None
    if not _is_option(number, field):
        raise Fault("choice")
    return int(number)


def _choices(value: Any, field: Field) -> list[int]:
    try:
        ticked = list(value) if isinstance(value, (set, frozenset, list, tuple)) else np.ravel(_plain(value)).tolist()
        return sorted({_choice(option, field) for option in ticked})
    except Fault:
        raise Fault("choices") from None


def _text(value: Any, _: Field) -> str:
    if not isinstance(value, str) or not value.strip():
        raise Fault("text")
    text = restore_backslashes(value)
    if len(text) > MAX_TEXT:
        raise Fault("text")
    return text.encode(errors="replace").decode()


def _function(function: Any, field: Field) -> list[Any]:
    """Its values at the probes. Frameworks will not mix types or precisions, so each kind of number gets a try."""
    faults = []
    for cast in _casts():
        try:
            results = [function(**probe_arguments(probe, cast)) for probe in field.probes]
        except Exception:
            continue
        try:
            return _results(results, field)
        except Fault as fault:
            faults.append(fault)
    raise faults[0] if faults else Fault("function")


def _results(results: list[Any], field: Field) -> list[Any]:
    if not field.sizes:
        return [_number(result, _ONE_NUMBER) for result in results]
    numbers = [result_numbers(result, field.outputs) for result in results]
    if list(map(len, numbers)) != field.sizes:
        raise Fault("result_size")
    return numbers


def _casts() -> list[Callable[[Array], Any]]:
    casts: list[Callable[[Array], Any]] = [lambda array: array[()], lambda array: array.tolist()]
    if tf := sys.modules.get("tensorflow"):
        casts += [partial(tf.constant, dtype=dtype) for dtype in ("float64", "float32")]
        # A tape records only what is done to a variable, and the function may be asked for a gradient.
        casts += [partial(tf.Variable, dtype=dtype) for dtype in ("float64", "float32")]
    if torch := sys.modules.get("torch"):
        casts += [partial(torch.tensor, dtype=dtype) for dtype in (torch.float64, torch.float32)]
    return casts


def probe_arguments(probe: dict[str, Any], cast: Callable[[Array], Any]) -> dict[str, Any]:
    """Fresh for each call, since a function may change its arguments. Whole numbers and text stay what they are."""
    arguments = {}
    for name, value in probe.items():
        array = np.array(value)
        if array.dtype.kind == "f":
            arguments[name] = cast(array)
        else:
            arguments[name] = array if array.ndim else value
    return arguments


def result_numbers(result: Any, outputs: list[str]) -> list[float]:
    """All the numbers that a function returned, in order."""
    if isinstance(result, dict):
        if set(result) != set(outputs or result):
            raise Fault("result_size")
        result = [result[name] for name in outputs or result]
    if isinstance(result, (list, tuple)):
        return [number for item in result for number in result_numbers(item, [])]
    return _finite(_array(result).ravel())


_ONE_NUMBER = Field("")
_READERS: dict[str, Callable[[Any, Field], Any]] = {
    "number": _number,
    "boolean": _boolean,
    "choice": _choice,
    "choices": _choices,
    "text": _text,
    "function": _function,
}
