"""What is installed on this machine, found without importing any of it."""

import hashlib
import os
import platform
import site
from contextlib import suppress
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path

from grader.portable.receipts import LIBRARIES

# Our code that takes part in a run, within the package.
_OWN_CODE = ("runner/**/*.py", "portable/**/*.py", "records/run.py", "model/lazy.py")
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


def library_settings() -> dict[str, str]:
    """The environment variables that say how numerical libraries are found and run on this machine."""
    return {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "OPENBLAS_CORETYPE") if name in os.environ}


def fingerprint() -> str:
    """Changes with anything installed here that can change a run: Python, any package, or the runner itself."""
    digest = hashlib.sha256(repr((platform.machine(), versions(), _packages(), library_settings())).encode())
    package = Path(__file__).parents[2]
    for pattern in _OWN_CODE:
        for path in sorted(package.glob(pattern)):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def has_module(name: str) -> bool:
    """Whether a child could import it. This also finds a file copied in by hand, which `fingerprint` does not see."""
    return PathFinder.find_spec(name, _site_folders()) is not None


def _packages() -> list[str]:
    """Each installed package has a folder of metadata, with the version in its name."""
    names = [name for folder in _site_folders() for name in os.listdir(folder)]
    return sorted(name for name in names if name.endswith((".dist-info", ".egg-info", ".pth")))


def _site_folders() -> list[str]:
    folders = [*site.getsitepackages(), *([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])]
    return [folder for folder in folders if os.path.isdir(folder)]
