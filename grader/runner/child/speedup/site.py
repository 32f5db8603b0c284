"""Decides, each time that a region is reached, whether its graph or its statements run."""

import sys
import threading
from collections import ChainMap
from collections.abc import Callable
from types import FrameType
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import record

from grader.runner.child.speedup.plan import Names, Plan, bits
from grader.runner.child.speedup.regions import Region

_WARM_UP = 6  # eager steps before tracing
_CHECKED_STEPS = 3
_PAYS_OFF = 100  # steps


class Site:
    def __init__(self, region: Region, on_use: Callable[[], None]) -> None:
        self.results: list[Any] = []
        self._region, self._on_use, self._thread = region, on_use, threading.get_ident()
        self._plan: Plan | None = None
        self._patience = self._wait = _WARM_UP
        self._checks_left = 0
        self._expected: Any = None
        self._tapes: dict[str, Any] = {}

    def step(self) -> bool:
        """Take the step and fill `results`, or return false with every variable as it was."""
        self._expected = None
        if self._wait > 0:
            self._wait -= 1
            return False
        # Inside a student's tf.function or tape, the ops themselves are wanted.
        if not tf.executing_eagerly() or record.could_possibly_record() or threading.get_ident() != self._thread:
            return False
        names = _names(sys._getframe(1))
        try:
            if not self._plan:
                self._plan, self._checks_left = Plan(self._region, names, self._tapes), _CHECKED_STEPS
            arguments = self._plan.arguments(names)
            if arguments is not None and self._checks_left:
                self._expected = _rehearse(self._plan, arguments)
                return False
        except Exception:
            arguments = None
        if arguments is None or not self._plan:
            self._give_up()
            return False
        self._on_use()
        self.results = self._plan.step(arguments)
        return True

    def stepped(self) -> None:
        """The statements have just run as written."""
        if self._wait > 0 or not tf.executing_eagerly():
            return
        names = _names(sys._getframe(1))
        results = {name: names.get(name) for name in self._region.outputs}
        self._tapes.update((name, value) for name, value in results.items() if isinstance(value, tf.GradientTape))
        if self._plan and self._expected:
            if self._expected == (bits(list(results.values())), self._plan.state()):
                self._checks_left -= 1
            else:
                self._give_up()

    def check_again(self) -> None:
        self._checks_left = max(self._checks_left, 1)

    def _give_up(self) -> None:
        """A new question or rate is worth a new graph. A step that keeps failing is tried ever more rarely."""
        self._patience = _WARM_UP if self._plan and self._plan.steps >= _PAYS_OFF else self._patience * 8
        self._plan, self._wait = None, self._patience


def _rehearse(plan: Plan, arguments: list[Any]) -> Any:
    saved = [variable.read_value() for variable in plan.variables]
    try:
        return bits(plan.execute(arguments)), plan.state()
    finally:
        for variable, value in zip(plan.variables, saved, strict=True):
            variable.assign(value)


def _names(frame: FrameType) -> Names:
    return ChainMap(frame.f_locals, frame.f_globals, frame.f_builtins)
