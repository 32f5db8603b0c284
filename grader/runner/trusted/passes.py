"""One pass of one child over a notebook, as the grader knows it from the child's messages."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import psutil

from grader.portable.records import Answer
from grader.records.run import Failure, Job, Output, Outputs
from grader.runner.trusted.messages import MAX_IMAGES, Message

Position = tuple[int, int]  # a cell's number, and a top-level statement in it


@dataclass(frozen=True)
class Child:
    process: psutil.Process
    job: IO[bytes]
    reports: IO[bytes]
    scratch: Path
    inherited_memory: int = 0  # the warm process's libraries, which are not the student's doing


Launch = Callable[[], AbstractContextManager[Child]]


class RunnerFault(Exception):
    """We failed, not the student."""


@dataclass
class Pass:
    job: Job
    seconds_left: float  # for the whole notebook, of CPU time and sleep together
    position: Position = (0, 0)
    answers: dict[tuple[Position, str], tuple[Answer, str]] = field(default_factory=dict)
    failures: dict[int, Failure] = field(default_factory=dict)
    outputs: Outputs = field(default_factory=dict)
    seconds: dict[int, float] = field(default_factory=dict)
    ready: bool = False
    done: bool = False
    compiled_cells: set[int] = field(default_factory=set)
    broken: str = "the process ended before it was ready"
    stopped_by: str | None = None
    stopped_at: Position = (0, 0)

    def __post_init__(self) -> None:
        self._cells = {cell.number for cell in self.job.cells}

    def stop(self, cause: str) -> None:
        if not self.stopped_by:
            self.stopped_by, self.stopped_at = cause, self.position

    def note(self, message: Message) -> None:
        cell = self.position[0]
        if not self.ready:
            self.ready, self.broken = message.says == "ready", message.text
        elif self.stopped_by:
            return
        elif message.says == "at" and message.cell in self._cells:
            # Only forwards, or a child could restart its own clock for ever.
            self.position = max(self.position, (message.cell, message.statement))
        elif message.says == "answer" and message.question in self.job.sheet["questions"]:
            names = {field["name"] for field in self.job.sheet["questions"][message.question]["fields"]}
            values = {name: value for name, value in message.values.items() if name in names}
            self.answers[self.position, message.question] = Answer(values, message.faults), message.origin
        elif message.says == "output":
            room = MAX_IMAGES - sum(len(output.images) for output in self.outputs.values())
            self.outputs[cell] = Output(message.text, message.images[:room])
        elif message.says == "failed":
            self.failures[cell] = Failure(
                cell,
                "exception",
                message.text,
                message.traceback,
                message.package,
                message.exception,
                self.position[1],
                message.may_be_ours,
            )
        elif message.says == "fatal":
            self.stop(message.cause)
        if message.says == "compiled":
            self.compiled_cells.add(cell)
        self.done |= message.says == "done"
