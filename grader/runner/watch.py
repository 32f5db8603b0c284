"""Follows one pass over a notebook from outside, and ends it when it passes a limit."""

import json
import os
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import psutil

from grader.model.run import Failure, Job, Output, Outputs
from grader.portable.records import Answer
from grader.runner.messages import MAX_IMAGES, Message, receive

MAX_DISK = 256 * 2**20
_MAX_FILES = 10_000
_MAX_THREADS = 200
_POLL_SECONDS = 0.1
_IDLE_GRACE_SECONDS = 10
_START_SECONDS = 600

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
    compiled: bool = False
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
            self.failures[cell] = Failure(cell, "exception", message.text, message.traceback, message.package)
        elif message.says == "fatal":
            self.stop(message.cause)
        self.compiled |= message.says == "compiled"
        self.done |= message.says == "done"


def watch(launch: Launch, job: Job, cuts: dict[int, int], seconds_left: float) -> Pass:
    """Run the job once. `cuts` gives, by cell, the statement from which it is skipped."""
    state = Pass(job, seconds_left)

    def talk(child: Child) -> None:
        request = vars(job) | {"cells": [vars(cell) for cell in job.cells], "cuts": list(cuts.items())}
        with suppress(OSError), child.job:
            child.job.write(json.dumps(request).encode())
        if not receive(child.reports, state.note):
            state.stop("output")

    with launch() as child:
        reader = threading.Thread(target=talk, args=(child,), daemon=True)
        reader.start()
        try:
            _enforce_limits(child, state, reader)
        finally:
            with suppress(psutil.Error):
                child.process.kill()
            reader.join()
    if not state.ready:
        raise RunnerFault(state.broken)
    if not state.done:
        state.stop("crash")
    return state


def _enforce_limits(child: Child, state: Pass, reader: threading.Thread) -> None:
    """Limits count CPU time and time asleep, never time spent waiting for a core."""
    job, process = state.job, child.process
    cell, cell_began, idle, polls = -1, 0.0, 0.0, 0
    clock, cpu, baseline = time.monotonic(), 0.0, 0
    while not state.stopped_by:
        reader.join(_POLL_SECONDS)
        if not reader.is_alive():
            return
        try:
            with process.oneshot():
                used, memory, threads = sum(process.cpu_times()[:2]), process.memory_info().rss, process.num_threads()
                running = process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        except psutil.Error:
            continue  # it has ended; its last messages are still to be read
        # Capped, so that a suspended laptop is not taken for a sleeping notebook.
        elapsed, clock = min(time.monotonic() - clock, 1.0), time.monotonic()
        asleep = 0.0 if running else max(0.0, elapsed - (used - cpu))
        if state.position[0] != cell:
            cell, cell_began, idle = state.position[0], used, 0.0
        else:
            idle += asleep
        state.seconds_left -= used - cpu + asleep
        cpu, polls = used, polls + 1
        if not cell:
            baseline = memory
            if polls * _POLL_SECONDS > _START_SECONDS:
                state.stop("sleep")
            continue
        if cpu - cell_began >= 1:
            state.seconds[cell] = round(cpu - cell_began, 1)
        exceeded = {
            "time": cpu - cell_began > job.cell_seconds or state.seconds_left < 0,
            "sleep": idle > job.cell_seconds + _IDLE_GRACE_SECONDS,
            "memory": memory - max(baseline, child.inherited_memory) > job.memory_mb * 2**20,
            "threads": threads > _MAX_THREADS,
            "disk": _fills_disk(child),
        }
        if cause := next((cause for cause, passed in exceeded.items() if passed), None):
            state.stop(cause)


def _fills_disk(child: Child) -> bool:
    size, count, folders = 0, 0, [str(child.scratch)]
    # An open file that was deleted still takes room, and shows only among the process's descriptors.
    with suppress(OSError):
        statuses = [entry.stat() for entry in os.scandir(f"/proc/{child.process.pid}/fd")]
        size += sum(status.st_size for status in statuses if status.st_nlink == 0)
    while folders and count <= _MAX_FILES:
        try:
            for entry in os.scandir(folders.pop()):
                count, size = count + 1, size + entry.stat(follow_symlinks=False).st_size
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return True  # nested too deeply to measure
    return size > MAX_DISK or count > _MAX_FILES
