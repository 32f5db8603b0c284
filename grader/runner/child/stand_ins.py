"""Harmless replacements for what works in a student's Colab or Jupyter but not here."""

import builtins
import getpass
import os
import subprocess
import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from grader.files import hangul_fonts

_COLAB = ("drive", "files", "output", "auth", "userdata", "data_table", "runtime", "patches", "widgets")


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


def install() -> None:
    vars(builtins)["input"] = vars(getpass)["getpass"] = lambda *args, **options: _NoReply()
    vars(builtins)["breakpoint"] = vars(os)["system"] = lambda *args, **options: 0
    _colab()
    _pip()
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        _plots(pyplot)
    if "tqdm" in sys.modules:
        # The notebook bar needs widgets.
        plain = import_module("tqdm.std")
        bars = {"tqdm": plain.tqdm, "tqdm_notebook": plain.tqdm, "trange": plain.trange, "tnrange": plain.trange}
        vars(import_module("tqdm.notebook")).update(bars)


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
