"""The libraries that students use: which to import before forking, and under what settings."""

import re
from collections.abc import Iterable
from pathlib import Path

from grader.runner.frameworks import FRAMEWORKS

# By the word that shows a notebook's need of it. PyTorch, JAX and tf_keras are left for the child to import: they
# bring runtimes or register hooks of their own, which classmates should not inherit.
_HEAVY = {
    "tensorflow|keras": ["tensorflow", "tensorflow.experimental.numpy"],
    "keras": ["keras", "tensorflow.keras"],
    "pandas|seaborn|statsmodels": ["pandas"],
    "matplotlib|pylab|pandas|seaborn|statsmodels|sklearn|sympy": [
        "matplotlib.pyplot",
        "matplotlib.backends.backend_agg",
    ],
    "scipy|seaborn|statsmodels|sklearn": ["scipy.optimize", "scipy.stats"],
    "seaborn": ["seaborn"],
    "sklearn": ["sklearn.linear_model"],
    "statsmodels": ["statsmodels.api"],
    "sympy": ["sympy"],
    "tqdm": ["tqdm.auto"],
}


def needed_by(sources: Iterable[str]) -> set[str]:
    code = "\n".join(sources)
    return {module for words, modules in _HEAVY.items() if re.search(words, code) for module in modules}


def environment(home: Path) -> dict[str, str]:
    """One thread everywhere: it is what makes forking safe, and results the same on any number of cores."""
    threads = ["OMP", "OPENBLAS", "MKL", "NUMEXPR"]
    return {
        **{name: value for framework in FRAMEWORKS for name, value in framework.environment.items()},
        **{f"{library}_NUM_THREADS": "1" for library in threads},
        "VECLIB_MAXIMUM_THREADS": "1",
        "MPLBACKEND": "agg",
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "USER": "student",  # or `getpass.getuser` asks a file that the sandbox hides
        **dict.fromkeys(["MPLCONFIGDIR", "KERAS_HOME", "IPYTHONDIR"], str(home)),
    }
