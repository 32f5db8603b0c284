"""Gives a child its job, follows it to the end, and makes sure that it is gone."""

import json
import threading
from contextlib import suppress

import psutil

from grader.records.run import Job
from grader.runner.trusted.limits import enforce_limits
from grader.runner.trusted.messages import receive
from grader.runner.trusted.passes import Child, Launch, Pass, RunnerFault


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
            enforce_limits(child, state, reader)
        finally:
            with suppress(psutil.Error):
                child.process.kill()
            reader.join()
    if not state.ready:
        raise RunnerFault(state.broken)
    if not state.done:
        state.stop("crash")
    return state
