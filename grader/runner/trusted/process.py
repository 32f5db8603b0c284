"""A child process, as the grader sees it from outside."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

MAX_DISK = 256 * 2**20
MAX_FILES = 10_000


@dataclass(frozen=True)
class Child:
    process: psutil.Process
    job: IO[bytes]
    reports: IO[bytes]
    scratch: Path
    inherited_memory: int = 0  # the warm process's libraries, which are not the student's doing


Launch = Callable[[], AbstractContextManager[Child]]


class RunnerFault(Exception):
    """We failed, not the student."""


def fills_disk(child: Child) -> bool:
    size, count, folders = 0, 0, [str(child.scratch)]
    # An open file that was deleted still takes room, and shows only among the process's descriptors.
    with suppress(OSError):
        statuses = [entry.stat() for entry in os.scandir(f"/proc/{child.process.pid}/fd")]
        size += sum(status.st_size for status in statuses if status.st_nlink == 0)
    while folders and count <= MAX_FILES:
        try:
            for entry in os.scandir(folders.pop()):
                count, size = count + 1, size + entry.stat(follow_symlinks=False).st_size
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return True  # nested too deeply to measure
    return size > MAX_DISK or count > MAX_FILES
