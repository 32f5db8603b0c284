"""Runs the author's code in this process as a student's notebook would: away from the exam's files."""

import ast
import linecache
import logging
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from grader.model.lazy import tf

log = logging.getLogger(__name__)

_WORTH_TRACING = 50  # steps
_away: ContextVar[tuple[Path, str] | None] = ContextVar("away", default=None)


@dataclass(frozen=True)
class Crash:
    summary: str
    lines: list[str]  # the notebook's lines that it passed through, innermost first
    needs_file: bool


class _NotAtHand(FileNotFoundError):
    pass


def run_cell(code: str, namespace: dict[str, Any], name: str) -> None:
    """`name` stands for the cell in tracebacks."""
    file = f"<solution {name}>"
    linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)
    for statement in ast.parse(code, file).body:
        if isinstance(statement, ast.For) and (steps := _training_steps(statement)) >= _WORTH_TRACING:
            # The last step runs as written, which leaves the loop's names as later lines expect them.
            done = _run_traced(statement, steps - 1, namespace, file)
            statement.iter = ast.copy_location(ast.parse(f"range({done}, {steps})", mode="eval").body, statement)
        exec(compile(ast.Module([statement], []), file, "exec"), namespace)


def _training_steps(loop: ast.For) -> int:
    """0 unless it is like `for _ in range(500):`, with a tape in it."""
    match loop:
        case ast.For(ast.Name("_"), ast.Call(ast.Name("range"), [ast.Constant(int(steps))])):
            return steps if "GradientTape" in ast.unparse(loop) else 0
    return 0


def _run_traced(loop: ast.For, steps: int, namespace: dict[str, Any], file: str) -> int:
    """Returns how many steps were taken. Traced, they are about fifty times as fast."""
    module = ast.parse("def step(): pass")
    assert isinstance(module.body[0], ast.FunctionDef)
    module.body[0].body = loop.body
    defined: dict[str, Any] = {}

    def one_step(taken: Any) -> list[Any]:
        defined["step"]()
        return [taken + 1]

    def all_steps() -> Any:
        return tf.while_loop(lambda taken: taken < steps, one_step, [0], parallel_iterations=1)

    try:
        exec(compile(module, file, "exec"), namespace, defined)
        traced = tf.function(all_steps, autograph=False).get_concrete_function()
    except Exception as error:
        log.info("a loop of %s runs as written, since it cannot be traced: %r", file, error)
        return 0
    traced()
    return steps


@contextmanager
def away_from(folder: Path, code: str) -> Iterator[None]:
    """In this thread, the exam's files and any other file that `code` names cannot be opened."""
    _watch_opens()
    token = _away.set((folder.resolve(), code))
    try:
        yield
    finally:
        _away.reset(token)


def own_import(folder: Path, code: str) -> Crash | None:
    """A module of the exam's folder is loaded here already, so importing it again would show nothing."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for name in [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]:
                file = getattr(sys.modules.get(name or ""), "__file__", None)
                if file and _is_in_exam(Path(file), folder.resolve()):
                    return Crash(f"ModuleNotFoundError: No module named '{name}'", [ast.unparse(node)], True)
    return None


def crash_of(error: Exception, plain_code: str = "") -> Crash:
    """`plain_code` is what was given to `exec` as text."""
    lines = []
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.filename.startswith("<solution"):
            lines.append(frame.line or "")
        elif frame.filename == "<string>" and frame.lineno:
            lines += plain_code.split("\n")[frame.lineno - 1 : frame.lineno]
    said = str(error)
    if isinstance(error, SyntaxError):
        said, lines = error.msg, [error.text or "", *lines]
    needs_file = isinstance(error, FileNotFoundError) or getattr(error, "name", None) == "__file__"
    kind = "FileNotFoundError" if isinstance(error, _NotAtHand) else type(error).__name__
    summary = said.strip().partition("\n")[0].rstrip(".")
    return Crash(f"{kind}: {summary}", [line.strip() for line in lines], needs_file)


@cache
def _watch_opens() -> None:
    """Changing the working directory would disturb other threads, and would not stop an absolute path."""

    def refuse(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (away := _away.get()) and not isinstance(arguments[0], int):
            path, (folder, code) = Path(os.fsdecode(arguments[0])), away
            if _is_in_exam(path, folder) or f"{path.name}'" in code:
                raise _NotAtHand(f"there is no file {path.name}")

    sys.addaudithook(refuse)


def _is_in_exam(path: Path, folder: Path) -> bool:
    """Python and its libraries may be installed inside the exam's folder."""
    place = path.resolve()
    libraries = [Path(root).resolve() for root in (sys.prefix, sys.base_prefix, Path(__file__).parents[1])]
    return place.is_relative_to(folder) and not any(place.is_relative_to(root) for root in libraries)
