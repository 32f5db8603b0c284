"""Runs one notebook to its end, whatever its cells do.

A statement that has to be killed is treated like one that raised: a fresh child runs the notebook again and skips
from that statement to the end of its cell. Unlike an interrupt, this cannot be caught, works inside a long TensorFlow
call, and leaves the same state on a fast and a slow machine.
"""

from grader.portable.records import Answer
from grader.records.run import Failure, Job, Outputs, Run
from grader.runner.trusted.passes import Launch, Pass, RunnerFault
from grader.runner.trusted.watch import watch

MAX_RESTARTS = 12
# A notebook gets this many cells' worth of time in all, and the grace, so that one cannot hold up a batch for days.
_MAX_FULL_CELLS, _GRACE_SECONDS = 20, 120
_EVIDENCE = ("typed", "computed", "gradient")  # from weakest to strongest


def run_notebook(launch: Launch, job: Job) -> tuple[Run, Outputs]:
    cuts: dict[int, int] = {}
    killed: dict[int, Failure] = {}
    passes: list[Pass] = []
    doubted, seconds_left = None, _MAX_FULL_CELLS * job.cell_seconds + _GRACE_SECONDS
    try:
        while len(passes) <= MAX_RESTARTS and (seconds_left > 0 or not passes):
            last = watch(launch, job, cuts, seconds_left)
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
