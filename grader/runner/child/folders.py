"""Gives a notebook the folders that it had on Colab, inside its scratch folder.

Paths are changed where a cell spells them out, not where a file is opened, because HDF5, TensorFlow and PyTorch open
files without Python.
"""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

# A string that starts with one of these folders. By now, the arguments of magics and commands are strings too.
_PATH = re.compile(
    r"""(?:(?<=['"])|(?<=-[ap] )|(?<=mkdir ))"""
    r"""(?P<root>/content|/kaggle/working|/tmp|(?:\./)?(?=g?drive/My ?Drive))"""
    r"""(?P<rest>(?:/|(?<![a-z])g?drive/)[^'"{}\n]*|(?=['"]))"""
)
_DRIVE = re.compile(r"/?g?drive/")


class Folders:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch.as_posix()
        self._made_for_them: set[str] = set()
        self._real_mkdir, self._real_chdir = os.mkdir, os.chdir
        vars(os).update(mkdir=self._mkdir, chdir=self._chdir)

    def redirect(self, python: str) -> str:
        return _PATH.sub(self._redirected, python)

    def as_on_colab(self, text: str) -> str:
        return text.replace(self._scratch, "/content")

    def _redirected(self, path: re.Match[str]) -> str:
        root, rest = path["root"], path["rest"]
        if root == "/tmp" and (first := rest.strip("/").partition("/")[0]) and os.path.isdir(f"/tmp/{first}"):
            return path[0]  # a folder of this machine, which is for the sandbox to refuse
        if _DRIVE.match(rest):
            rest = re.sub(r"My\\* Drive", "MyDrive", rest)  # Colab has both names for it
            self._make_drive_folder(rest)
        return (self._scratch if root.startswith("/") else root) + rest

    def _make_drive_folder(self, path: str) -> None:
        """A Drive has folders that no cell made."""
        named = Path(self._scratch, re.sub(r"\\+ ", " ", path).strip("/\\"))
        folder = named.parent if named.suffix else named
        missing = [place for place in (folder, *folder.parents) if not os.path.exists(place)]
        with suppress(OSError, ValueError):
            for place in reversed(missing):
                self._real_mkdir(place)
                self._made_for_them.add(str(place))

    def _mkdir(self, path: Any, *args: Any, **options: Any) -> None:
        if self._made_for_them and (place := os.path.abspath(path)) in self._made_for_them and os.path.isdir(place):
            self._made_for_them.remove(place)
        else:
            self._real_mkdir(path, *args, **options)

    def _chdir(self, path: Any) -> None:
        """A folder of the student's own computer is not here. The rest of the cell may not need it."""
        with suppress(FileNotFoundError):
            self._real_chdir(path)
