"""IPython as a notebook has it, less everything that needs a screen, a network or another process."""

import ast
import re
import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.text import SList
from traitlets.config import Config

from grader.runner.child import stand_ins
from grader.runner.child.folders import Folders
from grader.runner.child.fstrings import for_this_python

CELL_FILE = "<ipython-input-"
_IDLE_MAGICS = {"matplotlib", "pip", "conda", "mamba", "uv", "load_ext", "reload_ext", "config", "debug", "pdb"}
_IDLE_CELL_MAGICS = {"bash", "sh", "shell", "script", "system", "!"}
# These only time or hide their cell. Without them its statements run one by one, like any others.
_WRAPPING_MAGIC = re.compile(r"\A((?:[ \t]*(?:#.*)?\n)*)[ \t]*%%(?:time|capture)[ \t]*$", re.MULTILINE)


class Shell(InteractiveShell):
    before_statement: Callable[[ast.stmt], ast.stmt | None]  # returns what to run; None ends the cell
    on_error: Callable[[BaseException], None]
    folders: Folders | None = None

    @classmethod
    def start(cls) -> "Shell":
        settings = Config(
            HistoryManager={"enabled": False},
            InteractiveShell={"colors": "nocolor", "separate_in": ""},
            DisplayFormatter={"active_types": ["text/plain"]},
        )
        shell = cls.instance(config=settings)
        shell.displayhook.write_output_prompt = lambda: None  # type: ignore[method-assign]
        shell.before_statement = lambda statement: statement
        shell.run_cell("pass")  # pays for IPython's lazy imports before the fork
        return shell

    def init_virtualenv(self) -> None:
        pass

    def transform_cell(self, raw_cell: str) -> str:
        while (unwrapped := _WRAPPING_MAGIC.sub(r"\1#", raw_cell)) != raw_cell:
            raw_cell = unwrapped
        python = for_this_python(super().transform_cell(raw_cell))
        return self.folders.redirect(python) if self.folders else python

    async def run_ast_nodes(
        self, nodelist: list[ast.stmt], cell_name: str, interactivity: str = "last_expr", *args: Any, **options: Any
    ) -> bool:
        for written in nodelist:
            statement = self.before_statement(written)
            mode = interactivity if written is nodelist[-1] else "none"
            if statement is None or await super().run_ast_nodes([statement], cell_name, mode, *args, **options):
                return True
        return False

    def showtraceback(self, exc_tuple: Any = None, *args: Any, **options: Any) -> None:
        if error := (exc_tuple or sys.exc_info())[1]:
            self.on_error(error)

    def showsyntaxerror(self, *args: Any, **options: Any) -> None:
        self.showtraceback()

    def showindentationerror(self) -> None:
        self.showtraceback()

    def run_line_magic(self, magic_name: str, line: str, _stack_depth: int = 1) -> Any:
        # Unknown ones belong to an extension or to Colab.
        if magic_name in _IDLE_MAGICS or not self.find_line_magic(magic_name):
            return None
        try:
            return super().run_line_magic(magic_name, line, _stack_depth + 1)
        except (UsageError, PermissionError) as error:
            print(error)

    def run_cell_magic(self, magic_name: str, line: str, cell: str) -> Any:
        return None if magic_name in _IDLE_CELL_MAGICS else super().run_cell_magic(magic_name, line, cell)

    def magic(self, line: str) -> Any:
        """Gone from IPython since Colab's version."""
        name, _, rest = line.removeprefix("%").partition(" ")
        return self.run_line_magic(name, rest)

    def system(self, cmd: str) -> None:
        """No command runs, but later cells may count on a folder that one makes."""
        if cmd.lstrip().startswith("mkdir "):
            with suppress(OSError, ValueError):
                for word in shlex.split(self.var_expand(cmd, depth=1))[1:]:
                    if not word.startswith("-"):
                        Path(word).expanduser().mkdir(parents=True, exist_ok=True)

    def getoutput(self, *args: Any, **options: Any) -> SList:
        return stand_ins.made_up(SList())

    def enable_matplotlib(self, gui: Any = None) -> tuple[None, str]:
        return None, "agg"

    def enable_gui(self, gui: Any = None) -> None:
        pass

    def ask_exit(self) -> None:
        pass
