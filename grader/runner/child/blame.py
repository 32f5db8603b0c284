"""Says whether a cell's error may be ours, that is, whether the same cell may have run on the student's machine.

A plain slip is the student's own. Where this cannot tell, it sides with the student, and a TA looks.
"""

import re
import subprocess
import sys
import traceback
from collections.abc import Iterator
from difflib import SequenceMatcher
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

import numpy as np

from grader.runner.child import stand_ins
from grader.runner.child.imports import LIBRARY_FOLDERS

Cause = Literal["package", "interface", "sandbox"]

_GRADER_FOLDER = str(Path(__file__).parents[2])
_WRITTEN_MODULE = re.compile(r"^[ \t]*%%(?:writefile|file)\b.*?(\w+)\.py\b", re.MULTILINE)
_GUARDED_IMPORT = re.compile(r"^(?:[ \t]+|try: *)(?:import|from) (\w+)(.*)", re.MULTILINE)

_NO_SUCH_THING_HERE = re.compile(
    r"Operation not permitted|Permission denied|No such file|File not found|URL fetch|no display|\bcuda\b|\b[GT]PU",
    re.IGNORECASE,
)
_ASKS_FOR_HARDWARE = re.compile(r"\b(?:cuda|gpus?|physical_devices)\b", re.IGNORECASE)
_FROM_AN_EMPTY_REPLY = (LookupError, StopIteration, ValueError, ZeroDivisionError, SyntaxError, AssertionError)
_NOT_IN_MODULE = re.compile(r"module '([\w.]+)' has no attribute '(\w+)'")
_BAD_CALL = re.compile(r"([\w.<>]+)\(\) (?:got |takes |missing )")
# These may differ between versions even where no line of the library's Python is in the traceback.
_VERSION_RULE = re.compile(
    r"keyword argument|0-dimensional arrays|Cannot cast|out of bounds for u?int|inhomogeneous|avoid copy|data type"
    r"|\bVariable|KerasTensor|deprecated|removed|no longer|empty array is ambiguous"
)
# Keras 2 took these shapes, and Keras 3 does not.
_KERAS_SHAPE_RULE = re.compile(r"same rank|Invalid input shape|min_ndim|to a shape|Unrecognized keyword")
_SLIP = re.compile(
    r"compatible shapes?|shapes? .*(?:match|aligned|incompatible)|broadcast|reshape|size-incompatible|must match"
    r"|same (?:first dimension|length|size|shape|number)|dimensions? must|mismatch in its|cannot be multiplied"
    r"|inconsistent numbers|Expected 2D array|is incompatible with the layer|out of (?:bounds|range)"
    r"|more than one element|truth value of a (?:Series|DataFrame)|Singular matrix|positive definite"
    r"|No gradients provided|non-persistent|NoneType|\(None\)|does not require grad|must call `compile",
    re.IGNORECASE,
)
_ARRAY_MEMBERS_THAT_CAME_OR_WENT = {"ptp", "itemset", "newbyteorder", "tostring", "mT", "device", "to_device"}


