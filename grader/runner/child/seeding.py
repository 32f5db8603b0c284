"""Makes unseeded student code draw the same numbers on every run."""

import random
import sys
from typing import Any

import numpy.random

_SEED = 20_260_301


def seed_everything() -> None:
    entropy = random.Random(_SEED)
    seed_from = random.Random.seed

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed_from(self, entropy.getrandbits(64) if a is None else a, version)

    # Each generator that is made without a seed takes one from the operating system, through one of these.
    random.Random.seed = seed  # type: ignore[method-assign]
    vars(random)["seed"] = vars(random)["_inst"].seed
    vars(numpy.random.bit_generator)["randbits"] = entropy.getrandbits
    random.seed(_SEED)
    numpy.random.seed(_SEED)
    if tf := sys.modules.get("tensorflow"):
        tf.random.set_seed(_SEED)
        generator = tf.random.Generator
        generator.from_non_deterministic_state = lambda alg=None: generator.from_seed(entropy.getrandbits(63), alg)
