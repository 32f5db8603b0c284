"""TensorFlow, imported when it is first used, so that listing or checking problems takes no seconds."""

import os
from importlib import import_module
from typing import Any

# Keeps TensorFlow's start-up notes off the terminal, and its arithmetic the same on every processor.
TENSORFLOW_ENVIRONMENT = {"TF_CPP_MIN_LOG_LEVEL": "3", "TF_ENABLE_ONEDNN_OPTS": "0", "CUDA_VISIBLE_DEVICES": "-1"}


class _LazyTensorFlow:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        for variable, value in TENSORFLOW_ENVIRONMENT.items():
            os.environ.setdefault(variable, value)
        member = getattr(import_module("tensorflow"), name)
        setattr(self, name, member)
        return member


tf: Any = _LazyTensorFlow()
