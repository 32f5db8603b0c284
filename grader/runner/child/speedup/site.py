"""Decides, each time that a region is reached, whether its graph or its statements run."""

import logging
import sys
import threading
from collections import ChainMap
from collections.abc import Callable
from types import FrameType
from typing import Any

import tensorflow as tf
from tensorflow.python.eager.record import could_possibly_record

from grader.runner.child.speedup.inputs import Unsupported
from grader.runner.child.speedup.plan import Arguments, Names, Plan
from grader.runner.child.speedup.regions import Region

log = logging.getLogger(__name__)

_WARM_UP = 6  # eager steps before tracing
_CHECKED_STEPS = 3
_NUMBERS = (bool, int, float)
_PAYS_OFF = 100  # a graph that ran this many steps was worth tracing


class Site:
    def __init__(self, region: Region, on_use: Callable[[], None]) -> None:
        self.results: list[Any] = []
        self._region, self._on_use, self._thread = region, on_use, threading.get_ident()
        self._plan: Plan | None = None
        self._patience = self._wait = _WARM_UP
        self._checks_left = 0
        self._rehearsed: tuple[Any, Arguments] | None = None
        self._tapes: dict[str, Any] = {}

    def step(self) -> bool:
        """Take the step and fill `results`, or return false with every variable as it was."""
        self._rehearsed = None
        if self._wait > 0:
            self._wait -= 1
            return False
        # A student's own tf.function or outer tape must see each operation.
        if not tf.executing_eagerly() or could_possibly_record() or threading.get_ident() != self._thread:
            return False
        names = _names(sys._getframe(1))
        try:
            if self._region.conditions and self._takes_a_branch(names):
                return False
            if not self._plan:
                self._plan, self._checks_left = Plan(self._region, names, self._tapes), _CHECKED_STEPS
            arguments = self._plan.arguments(names)
            if arguments is not None and self._checks_left:
                self._rehearsed = self._plan.rehearse(arguments), arguments
                return False
        except Exception as error:
            self._give_up(repr(error))
            return False
        if arguments is None:
            self._give_up("something that it reads has changed")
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
        if self._plan and self._rehearsed:
            expected, arguments = self._rehearsed
            if self._plan.outcome(list(results.values()), arguments) == expected:
                self._checks_left -= 1
            else:
                self._give_up("its graph gave another result")

    def check_again(self) -> None:
        self._checks_left = max(self._checks_left, 1)

    def _takes_a_branch(self, names: Names) -> bool:
        """Whether the step will enter an `if` that the graph leaves out."""
        for condition in self._region.conditions:
            values = {name: names[name] for name in condition.co_names}
            if any(name in self._region.outputs or type(value) not in _NUMBERS for name, value in values.items()):
                raise Unsupported("an `if` that cannot be decided before the step")
            if eval(condition, values):
                return True
        return False

    def _give_up(self, reason: str) -> None:
        """Trace again soon if the last graph paid off, as when only the rate changed. Otherwise wait ever longer."""
        log.debug("The step at line %d runs as written: %s", self._region.statements[0].lineno, reason)
        self._patience = _WARM_UP if self._plan and self._plan.steps >= _PAYS_OFF else self._patience * 8
        self._plan, self._wait = None, self._patience


def _names(frame: FrameType) -> Names:
    return ChainMap(frame.f_locals, frame.f_globals, frame.f_builtins)
