"""Keeps one child for many trials of a student's edited code, under the same limits as a notebook."""

import json
import threading
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from typing import Any

import psutil

from grader.portable.records import Answer
from grader.records.repair import Crash, Outcome, Trial, TrialJob
from grader.records.run import Job
from grader.records.submission import Cell
from grader.runner.trusted.machine import Machine
from grader.runner.trusted.messages import Message, receive
from grader.runner.trusted.process import Child, Launch, RunnerFault
from grader.runner.trusted.supervisor import Pass, enforce_limits

# The search counts trials and steps. These only stop code that is slow in a way that no count shows, as when an edit
# makes a whole number grow without end.
MAX_SECONDS = 180  # of all trials together
_GRACE_SECONDS, _SECONDS_PER_STEP, _TIMES_THE_FIRST = 2, 1e-4, 10


class TrialRunner:
    """A child that passes a limit is replaced for the next trial."""

    def __init__(self, launch: Launch, job: TrialJob) -> None:
        self._launch, self._job = launch, job
        # To the supervisor, each trial is a notebook of one cell.
        self._limits = Job([Cell(1, True, "")], job.sheet, job.cell_seconds, job.memory_mb)
        self._child: Child | None = None
        self._clean_up = ExitStack()
        self._first: float | None = None  # the CPU time of the first trial, which is of the code as it stands
        self._seconds_before = self.seconds = 0.0  # of CPU time, in all its children

    def run(self, trial: Trial) -> Outcome:
        """Raises a `RunnerFault` where the machine failed, and not the code."""
        if self._first is not None:
            seconds = _GRACE_SECONDS + _SECONDS_PER_STEP * trial.max_steps + _TIMES_THE_FIRST * self._first
            self._limits = replace(self._limits, cell_seconds=min(seconds, self._job.cell_seconds))
        try:
            child = self._child or self._start()
            state, outcome = self._exchange(child, asdict(trial), started=True)
        except (OSError, MemoryError, RuntimeError) as error:
            raise RunnerFault(f"this machine is short of something: {str(error) or 'memory'}") from error
        with suppress(psutil.Error):
            self.seconds = self._seconds_before + sum(child.process.cpu_times()[:2])
        if self._first is None:
            self._first = self.seconds
        if state.stopped_by:
            self.close()
            return Outcome(killed=True)
        return replace(outcome, answer=state.answers.get(((1, 0), self._job.part), (Answer(), ""))[0])

    def close(self) -> None:
        self._child, self._seconds_before = None, self.seconds
        self._clean_up.close()

    def _start(self) -> Child:
        self._child = child = self._clean_up.enter_context(self._launch())
        self._clean_up.callback(_kill, child)
        state, _ = self._exchange(child, vars(self._job), started=False)
        if state.stopped_by:
            raise RunnerFault(state.broken or "the process ended before it was ready")
        return child

    def _exchange(self, child: Child, request: dict[str, Any], started: bool) -> tuple[Pass, Outcome]:
        state = Pass(self._limits, MAX_SECONDS - self._seconds_before, position=(int(started), 0), ready=started)
        outcome = Outcome()

        def note(message: Message) -> None:
            nonlocal outcome
            state.note(message)
            if message.says == "done":
                crash = Crash(**message.crash.model_dump()) if message.crash else None
                outcome = Outcome(steps=message.steps, crash=crash, optimised=message.optimised)

        def talk() -> None:
            with suppress(OSError):
                child.job.write(json.dumps(request).encode() + b"\n")
                child.job.flush()
            if not receive(child.reports, note):
                state.stop("output")

        reader = threading.Thread(target=talk, daemon=True)
        try:
            machine = Machine(child, self._job.memory_mb)
            reader.start()
            enforce_limits(child, state, reader, machine)
            if not state.done:
                state.stop("crash")
            if state.stopped_by:
                machine.check([], state.stopped_by)
        finally:
            if not state.done:
                _kill(child)
            if reader.ident:
                reader.join()
        return state, outcome


def _kill(child: Child) -> None:
    with suppress(psutil.Error):
        child.process.kill()
