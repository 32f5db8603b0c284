"""Makes unseeded student code draw the same numbers on every run, whatever has been imported before it."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy.random

from grader.runner.child import imports
from grader.runner.frameworks import FRAMEWORKS

_SEED = 20_260_301

_streams: dict[str, random.Random] = {}  # of seeds: one for the notebook, and one for each module's import


class _Importing(threading.local):
    module = ""


_importing = _Importing()


def install() -> None:
    seed_from = random.Random.seed

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed_from(self, _entropy(64) if a is None else a, version)

    # Each generator that is made without a seed takes one from the operating system, through one of these.
    random.Random.seed = seed  # type: ignore[method-assign]
    vars(random)["seed"] = vars(random)["_inst"].seed
    vars(numpy.random.bit_generator)["randbits"] = _entropy


def seed_everything() -> None:
    _streams[""] = random.Random(_SEED)
    random.seed(_SEED)
    numpy.random.seed(_SEED)
    for framework in FRAMEWORKS:
        if framework.seed:
            imports.after(framework.module, partial(framework.seed, seed=_SEED, entropy=_entropy))


@contextmanager
def set_aside(module: str) -> Iterator[None]:
    """What a library draws while it is imported takes nothing from the notebook's numbers."""
    outer, _importing.module = _importing.module, module
    states = None if outer else (random.getstate(), numpy.random.get_state(legacy=False))
    try:
        yield
    finally:
        _importing.module = outer
        if states:
            random.setstate(states[0])
            numpy.random.set_state(states[1])


def _entropy(bits: int) -> int:
    if _importing.module not in _streams:
        _streams[_importing.module] = random.Random(_importing.module)
    return _streams[_importing.module].getrandbits(bits)