class Blame:
    def __init__(self, sources: list[str], namespace: dict[str, Any]) -> None:
        self._own_modules = {name for source in sources for name in _WRITTEN_MODULE.findall(source)}
        self._sources, self._namespace = sources, namespace
        self.begin_cell()

    def begin_cell(self) -> None:
        self._replies_before = stand_ins.replies_made_up

    def may_be_ours(self, error: BaseException) -> Cause | None:
        for link in _chain(error):
            if isinstance(link, ModuleNotFoundError) and self._is_missing_package(link):
                return "package"
            if _is_sandbox(link):
                return "sandbox"
        if self._lost_import(error):
            return "package"
        if stand_ins.replies_made_up > self._replies_before and isinstance(error, _FROM_AN_EMPTY_REPLY):
            return "sandbox"
        return "interface" if self._is_interface(error) else None

    def package_to_install(self, error: BaseException) -> str | None:
        for link in _chain(error):
            if isinstance(link, ModuleNotFoundError) and self._is_missing_package(link):
                return link.name if _can_be_installed(link.name or "") else None
        return self._lost_import(error)

    def _lost_import(self, error: BaseException) -> str | None:
        """The package behind an undefined name, where a `try` hid that its import failed."""
        if isinstance(error, NameError):
            for package, rest in _GUARDED_IMPORT.findall("\n".join(self._sources)):
                gives_name = error.name in [package, *re.findall(r"\w+", rest.partition("#")[0])]
                if gives_name and _can_be_installed(package) and not self._is_own_module(package):
                    return None if package in sys.modules or find_spec(package) else package
        return None

    def _is_missing_package(self, error: ModuleNotFoundError) -> bool:
        parent = sys.modules.get((error.name or "").rpartition(".")[0])
        # A part that an installed library lacks is its interface. A bare namespace, such as `google`, is no library.
        return not self._is_own_module(error.name) and not getattr(parent, "__file__", None)

    def _is_own_module(self, name: str | None) -> bool:
        parts = (name or "").split(".")
        file = getattr(sys.modules.get(parts[0]), "__file__", None)
        if file:
            return not file.startswith((*LIBRARY_FOLDERS, _GRADER_FOLDER))
        return parts[0] == "__main__" or parts[-1] in self._own_modules

    def _is_interface(self, error: BaseException) -> bool:
        message = str(error)
        if isinstance(error, ImportError):
            return not self._is_own_module(error.name)
        if isinstance(error, SyntaxError):
            return _may_be_newer_python(error)
        if isinstance(error, NameError | ZeroDivisionError | RecursionError):
            return False
        if isinstance(error, AttributeError) and error.name and error.obj is not None:
            return self._may_have_attribute_elsewhere(error, error.obj, error.name)
        # An error inside `tf.function` is made anew, with only its message.
        if isinstance(error, AttributeError) and (lack := _NOT_IN_MODULE.search(message)) and lack[1] in sys.modules:
            return self._may_have_attribute_elsewhere(error, sys.modules[lack[1]], lack[2])
        if isinstance(error, TypeError) and (call := _BAD_CALL.search(message)):
            return not self._is_own_function(call[1])
        if _KERAS_SHAPE_RULE.search(message):
            return True
        if isinstance(error, LookupError):
            # Keras renamed the entries of its history.
            return isinstance(error, KeyError) and message.strip("'") in ("acc", "val_acc", "lr", "learning_rate")
        if not isinstance(error, OverflowError) and _SLIP.search(message):
            return False
        return _raised_in_library(error) or (not _raised_by_hand(error) and bool(_VERSION_RULE.search(message)))

    def _may_have_attribute_elsewhere(self, error: AttributeError, owner: Any, name: str) -> bool:
        if isinstance(owner, np.ndarray | np.generic):
            return name in _ARRAY_MEMBERS_THAT_CAME_OR_WENT or _raised_in_library(error)
        if isinstance(owner, ModuleType):
            homes = [owner.__name__]
        else:
            homes = [kind.__module__ for kind in (owner if isinstance(owner, type) else type(owner)).__mro__]
        if all(home == "builtins" or self._is_own_module(home) for home in homes):
            return _raised_in_library(error)
        # A library that has dropped a name often says more than Python does, as NumPy does for `np.NaN`.
        says_no_more = str(error).rstrip(". \n").endswith(f"'{name}'")
        return not (says_no_more and any(_is_typo(name, known) for known in dir(owner)))

    def _is_own_function(self, qualified_name: str) -> bool:
        root = qualified_name.partition(".")[0]
        owners = [self._namespace, *(vars(sys.modules[name]) for name in self._own_modules & set(sys.modules))]
        homes = [getattr(owner.get(root), "__module__", None) for owner in owners]
        return root == "<lambda>" or any(self._is_own_module(home) for home in homes if home)


def _can_be_installed(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_]\w{0,59}", name, re.ASCII)) and name not in sys.stdlib_module_names


def _chain(error: BaseException) -> Iterator[BaseException]:
    """The error, and those that a library turned into it."""
    link: BaseException | None = error
    for _ in range(10):
        if link is None:
            return
        yield link
        link = link.__cause__ or (link.__context__ if _raised_in_library(link) or _raised_by_hand(link) else None)


def _is_sandbox(error: BaseException) -> bool:
    if isinstance(error, OSError | subprocess.SubprocessError):
        return True
    if isinstance(error, NameError | SyntaxError | AttributeError | ImportError):
        return False
    if isinstance(error, IndexError | AssertionError) and _ASKS_FOR_HARDWARE.search(_last_frame(error).line or ""):
        return True
    return bool(_NO_SUCH_THING_HERE.search(str(error)))


def _last_frame(error: BaseException) -> traceback.FrameSummary:
    return (traceback.extract_tb(error.__traceback__) or [traceback.FrameSummary("", 0, "")])[-1]


def _raised_in_library(error: BaseException) -> bool:
    file = _last_frame(error).filename
    if file.startswith(_GRADER_FOLDER):
        return not file.startswith(f"{_GRADER_FOLDER}/portable")  # `exam` refuses the same things everywhere
    return file.startswith(LIBRARY_FOLDERS) or file.endswith((".pyx", ".pxi")) or "__autograph_generated" in file


def _raised_by_hand(error: BaseException) -> bool:
    return (_last_frame(error).line or "").startswith(("raise ", "assert "))


def _may_be_newer_python(error: SyntaxError) -> bool:
    """Python 3.12 freed what an f-string may hold, and brought type parameters."""
    newer = r"\b[rR]?[fF][rR]?['\"].*\{|^\s*(?:type \w+|(?:def|class) \w+\[)"
    return sys.version_info < (3, 12) and ("f-string" in error.msg or bool(re.search(newer, error.text or "")))


def _is_typo(written: str, known: str) -> bool:
    """One letter added, dropped, changed or swapped. An ending alone is more often a renaming: `reset_states`."""
    written, known = written.lower(), known.lower()
    if len(written) < 4 or known.startswith("_") or (written != known and written.rstrip("s_") == known.rstrip("s_")):
        return False
    shared = sum(block.size for block in SequenceMatcher(None, written, known).get_matching_blocks())
    return max(len(written), len(known)) - shared <= 1
