"""A notebook to run, and what came of it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from grader.portable.records import Answer
from grader.records.submission import Cell


@dataclass(frozen=True)
class Failure:
    cell: int
    cause: str  # exception, or one of the limits: time, sleep, memory, output, disk, threads, crash
    summary: str = ""
    traceback: str = ""
    missing_package: str | None = None
    exception: str = ""  # the class's name, as a saved notebook records it in `ename`
    statement: int = 0  # the top-level statement that failed, from 0; those before it ran
    # Why the same cell may have run on the student's machine: a package that we lack, a library whose interface
    # differs between versions, or something that the sandbox forbids. None where the fault is plainly their own.
    may_be_ours: Literal["package", "interface", "sandbox"] | None = None


@dataclass(frozen=True)
class Job:
    """All that a worker is given. It holds no key, name or secret."""

    cells: list[Cell]
    sheet: dict[str, Any]
    cell_seconds: float
    memory_mb: int
    compile_loops: bool = True
    overran: list[Failure] = field(default_factory=list)  # from `Run.overran`: skipped, not waited for again


@dataclass
class Run:
    answers: dict[str, Answer] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)  # by question: gradient, typed or computed
    failures: list[Failure] = field(default_factory=list)
    seconds: dict[int, float] = field(default_factory=dict)  # CPU time of the cells that took over a second
    finished: bool = True
    compiled: bool = False
    compiled_cells: list[int] = field(default_factory=list)  # those in which compiled code ran
    versions: dict[str, str] = field(default_factory=dict)  # of Python and the libraries where it ran, by import name
    # Statements that ran out of time before any compiled code had run, and gave no answer. A run as written would only
    # wait for them again.
    overran: list[Failure] = field(default_factory=list)
    error: str | None = None  # our failure, never the student's

    @property
    def missing_packages(self) -> list[str]:
        return sorted({failure.missing_package for failure in self.failures if failure.missing_package})


@dataclass
class Output:
    text: str = ""
    images: list[str] = field(default_factory=list)  # PNG, in base64


Outputs = dict[int, Output]
