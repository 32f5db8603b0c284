"""Runs edited copies of a student's cells one after another, each from a clean namespace. It is told no verdict."""

import ast
import builtins
import linecache
import os
import sys
import traceback
from contextlib import suppress
from difflib import get_close_matches

from grader.portable.capture import MAX_NAME
from grader.portable.exam import Exam
from grader.portable.records import Answer
from grader.records.repair import Crash, Outcome, Trial, TrialJob
from grader.runner.child import imports, seeding
from grader.runner.child.channel import Channel
from grader.runner.child.shell import CELL_FILE, Shell
from grader.runner.child.speedup import Speedup
from grader.runner.child.steps import Steps, TooManySteps


class Trials:
    def __init__(self, shell: Shell, job: TrialJob) -> None:
        imports.forget_configured(job.code)
        self._shell, self._job = shell, job
        self._sheets = [job.sheet | {"data": job.sheet["data"] | data} for data in [{}, *job.spares]]
        self._clean = dict(shell.user_ns)
        self._steps, self._count = Steps(), 0
        self._sources: list[str] = []
        self._speedup = Speedup(lambda: self._sources, lambda: None) if job.compile_loops else None
        self._silence = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
        self._scratch = os.getcwd()
        shell.on_error = lambda error: None

    def serve(self, channel: Channel) -> None:
        channel.send("done")
        while request := channel.read_job():
            outcome = self._run(Trial(**request))
            channel.send("answer", question=self._job.part, **vars(outcome.answer))
            crash = vars(outcome.crash) if outcome.crash else None
            channel.send("done", steps=outcome.steps, optimised=outcome.optimised, crash=crash)

    def _run(self, trial: Trial) -> Outcome:
        self._begin(trial)
        answers: dict[str, Answer] = {}
        exam = vars(builtins)["exam"] = Exam(self._sheets[trial.sample], answers.__setitem__)
        files = [f"{CELL_FILE}{self._count}-{cell}>" for cell in range(len(trial.cells))]
        crash = None
        for cell, (file, source) in enumerate(zip(files, self._sources, strict=True)):
            self._shell.user_ns.setdefault("exam", exam)
            try:
                self._run_cell(file, source, compiled=not trial.optimise)
            except TooManySteps:
                return Outcome(steps=self._steps.taken)
            except (Exception, SystemExit) as error:
                crash = crash or _crash(error, cell, files)
        return Outcome(answers.get(self._job.part, Answer()), self._steps.taken, crash, self._steps.optimised)

    def _begin(self, trial: Trial) -> None:
        self._count += 1
        self._shell.user_ns.clear()
        self._shell.user_ns.update(self._clean)
        self._sources = [self._python(cell) for cell in trial.cells]
        sys.stdout = sys.stderr = self._silence
        seeding.seed_everything()
        self._steps.begin(
            trial.max_steps, trial.optimise, self._job.rows, any("GradientTape" in cell for cell in trial.cells)
        )
        if tf := sys.modules.get("tensorflow"):
            # Our optimiser cannot run inside a student's tf.function.
            tf.config.run_functions_eagerly(bool(trial.optimise))
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")

    def _python(self, cell: str) -> str:
        """IPython drops blank lines from the top, which would move the line of an error."""
        blank = cell[: len(cell) - len(cell.lstrip())].count("\n")
        return "\n" * blank + self._shell.transform_cell(cell)

    def _run_cell(self, file: str, source: str, compiled: bool) -> None:
        # tf.function and the loop compiler read a function's source.
        linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
        imports.look_again(self._scratch)
        tree = ast.parse(source, file)
        self._steps.instrument(tree)
        for statement in tree.body:
            if self._speedup and compiled:
                statement = self._speedup.rewrite(statement)
            exec(compile(ast.Module([statement], []), file, "exec"), self._shell.user_ns)


def _crash(error: BaseException, cell: int, files: list[str]) -> Crash:
    line, name, similar = 1, "", list[str]()
    if frames := [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]:
        cell, line = files.index(frames[-1].filename), frames[-1].lineno or 1
    elif isinstance(error, SyntaxError):
        line = error.lineno or 1
    if isinstance(error, KeyError) and error.args and isinstance(error.args[0], str):
        name = error.args[0]
    elif isinstance(error, NameError | AttributeError):
        name = error.name or ""
    if isinstance(error, AttributeError) and name:
        with suppress(Exception):  # looking at a student's object can run their code
            similar = get_close_matches(name, list(filter(str.isidentifier, dir(error.obj))), cutoff=0.7)
    return Crash(cell, line, type(error).__name__[:MAX_NAME], name[:MAX_NAME], [word[:MAX_NAME] for word in similar])
