"""Keras `fit` spends most of a short epoch rebuilding its input pipeline, even when it yields the same batches.

Where the first epochs over plain arrays give the same bits in the same order, later epochs reuse those batches. The
model, the training step and the callbacks are Keras's own, untouched.
"""

import re
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from grader.runner.child.speedup.plan import bits

_DRAWS = re.compile("(?!Stateless).*(Random|Shuffle|Py)")
_CHECKED_EPOCHS = 3
_MIN_ROWS = 20  # fewer could be shuffled alike by chance
_MAX_BATCHES = 2000


def install(on_use: Callable[[], None]) -> None:
    try:
        from keras.src.backend.tensorflow.trainer import TFEpochIterator
        from keras.src.trainers.data_adapters.array_data_adapter import ArrayDataAdapter

        as_written = TFEpochIterator._get_iterator
    except (ImportError, AttributeError):
        return

    def batches(epochs: Any) -> Any:
        dataset, state = as_written(epochs), vars(epochs).setdefault("_reuse", {"asked": 0, "batches": None})
        state["asked"] += 1
        # Keras asks twice per epoch. A fit of an epoch or two is not worth the check.
        if state["asked"] == 2 * _CHECKED_EPOCHS and type(epochs.data_adapter) is ArrayDataAdapter:
            state["batches"] = _repeating_batches(epochs, dataset)
        if state["batches"]:
            on_use()
        return state["batches"] or dataset

    TFEpochIterator._get_iterator = batches


def _repeating_batches(epochs: Any, dataset: Any) -> list[Any] | None:
    adapter = epochs.data_adapter
    plain = isinstance(dataset, tf.data.Dataset) and epochs.steps_per_execution == 1 and epochs.steps_per_epoch is None
    if not plain or getattr(adapter, "_num_samples", 0) < _MIN_ROWS or adapter.num_batches > _MAX_BATCHES:
        return None
    # A pipeline that draws random numbers must not be read more often than Keras would read it.
    graph = tf.compat.v1.GraphDef.FromString(_serialised(dataset))
    nodes = [*graph.node, *(node for function in graph.library.function for node in function.node_def)]
    if any(_DRAWS.match(node.op) for node in nodes):
        return None
    first = list(dataset)
    return first if all(bits(list(dataset)) == bits(first) for _ in range(_CHECKED_EPOCHS - 1)) else None


def _serialised(dataset: Any) -> bytes:
    return dataset._as_serialized_graph(external_state_policy=tf.data.experimental.ExternalStatePolicy.IGNORE).numpy()
