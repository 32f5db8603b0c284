"""Runs one notebook to its end, whatever its cells do.

A statement that has to be killed is treated like one that raised: a fresh child runs the notebook again and skips
from that statement to the end of its cell. Unlike an interrupt, this cannot be caught, works inside a long TensorFlow
call, and leaves the same state on a fast and a slow machine.
"""

import json
import logging
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

import psutil

from grader.portable.records import Answer
from grader.records.run import Failure, Job, Output, Outputs, Run
from grader.runner.sandbox import MAX_DISK
from grader.runner.trusted.machine import Machine
from grader.runner.trusted.messages import MAX_IMAGES, Message, receive
from grader.runner.trusted.process import (
    Child,
    Interrupted,
    Launch,
    RunnerFault,
    Stopwatch,
    disk_used,
    hides_a_file,
    memory_held,
)

log = logging.getLogger(__name__)

MAX_RESTARTS = 12
_MAX_TRIES = 5  # of one pass, when something outside keeps ending it
_MAX_THREADS = 200
_POLL_SECONDS = 0.1
_IDLE_GRACE_SECONDS = 10
_START_SECONDS = 600
# A notebook gets this many cells' worth of time in all, and the grace, so that one cannot hold up a batch for days.
_MAX_FULL_CELLS, _GRACE_SECONDS = 20, 120
_EVIDENCE = ("typed", "computed", "gradient")  # an answer's origins, from weakest to strongest

Position = tuple[int, int]  # a cell's number, and a top-level statement in it


@dataclass
class Pass:
    """One child's go at a notebook, as the grader knows it from the child's messages."""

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
    broken: str = ""  # the child's own word on why it never became ready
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
    killed = {failure.cell: failure for failure in job.overran}
    cuts = {cell: failure.statement for cell, failure in killed.items()}
    overran = list(job.overran)
    passes: list[Pass] = []
    repeated_pass, seconds_left = None, _MAX_FULL_CELLS * job.cell_seconds + _GRACE_SECONDS
    try:
        while len(passes) <= MAX_RESTARTS and (seconds_left > 0 or not passes):
            last = _run_pass_undisturbed(launch, job, cuts, seconds_left)
            seconds_left = last.seconds_left
            # Not every outside cause can be seen, so a crash counts only when it happens twice in a row.
            if last.stopped_by == "crash" and repeated_pass != len(passes):
                log.info("A notebook crashed in cell %d; trying once more", last.stopped_at[0])
                repeated_pass = len(passes)
                continue
            passes.append(last)
            if not last.stopped_by:
                break
            cell, statement = last.stopped_at
            if not cell:
                raise RunnerFault("the process ended before the first cell")
            if cell in cuts:
                # It was stopped although it was already cut, so an earlier statement left something running.
                statement = min(statement, max(cuts[cell] - 1, 0))
            cuts[cell] = statement
            log.info("Stopped cell %d at statement %d (%s); running the rest again", cell, statement, last.stopped_by)
            killed[cell] = Failure(cell, last.stopped_by, statement=statement)
            if _is_plain_overrun(last):
                overran.append(killed[cell])
    except RunnerFault as fault:
        log.info("A notebook could not be run: %s", fault)
        return Run(error=str(fault)), {}
    failures = last.failures | killed
    compiled_cells = {cell for earlier in passes for cell in earlier.compiled_cells}
    run = Run(
        failures=[failures[cell] for cell in sorted(failures)],
        seconds=last.seconds,
        finished=not last.stopped_by,
        compiled=bool(compiled_cells),
        compiled_cells=sorted(compiled_cells),
        overran=overran,
    )
    _merge_answers(run, passes)
    return run, last.outputs


def _is_plain_overrun(state: Pass) -> bool:
    answered = any(position == state.stopped_at for position, _ in state.answers)
    in_time = state.seconds_left > 0  # or it was the whole notebook's time that ran out, not this cell's
    return state.stopped_by in ("time", "sleep") and in_time and not state.compiled_cells and not answered


def _run_pass_undisturbed(launch: Launch, job: Job, cuts: dict[int, int], seconds_left: float) -> Pass:
    tries = 1
    while True:
        try:
            return _run_pass(launch, job, cuts, seconds_left)
        except Interrupted as interruption:
            if tries == _MAX_TRIES:
                raise
            log.info("Running a notebook again: %s", interruption)
            tries += 1
        except (OSError, MemoryError, RuntimeError) as error:  # the last is "can't start new thread"
            log.info("The machine failed us", exc_info=True)
            raise RunnerFault(f"this machine is short of something: {str(error) or 'memory'}") from error


def _run_pass(launch: Launch, job: Job, cuts: dict[int, int], seconds_left: float) -> Pass:
    """Run the job once. `cuts` gives, by cell, the statement from which it is skipped."""
    state = Pass(job, seconds_left)

    def talk(child: Child) -> None:
        request = vars(job) | {"cells": [vars(cell) for cell in job.cells], "cuts": list(cuts.items())}
        del request["overran"]  # they are among the cuts
        with suppress(OSError), child.job:
            child.job.write(json.dumps(request).encode())
        if not receive(child.reports, state.note):
            state.stop("output")

    with launch() as child:
        reader = threading.Thread(target=talk, args=(child,), daemon=True)
        try:
            machine = Machine(child, job.memory_mb)
            reader.start()
            enforce_limits(child, state, reader, machine)
            if not state.done:
                state.stop("crash")
            # Before we kill the child ourselves, which would hide how it ended.
            machine.check(list(state.failures.values()), state.stopped_by)
        finally:
            with suppress(psutil.Error):
                child.process.kill()
            if reader.is_alive():
                reader.join()
    if not state.ready:
        raise RunnerFault(state.broken or "the process ended before it was ready")
    return state


def enforce_limits(child: Child, state: Pass, reader: threading.Thread, machine: Machine) -> None:
    """Returns when the child has no more to say, or at the first limit that it passes."""
    job, clock, allowed = state.job, Stopwatch(child.process), state.seconds_left
    cell, cpu_before, asleep_before = 0, 0.0, 0.0
    libraries = memory_held(child.forked_from) if child.forked_from else 0
    for poll in count(1):
        reader.join(_POLL_SECONDS)
        if state.stopped_by or not reader.is_alive():
            return
        try:
            clock.update()
            memory, threads = memory_held(child.process), child.process.num_threads()
        except psutil.Error:
            continue  # it has ended; its last messages are still to be read
        state.seconds_left = allowed - clock.cpu - clock.asleep
        if state.position[0] != cell:
            cell, cpu_before, asleep_before = state.position[0], clock.cpu, clock.asleep
        if not cell:
            libraries = max(libraries, memory)
            if poll * _POLL_SECONDS > _START_SECONDS:
                state.stop("sleep")
            continue
        if clock.cpu - cpu_before >= 1:
            state.seconds[cell] = round(clock.cpu - cpu_before, 1)
        machine.note_disk(disk := disk_used(child))
        exceeded = {
            "time": clock.cpu - cpu_before > job.cell_seconds or state.seconds_left < 0,
            "sleep": clock.asleep - asleep_before > job.cell_seconds + _IDLE_GRACE_SECONDS,
            "memory": memory - libraries > job.memory_mb * 2**20,
            "threads": threads > _MAX_THREADS,
            # TensorFlow has thousands of memory maps, so they are read only once a second.
            "disk": disk > MAX_DISK or (poll % 10 == 0 and hides_a_file(child)),
        }
        if cause := next((cause for cause, passed in exceeded.items() if passed), None):
            state.stop(cause)
            return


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
