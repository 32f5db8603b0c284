"""Finds and loads problem files: the exam's own first, then the built-in ones."""

import hashlib
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from grader.errors import GraderError, suggest
from grader.files import packaged
from grader.model.faults import fault_in as fault_in
from grader.model.problem import Problem


class Bank:
    def __init__(self, exam_folder: Path | None = None) -> None:
        folders = [packaged("builtin_problems"), *([exam_folder / "problems"] if exam_folder else [])]
        self.paths = {path.stem: path for folder in folders for path in sorted(folder.glob("[!_.]*.py"))}

    def path(self, name: str) -> Path:
        if name not in self.paths:
            raise GraderError(f"There is no problem '{name}'. {suggest(name, self.paths)}")
        return self.paths[name]

    def digest(self, name: str) -> str:
        return hashlib.sha256(self.path(name).read_bytes()).hexdigest()

    def load(self, name: str) -> Problem:
        path = self.path(name)
        namespace: dict[str, Any] = {"__name__": name, "__file__": str(path)}
        with self.blaming(name):
            exec(compile(path.read_bytes(), path, "exec"), namespace)
        problem = namespace.get("problem")
        if not isinstance(problem, Problem):
            raise GraderError(f"{path}: no problem is defined. End the file with `problem = Problem(...)`.")
        return replace(problem, name=name, summary=(namespace.get("__doc__") or "").strip().partition("\n")[0])

    @contextmanager
    def blaming(self, name: str | None) -> Iterator[None]:
        """Report an exception that passed through a problem's file with the line there."""
        try:
            yield
        except GraderError:
            raise
        except Exception as error:
            path = str(self.paths.get(name or ""))
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
            if isinstance(error, SyntaxError) and error.filename == path:
                lines.append(error.lineno)
            if not lines:
                raise
            summary = str(error).strip().partition("\n")[0]
            raise GraderError(f"{path}, line {lines[-1]}: {type(error).__name__}: {summary}") from error
