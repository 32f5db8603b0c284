"""Everything from outside that a traced step reads, and the checks that none of it has changed since."""

import operator
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from grader.runner.child.shell import CELL_FILE
from grader.runner.child.speedup import allowlist

_MAX_ITEMS = 100


class Unsupported(Exception):
    """This step is run as written."""


def is_students(value: Any) -> bool:
    return isinstance(value, FunctionType) and value.__code__.co_filename.startswith(CELL_FILE)


def is_plain_object(value: Any) -> bool:
    """An instance of a student's class that leaves attribute access alone."""
    kind = type(value)
    hooks = {"__getattr__", "__getattribute__", "__slots__"}
    return (
        kind.__module__ == "__main__" and kind.__bases__ in ((object,), (tf.Module,)) and not hooks & vars(kind).keys()
    )


class Inputs:
    def __init__(self) -> None:
        self.guards: list[Callable[[], bool]] = []
        self.variables: dict[int, Any] = {}
        self.admitted: dict[int, Any] = {}  # every outside object that was reached, by id

    def read(self, fetch: Callable[[], Any]) -> Any:
        value = fetch()
        self.guards.append(lambda: fetch() is value)
        return self.admit(value)

    def admit(self, value: Any) -> Any:
        if id(value) not in self.admitted:
            self.admitted[id(value)] = value
            self._inspect(value)
        return value

    def _inspect(self, value: Any) -> None:
        kind = type(value)
        if isinstance(value, ModuleType):
            if value.__name__.partition(".")[0] not in allowlist.MODULES:
                raise Unsupported(value.__name__)
        elif isinstance(value, tf.Tensor):
            if hasattr(value, "_keras_logits"):
                raise Unsupported("an activation's output, which Keras losses replace with its logits")
        elif isinstance(value, tf.Variable | keras.Variable):
            self._variable(value)
        elif kind is np.ndarray and value.dtype.kind in "biuf":
            content = value.shape, value.dtype, value.tobytes()
            self.guards.append(lambda: (value.shape, value.dtype, value.tobytes()) == content)
        elif kind in (list, tuple, dict) and len(value) <= _MAX_ITEMS:
            for item in self._freeze(value):
                self.admit(item)
        elif kind in (*allowlist.OPTIMISERS, *allowlist.LOSSES, *allowlist.LAYERS):
            self._keras_object(value)
        elif is_students(value):
            code, defaults = value.__code__, self.admit(value.__defaults__)
            self.guards.append(lambda: value.__code__ is code and value.__defaults__ is defaults)
            self.admit(value.__kwdefaults__)
        elif not (isinstance(value, allowlist.CONSTANTS) or id(value) in allowlist.FUNCTIONS or is_plain_object(value)):
            raise Unsupported(kind.__name__)
        elif isinstance(value, allowlist.CONSTANTS) and kind.__module__ == "__main__":
            raise Unsupported("a student's own kind of number")

    def _freeze(self, container: Any) -> list[Any]:
        """Its items, with a guard that it keeps these very objects."""
        keys = list(container) if isinstance(container, dict) else None
        view = container if keys is None else container.values()
        items = list(view)
        self.guards.append(lambda: len(view) == len(items) and all(map(operator.is_, view, items)))
        if keys:
            self.guards.append(lambda: list(container) == keys)
        return items

    def _variable(self, variable: Any) -> None:
        if variable.constraint or getattr(variable, "regularizer", None):
            raise Unsupported("a variable with a constraint or a regulariser")
        if isinstance(variable, keras.Variable):
            self._freeze(vars(variable))
            variable = variable.value
        if not variable.shape.is_fully_defined() or variable.dtype == tf.string:
            raise Unsupported("a variable whose size may change")
        self.variables[id(variable)] = variable

    def _keras_object(self, owner: Any) -> None:
        if any(map(is_students, vars(owner).values())) or not getattr(owner, "built", True):
            raise Unsupported("a Keras object that holds a student's function, or is not built")
        if isinstance(owner, allowlist.OPTIMISERS):
            if (
                not isinstance(owner._learning_rate, keras.Variable)
                or owner.use_ema
                or owner.gradient_accumulation_steps
            ):
                raise Unsupported("an optimiser with a schedule")
            # `apply(grads)` updates these without naming them.
            for variable in self._freeze(owner._trainable_variables):
                self.admit(variable)
        elif isinstance(owner, allowlist.LAYERS):
            if owner.activity_regularizer:
                raise Unsupported("a layer that adds a loss")
            for part in (getattr(owner, "activation", None), *getattr(owner, "layers", ())):
                self.admit(part)
        self._freeze(vars(owner))
        for variable in getattr(owner, "variables", ()):
            self.admit(variable)
