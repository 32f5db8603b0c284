"""Turns a graph's outputs into the objects that the statements would have left, and compares such objects."""

from typing import Any

import tensorflow as tf

from grader.runner.child.speedup import allowlist
from grader.runner.child.speedup.inputs import Unsupported


class Results:
    """Keeps identity as Python does: after `theta = params` or `g = grads`, both names hold one object."""

    def __init__(self, values: list[Any], given: list[Any], kept: dict[int, Any]) -> None:
        """`values` are what tracing left. `given` are the traced stand-ins for the objects that each step is handed.
        `kept` has, by id, the objects that are the same at every step.
        """
        self.outputs: list[Any] = []  # the tensors that the graph must return
        self._given = [id(item) for item in given]
        self._outside, self._kept = kept, dict[int, Any]()
        self._containers: list[tuple[int, type, list[Any], list[int]]] = []  # inner ones first
        self._logits: list[tuple[int, int]] = []
        self._seen = {id(item): item for item in given}  # holding each object keeps its id unique
        self._values = [self._add(value) for value in values]
        self._outputs = [id(tensor) for tensor in self.outputs]

    def build(self, outputs: list[Any], given: list[Any]) -> list[Any]:
        """One step's objects. Each is looked up by the id of the traced object that stands for it."""
        objects = self._kept.copy()
        objects.update(zip(self._given, given, strict=True))
        objects.update(zip(self._outputs, outputs, strict=True))
        for tensor, logits in self._logits:
            objects[tensor]._keras_logits = objects[logits]
        for container, kind, keys, parts in self._containers:
            items = [objects[part] for part in parts]
            objects[container] = dict(zip(keys, items, strict=True)) if kind is dict else kind(items)
        return [objects[value] for value in self._values]

    def _add(self, value: Any) -> int:
        key = id(value)
        if key in self._seen:
            return key
        self._seen[key] = value
        if key in self._outside or isinstance(value, allowlist.CONSTANTS):
            self._kept[key] = value
        elif isinstance(value, tf.Tensor):
            self.outputs.append(value)
            if hasattr(value, "_keras_logits"):
                self._logits.append((key, self._add(value._keras_logits)))
        elif type(value) in (list, tuple):
            self._containers.append((key, type(value), [], [self._add(item) for item in value]))
        elif type(value) is dict and all(isinstance(name, allowlist.CONSTANTS) for name in value):
            self._containers.append((key, dict, list(value), [self._add(item) for item in value.values()]))
        else:
            raise Unsupported(f"a result of type {type(value).__name__}")
        return key


def bits(value: Any) -> Any:
    """Equal for values that have the same content, to the last bit."""
    if isinstance(value, tf.Tensor):
        return value.dtype, value._numpy().shape, value._numpy().tobytes(), bits(getattr(value, "_keras_logits", None))
    if isinstance(value, list | tuple | dict):
        return type(value), [bits(item) for item in (value.items() if isinstance(value, dict) else value)]
    if isinstance(value, allowlist.CONSTANTS):
        return type(value), repr(value)
    return type(value) if isinstance(value, tf.GradientTape) else id(value)


def sharing(values: list[Any]) -> list[int]:
    """Numbers the tensors, lists and dicts in `values`, so that one object has one number wherever it appears."""
    numbers: dict[int, int] = {}
    found = []

    def visit(value: Any) -> None:
        is_new = id(value) not in numbers
        if isinstance(value, tf.Tensor | list | dict):
            found.append(numbers.setdefault(id(value), len(numbers)))
        if is_new and isinstance(value, list | tuple | dict):
            for item in value.values() if isinstance(value, dict) else value:
                visit(item)

    visit(values)
    return found
