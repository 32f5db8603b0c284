"""The code that keys are made with: problem files, and the instructor's key functions."""

import hashlib
import inspect
import sys
import traceback
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.errors import GraderError, suggest
from grader.model.bank import Bank
from grader.model.problem import Problem


class Sources:
    def __init__(self, folder: Path) -> None:
        self.folder, self.bank = folder, Bank(folder)
        self._problems: dict[str, Problem] = {}
        self._files: dict[Path, dict[str, Any]] = {}

    def problem(self, name: str) -> Problem:
        if name not in self._problems:
            self._problems[name] = self.bank.load(name)
        return self._problems[name]

    def path(self, reference: str) -> Path:
        return self.folder / reference.rpartition(":")[0]

    def function(self, reference: str) -> Callable[..., Any]:
        """`reference` is like `keys.py:mean_wait`."""
        path, name = self.path(reference), reference.rpartition(":")[2]
        functions = self._functions(path)
        if name not in functions:
            raise GraderError(f"{path}: there is no function '{name}'. {suggest(name, functions)}")
        return functions[name]

    def has(self, reference: str) -> bool:
        return reference.rpartition(":")[2] in self._functions(self.path(reference))

    def _functions(self, path: Path) -> dict[str, Callable[..., Any]]:
        if path not in self._files:
            # `dataclass` looks its class's module up by name.
            module = sys.modules[f"_keys_{path.stem}"] = ModuleType(f"_keys_{path.stem}")
            module.__file__ = str(path)
            try:
                exec(compile(path.read_bytes(), path, "exec"), vars(module))
            except (Exception, SystemExit) as error:
                raise GraderError(describe(error, path)) from error
            self._files[path] = vars(module)
        return {name: value for name, value in self._files[path].items() if inspect.isfunction(as_written(value))}

    def digest(self, problems: Iterable[str], references: list[str]) -> str | None:
        """Of the instructor's own files among these. None if a file has gone."""
        names, paths = set(problems), sorted({self.path(reference) for reference in references})
        if references:
            # A key function may fit any of the exam's own problems.
            names |= {name for name in self.bank.paths if self.is_own(name)}
        if not names <= set(self.bank.paths) or not all(path.is_file() for path in paths):
            return None
        digests = [self.bank.digest(name) for name in sorted(names) if self.is_own(name)]
        return " ".join(digests + [hashlib.sha256(path.read_bytes()).hexdigest() for path in paths])

    def is_own(self, problem: str) -> bool:
        return self.bank.path(problem).parent == self.folder / "problems"


def as_written(function: Any) -> Any:
    """The `def` behind a partial, or behind a decorator such as `tf.function`."""
    while isinstance(function, partial):
        function = function.func
    return inspect.unwrap(function) if callable(function) else function


def describe(error: BaseException, path: Path | str) -> str:
    """An exception, with the last line of the instructor's file that it passed through."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    if isinstance(error, SyntaxError):
        lines.append(error.lineno)
    place = f"{path}, line {lines[-1]}" if lines else str(path)
    return f"{place}: {type(error).__name__}: {str(error).strip().partition(chr(10))[0].rstrip('.')}"
