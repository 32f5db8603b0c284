"""Virtual environments for tests. Hard links stand in for downloading TensorFlow again."""

import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

from support import ROOT

# No test of an installation imports these, and they are most of the files.
_UNUSED = ("torch", "jax", "jaxlib", "playwright", "mypy", "include", "tests")


def public_base():
    """A Python of this version that every user may read, if there is one."""
    name = f"python{sys.version_info.major}.{sys.version_info.minor}"
    for python in (Path(sys.executable).resolve(), Path("/usr/bin", name), Path("/usr/local/bin", name)):
        if python.exists() and all(folder.stat().st_mode & 1 for folder in python.resolve().parents):
            return python
    return None


def with_libraries(environment, base=sys.executable):
    """A new environment with all that is installed here but the grader. Returns its site-packages."""
    subprocess.run([base, "-m", "venv", "--without-pip", environment], check=True)
    packages, ours = next(environment.glob("lib/*/site-packages")), Path(site.getsitepackages()[0])
    link = os.link if packages.stat().st_dev == ours.stat().st_dev else shutil.copy
    ignore = shutil.ignore_patterns("*mle_grader*", "grader", "grader_test_*", ".test-*", *_UNUSED)
    shutil.copytree(ours, packages, ignore=ignore, copy_function=link, dirs_exist_ok=True)
    return packages


def public_python(environment):
    """The interpreter of an environment with a copy of the grader, which every user may read."""
    if not (base := public_base()):
        return None
    packages = with_libraries(environment, base)
    for source, name in [("grader", ""), ("problems", "builtin_problems"), ("templates", "templates")]:
        shutil.copytree(ROOT / source, packages / "grader" / name)
    for metadata in Path(site.getsitepackages()[0]).glob("mle_grader-*.dist-info"):
        shutil.copytree(metadata, packages / metadata.name)
    return environment / "bin/python"
