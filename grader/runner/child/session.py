"""Inside a child: runs a job's cells and reports as it goes."""

import ast
import builtins
import os
import sys
import tempfile
import traceback
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import psutil

from grader.portable.capture import MAX_NAME
from grader.portable.exam import Exam
from grader.portable.records import Answer
from grader.records.repair import TrialJob
from grader.runner.child import imports, seeding, speedup, stand_ins
from grader.runner.child.blame import Blame
from grader.runner.child.channel import Channel
from grader.runner.child.folders import Folders
from grader.runner.child.origins import Origins
from grader.runner.child.outputs import CellOutput, shorten
from grader.runner.child.shell import CELL_FILE, Shell
from grader.runner.child.trials import Trials

_OUT_OF_MEMORY = ("MemoryError", "ResourceExhaustedError")


class Session:
    """Built before the fork, so that a child only has to `serve`."""

    def __init__(self, modules: Iterable[str]) -> None:
        # Our changes come first, so that a library is the same whether it is imported now or by a cell.
        imports.install(around=seeding.set_aside)
        seeding.install()
        self.shell = Shell.start()
        stand_ins.install()
        self.origins = Origins(self.shell.user_ns)
        for module in modules:
            # A library that is missing or broken will say so in the cell that imports it, and stops nobody else.
            with suppress(Exception):
                import_module(module)
        speedup.preload()

    def serve(self, channel: Channel) -> None:
        self.channel = channel
        channel.send("ready")
        job = channel.read_job()
        _limit_memory(job["memory_mb"])
        os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = os.getcwd()
        scratch = Path.cwd()
        self.folders = self.shell.folders = Folders(scratch)
        imports.allow_own_modules()
        seeding.seed_everything()
        if "part" in job:
            Trials(self.shell, TrialJob(**job)).serve(channel)
            return
        written = [cell["source"] for cell in job["cells"]]
        imports.forget_configured("\n".join(written))

        def sources() -> list[str]:
            return [self.shell.transform_cell(cell["source"]) for cell in job["cells"]]

        self.speedup = speedup.Speedup(sources, lambda: channel.send("compiled")) if job["compile_loops"] else None
        self.blame = Blame(written, self.shell.user_ns)
        self.output = CellOutput(on_flood=lambda: self._give_up("output"))
        self.shell.before_statement, self.shell.on_error = self._before_statement, self._on_error
        # As a builtin it outlives `%reset` and `del exam`.
        exam = vars(builtins)["exam"] = Exam(job["sheet"], self._on_answer)
        cuts = dict(job["cuts"])
        for cell in job["cells"]:
            self.cell, self.statement, self.cut = cell["number"], 0, cuts.get(cell["number"])
            channel.send("at", cell=self.cell)
            if self.cut != 0 and cell["source"].strip():
                self.output.begin()
                self.blame.begin_cell()
                imports.look_again(str(scratch))
                self.shell.run_cell(cell["source"], store_history=True)
                if shown := self.output.end():
                    channel.send("output", text=self._shown(shown["text"]), images=shown["images"])
            if cell["is_setup"]:
                self.shell.user_ns["exam"] = exam
        channel.send("done")

    def _before_statement(self, statement: ast.stmt) -> ast.stmt | None:
        if self.cut is not None and self.statement >= self.cut:
            return None
        if self.statement:
            self.channel.send("at", cell=self.cell, statement=self.statement)
        self.statement += 1
        self.origins.begin(statement)
        return self.speedup.rewrite(statement) if self.speedup else statement

    def _on_answer(self, question: str, answer: Answer) -> None:
        self.channel.send("answer", question=question, **vars(answer), origin=self.origins.of_answer())

    def _on_error(self, error: BaseException) -> None:
        if isinstance(error, SystemExit):
            return
        # What filled the memory may still be held, and would fail the cells after this one.
        if any(kind.__name__ in _OUT_OF_MEMORY for kind in type(error).__mro__):
            self._give_up("memory")
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(CELL_FILE)]
        trace = [f"line {frame.lineno}, in {frame.name}\n    {frame.line}\n" for frame in frames[-10:]]
        *details, summary = traceback.format_exception_only(error)
        if isinstance(error, SyntaxError):
            trace += [f"line {error.lineno}\n", *details[1:]]
        else:
            summary = "".join([*details, summary])
        try:
            may_be_ours, package = self.blame.may_be_ours(error), self.blame.package_to_install(error)
        except Exception:  # looking at a student's objects can run their code
            may_be_ours, package = "interface", None
        self.channel.send(
            "failed",
            text=self._shown(summary.strip()),
            traceback=self._shown("".join(trace).replace(", in <module>", "")),
            exception=type(error).__name__[:MAX_NAME],
            may_be_ours=may_be_ours,
            package=package,
        )

    def _shown(self, text: str) -> str:
        return shorten(self.folders.as_on_colab(text))

    def _give_up(self, cause: str) -> None:
        self.channel.send("fatal", cause=cause)
        os._exit(0)


def _limit_memory(megabytes: int) -> None:
    """Stops a huge allocation before it is touched. Thread stacks count here though mostly unused, hence the slack."""
    if sys.platform == "linux":
        import resource

        limit = psutil.Process().memory_info().data + (megabytes + 512) * 2**20
        with suppress(ValueError):  # the machine's own limit is lower
            resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
