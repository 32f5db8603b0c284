"""Runs one notebook to its end, whatever its cells do.

A statement that has to be killed is treated like one that raised: a fresh child runs the notebook again and skips
from that statement to the end of its cell. Unlike an interrupt, this cannot be caught, works inside a long TensorFlow
call, and leaves the same state on a fast and a slow machine.
"""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

from grader.portable.records import Answer
from grader.records.run import Failure, Job, Output, Outputs, Run
from grader.runner.trusted.messages import MAX_IMAGES, Message, receive
from grader.runner.trusted.process import Child, Launch, RunnerFault, fills_disk

_MAX_THREADS = 200
_POLL_SECONDS = 0.1
_IDLE_GRACE_SECONDS = 10
_START_SECONDS = 600
MAX_RESTARTS = 12
# A notebook gets this many cells' worth of time in all, and the grace, so that one cannot hold up a batch for days.
_MAX_FULL_CELLS, _GRACE_SECONDS = 20, 120
_EVIDENCE = ("typed", "computed", "gradient")  # from weakest to strongest

Position = tuple[int, int]  # a cell's number, and a top-level statement in it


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


def run_notebook(launch: Launch, job: Job) -> tuple[Run, Outputs]:
    cuts: dict[int, int] = {}
    killed: dict[int, Failure] = {}
    passes: list[Pass] = []
    doubted, seconds_left = None, _MAX_FULL_CELLS * job.cell_seconds + _GRACE_SECONDS
    try:
        while len(passes) <= MAX_RESTARTS and (seconds_left > 0 or not passes):
            last = _run_pass(launch, job, cuts, seconds_left)
            seconds_left = last.seconds_left
            # Something else on the machine may have killed it, so a crash counts only when it happens twice.
            if last.stopped_by == "crash" and doubted != len(passes):
                doubted = len(passes)
                continue
            passes.append(last)
            if not last.stopped_by:
                break
            cell, statement = last.stopped_at
            if not cell:
                raise RunnerFault("the process ended before the first cell")
            # A cell that dies at its own cut was killed by something that an earlier statement left running.
            cuts[cell] = min(statement, max(cuts.get(cell, statement + 1) - 1, 0))
            killed[cell] = Failure(cell, last.stopped_by, statement=cuts[cell])
    except RunnerFault as fault:
        return Run(error=str(fault)), {}
    failures = last.failures | killed
    compiled_cells = {cell for earlier in passes for cell in earlier.compiled_cells}
    run = Run(
        failures=[failures[cell] for cell in sorted(failures)],
        seconds=last.seconds,
        finished=not last.stopped_by,
        compiled=bool(compiled_cells),
        compiled_cells=sorted(compiled_cells),
    )
    _merge_answers(run, passes)
    return run, last.outputs


def _run_pass(launch: Launch, job: Job, cuts: dict[int, int], seconds_left: float) -> Pass:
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
            "disk": fills_disk(child),
        }
        if cause := next((cause for cause, passed in exceeded.items() if passed), None):
            state.stop(cause)


def _merge_answers(run: Run, passes: list[Pass]) -> None:
    """In notebook order, so that an answer from a killed statement stands until a later one replaces it."""
    given = {place: answer for earlier in passes for place, answer in earlier.answers.items()}
    origins: dict[str, dict[str, str]] = {}
    for (_, question), (answer, origin) in sorted(given.items(), key=lambda item: item[0]):
        before = run.answers.get(question, Answer())
        kept = {name: value for name, value in before.values.items() if name not in answer.faults}
        by_field = origins.setdefault(question, {})
        for name, value in answer.values.items():
            if before.values.get(name) != value:
                by_field[name] = origin
        run.answers[question] = Answer(kept | answer.values, answer.faults)
        run.origins[question] = max(by_field.values(), key=_EVIDENCE.index, default=origin)
