"""A notebook to run, and what came of it."""

from dataclasses import dataclass, field
from typing import Any

from grader.portable.records import Answer
from grader.records.submission import Cell


@dataclass(frozen=True)
class Job:
    """All that a worker is given. It holds no key, name or secret."""

    cells: list[Cell]
    sheet: dict[str, Any]
    cell_seconds: float
    memory_mb: int
    compile_loops: bool = True


@dataclass(frozen=True)
class Failure:
    cell: int
    cause: str  # exception, or one of the limits: time, sleep, memory, output, disk, threads, crash
    summary: str = ""
    traceback: str = ""
    missing_package: str | None = None


@dataclass
class Run:
    answers: dict[str, Answer] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)  # by question: gradient, typed or computed
    failures: list[Failure] = field(default_factory=list)
    seconds: dict[int, float] = field(default_factory=dict)  # CPU time of the cells that took over a second
    finished: bool = True
    compiled: bool = False
    error: str | None = None  # our failure, never the student's

    @property
    def missing_packages(self) -> list[str]:
        return sorted({failure.missing_package for failure in self.failures if failure.missing_package})


@dataclass
class Output:
    text: str = ""
    images: list[str] = field(default_factory=list)  # PNG, in base64


Outputs = dict[int, Output]
