"""Harmless replacements for what works in a student's Colab or Jupyter but not here."""

import builtins
import getpass
import mimetypes
import os
import subprocess
import sys
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar

from grader.files import hangul_fonts
from grader.runner.child import imports

_COLAB = ("drive", "files", "output", "auth", "userdata", "data_table", "runtime", "patches", "widgets")
_MOVED_FROM_CORE_DISPLAY = ("display", "clear_output", "update_display", "publish_display_data", "DisplayHandle")

Value = TypeVar("Value")
replies_made_up = 0  # for a person or a command that is not there; an error soon after may come of that


class _Idle(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return lambda *args, **options: {}


class _NoReply(str):
    """Empty, so that `input() or default` takes the default; yet `int(input())` does not raise."""

    def __int__(self) -> int:
        return 0

    def __float__(self) -> float:
        return 0.0


class _NoUpload(dict[str, bytes]):
    def __missing__(self, name: str) -> bytes:
        raise FileNotFoundError(f"{name} was uploaded to Colab, and is not here")


def made_up(reply: Value) -> Value:
    global replies_made_up
    replies_made_up += 1
    return reply


def install() -> None:
    vars(builtins)["input"] = vars(getpass)["getpass"] = lambda *args, **options: made_up(_NoReply())
    vars(builtins)["breakpoint"] = vars(os)["system"] = lambda *args, **options: 0
    _colab()
    _pip()
    _ipython_7()
    mimetypes.knownfiles.clear()  # openpyxl would read these, which the sandbox hides
    imports.after("matplotlib.pyplot", _plots)
    imports.after("tqdm.notebook", _plain_bars)
    # PyTorch's compiler for GPUs, of which there are none here, can crash a process that has loaded TensorFlow.
    sys.modules["triton"] = None  # type: ignore[assignment]


def _ipython_7() -> None:
    """Names that Colab's IPython still has."""
    display, core = import_module("IPython.display"), import_module("IPython.core.display")
    vars(core).update({name: getattr(display, name) for name in _MOVED_FROM_CORE_DISPLAY})
    for name in ("set_matplotlib_formats", "set_matplotlib_close"):
        vars(display)[name] = vars(core)[name] = lambda *args, **options: None


def _plain_bars(notebook: ModuleType) -> None:
    """The notebook bar needs widgets."""
    plain = import_module("tqdm.std")
    vars(notebook).update(tqdm=plain.tqdm, tqdm_notebook=plain.tqdm, trange=plain.trange, tnrange=plain.trange)


def _plots(pyplot: Any) -> None:
    pyplot.switch_backend("agg")
    pyplot.matplotlib.use = lambda *args, **options: None
    pyplot.matplotlib.font_manager.fontManager.addfont(hangul_fonts() / "NanumGothic.ttf")
    pyplot.rcParams["font.family"] = ["DejaVu Sans", "NanumGothic"]


def _colab() -> None:
    colab = sys.modules["google.colab"] = _Idle("google.colab")
    colab.__path__ = []
    vars(import_module("google"))["colab"] = colab
    for name in _COLAB:
        vars(colab)[name] = sys.modules[f"google.colab.{name}"] = _Idle(f"google.colab.{name}")
    vars(colab.files)["upload"] = lambda *args, **options: made_up(_NoUpload())
    vars(colab.userdata)["get"] = lambda *args, **options: made_up(_NoReply())


def _pip() -> None:
    run, call = subprocess.run, subprocess.call

    def is_pip(command: Any) -> bool:
        words = command.split() if isinstance(command, str) else command
        return isinstance(words, list | tuple) and bool({"pip", "pip3"} & set(map(str, words)))

    def run_unless_pip(args: Any, *rest: Any, **options: Any) -> Any:
        return subprocess.CompletedProcess(args, 0, "", "") if is_pip(args) else run(args, *rest, **options)

    def call_unless_pip(args: Any, *rest: Any, **options: Any) -> int:
        return 0 if is_pip(args) else call(args, *rest, **options)

    vars(subprocess).update(run=run_unless_pip, call=call_unless_pip)
