"""Keras `fit` spends most of a short epoch rebuilding its input pipeline, even when it yields the same batches.

Where the first epochs over plain arrays give the same bits in the same order, later epochs reuse those batches. The
model, the training step and the callbacks are Keras's own, untouched.
"""

import functools
import logging
import re
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from grader.runner.child.speedup.results import bits

log = logging.getLogger(__name__)

_DRAWS = re.compile("(?!Stateless).*(Random|Shuffle|Py)")  # ops that draw random numbers or call Python
_CHECKED_EPOCHS = 3
_MIN_ROWS = 20  # fewer could be shuffled alike by chance
_MAX_BATCHES = 2000


def install(on_use: Callable[[], None]) -> None:
    from keras.src.backend.tensorflow.trainer import TFEpochIterator

    as_written = TFEpochIterator._get_iterator

    def batches(epochs: Any) -> Any:
        dataset, state = as_written(epochs), vars(epochs).setdefault("_reuse", {"asked": 0, "batches": None})
        state["asked"] += 1
        # Keras asks twice per epoch. A fit of an epoch or two is not worth the check.
        if state["asked"] == 2 * _CHECKED_EPOCHS:
            try:
                state["batches"] = _repeating_batches(epochs, dataset)
            except Exception as error:
                log.debug("A Keras fit runs as written: %r", error)
        if not state["batches"]:
            return dataset
        on_use()
        return state["batches"]

    TFEpochIterator._get_iterator = batches


def _repeating_batches(epochs: Any, dataset: Any) -> list[Any] | None:
    from keras.src.trainers.data_adapters.array_data_adapter import ArrayDataAdapter

    adapter = epochs.data_adapter
    if type(adapter) is not ArrayDataAdapter or not isinstance(dataset, tf.data.Dataset):
        return None
    if epochs.steps_per_execution != 1 or epochs.steps_per_epoch is not None:
        return None
    if adapter._num_samples < _MIN_ROWS or adapter.num_batches > _MAX_BATCHES:
        return None
    # Reading such a pipeline here would use up random numbers that Keras was going to get.
    if any(map(_draws_anew, _nodes(dataset))):
        return None
    first = list(dataset)
    return first if all(bits(list(dataset)) == bits(first) for _ in range(_CHECKED_EPOCHS - 1)) else None


def _nodes(dataset: Any) -> list[Any]:
    serialised = dataset._as_serialized_graph(external_state_policy=tf.data.experimental.ExternalStatePolicy.IGNORE)
    graph = tf.compat.v1.GraphDef.FromString(serialised.numpy())
    return [*graph.node, *(node for function in graph.library.function for node in function.node_def)]


def _draws_anew(node: Any) -> bool:
    if node.op == "RandomShuffle" and (node.attr["seed"].i or node.attr["seed2"].i):
        return not _seeded_shuffles_restart()
    return bool(_DRAWS.match(node.op))


@functools.cache
def _seeded_shuffles_restart() -> bool:
    """Whether this TensorFlow starts a seeded shuffle from its seed on every pass over a dataset."""
    shuffle = tf.autograph.experimental.do_not_convert(
        lambda _: tf.raw_ops.RandomShuffle(value=tf.range(_MIN_ROWS), seed=1, seed2=1)
    )
    dataset = tf.data.Dataset.range(1).map(shuffle)
    return bool(bits(list(dataset)) == bits(list(dataset)))
