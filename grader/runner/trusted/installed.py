"""What is installed on this machine, found without importing any of it."""

import platform
from contextlib import suppress
from importlib import metadata

from grader.portable.receipts import LIBRARIES

# Where pip's name for a library is not the name that imports it.
_DISTRIBUTIONS = {"sklearn": ["scikit-learn"], "tensorflow": ["tensorflow", "tensorflow-cpu", "tf-nightly"]}


def versions() -> dict[str, str]:
    """Of Python and of each library that a receipt may name, by import name."""
    found = {"python": platform.python_version()}
    for library in LIBRARIES:
        for distribution in _DISTRIBUTIONS.get(library, [library]):
            with suppress(metadata.PackageNotFoundError):
                found.setdefault(library, metadata.version(distribution))
    return found
