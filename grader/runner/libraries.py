"""The libraries that students use: which to import before forking, and under what settings."""

import re
from collections.abc import Iterable
from pathlib import Path

from grader.model.lazy import TENSORFLOW_ENVIRONMENT

# By the word that shows a notebook's need of it.
_HEAVY = {
    "tensorflow|keras": ["tensorflow", "tensorflow.experimental.numpy"],
    "keras": ["keras", "tensorflow.keras"],
    "pandas": ["pandas"],
    "matplotlib|pandas": ["matplotlib.pyplot", "matplotlib.backends.backend_agg"],
    "scipy": ["scipy.optimize", "scipy.stats"],
    "tqdm": ["tqdm.auto"],
}


def needed_by(sources: Iterable[str]) -> set[str]:
    code = "\n".join(sources)
    return {module for words, modules in _HEAVY.items() if re.search(words, code) for module in modules}


def environment(home: Path) -> dict[str, str]:
    """One thread everywhere: it is what makes forking safe, and results the same on any number of cores."""
    threads = ["OMP", "OPENBLAS", "MKL", "NUMEXPR"]
    return {
        **TENSORFLOW_ENVIRONMENT,
        **{f"{library}_NUM_THREADS": "1" for library in threads},
        "VECLIB_MAXIMUM_THREADS": "1",
        "TF_NUM_INTRAOP_THREADS": "1",
        "TF_NUM_INTEROP_THREADS": "1",
        "KERAS_BACKEND": "tensorflow",
        "MPLBACKEND": "agg",
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        **dict.fromkeys(["MPLCONFIGDIR", "KERAS_HOME", "IPYTHONDIR"], str(home)),
    }
