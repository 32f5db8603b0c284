"""Makes a library the same to a notebook, whether the warm process imported it for the class or a cell does."""

import re
import site
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from grader.runner.frameworks import FRAMEWORKS

LIBRARY_FOLDERS = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"))

Around = Callable[[str], AbstractContextManager[None]]
_hooks: dict[str, list[Callable[[ModuleType], None]]] = defaultdict(list)


def install(around: Around) -> None:
    """From now on, the code of each library module runs inside `around(its name)`."""
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder(around))


def after(name: str, hook: Callable[[ModuleType], None]) -> None:
    """Call `hook` with a library's module: now if it has been imported, and whenever it is."""
    _hooks[name].append(hook)
    if module := sys.modules.get(name):
        hook(module)


def forget_configured(code: str) -> None:
    """A notebook that chooses its Keras does so before the import, so that import has to happen again."""
    for framework in FRAMEWORKS:
        if framework.setting and re.search(framework.setting, code):
            packages = tuple(f"{package}." for package in framework.read_by)
            # Of TensorFlow itself only the top module, which picks `tf.keras`. Its runtime cannot be loaded twice.
            for name in [name for name in sys.modules if name == "tensorflow" or f"{name}.".startswith(packages)]:
                del sys.modules[name]


def allow_own_modules() -> None:
    sys.path.insert(0, "")
    sys.dont_write_bytecode = True  # a module rewritten within a second would be read from its stale bytecode


def look_again(scratch: str) -> None:
    """Cells follow each other too fast here for a folder's time stamp to show that a module is new."""
    for folder in [folder for folder in sys.path_importer_cache if folder.startswith(scratch)]:
        del sys.path_importer_cache[folder]


class _Finder:
    def __init__(self, around: Around) -> None:
        self._around = around

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and type(spec.loader) is SourceFileLoader and spec.loader.path.startswith(LIBRARY_FOLDERS):
            spec.loader = _Loader(name, spec.loader.path, self._around)
        return spec


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, around: Around) -> None:
        super().__init__(name, path)
        self._around = around

    def exec_module(self, module: ModuleType) -> None:
        with self._around(self.name):
            super().exec_module(module)
            for hook in _hooks.get(self.name, ()):
                hook(sys.modules.get(self.name, module))
