"""A child process, measured from outside, where student code cannot change the result."""

import errno
import os
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

from grader.runner.sandbox import MAX_DISK

MAX_FILES = 10_000
_LINUX = sys.platform == "linux"
_ASLEEP_BELOW = 0.02  # of one core, over a second


class RunnerFault(Exception):
    """We failed, not the student."""


class Interrupted(RunnerFault):
    """Something outside the notebook ended a process of ours, so another try may succeed."""


@dataclass(frozen=True)
class Child:
    process: psutil.Process
    job: IO[bytes]
    reports: IO[bytes]
    scratch: Path
    forked_from: psutil.Process | None = None  # the warm process, whose libraries are not the student's doing
    killed_from_outside: Callable[[], bool] = lambda: False  # asked once it has gone silent


Launch = Callable[[], AbstractContextManager[Child]]


class Stopwatch:
    """Adds up a process's CPU time and its time asleep. Time spent waiting for a core is neither."""

    def __init__(self, process: psutil.Process) -> None:
        self.cpu = self.asleep = 0.0
        self._process = process
        self._readings = deque([(time.monotonic(), 0.0)], maxlen=10)

    def update(self) -> None:
        now, cpu = time.monotonic(), sum(self._process.cpu_times()[:2])
        # Capped, so that a suspended laptop is not taken for a sleeping notebook.
        elapsed = min(now - self._readings[-1][0], 1.0)
        if not self._wants_a_core(now, cpu):
            self.asleep += max(0.0, elapsed - (cpu - self.cpu))
        self.cpu = cpu
        self._readings.append((now, cpu))

    def _wants_a_core(self, now: float, cpu: float) -> bool:
        if _LINUX:
            # Any thread: the main one sleeps while TensorFlow's own does the work.
            threads = _listing(f"/proc/{self._process.pid}/task")
            return any(_stat_fields(thread)[:1] in (["R"], ["D"]) for thread in threads)
        # macOS and Windows call a sleeping process running, so go by how little it has done of late.
        then, cpu_then = self._readings[0]
        return cpu - cpu_then > _ASLEEP_BELOW * (now - then)


def memory_held(process: psutil.Process) -> int:
    if not _LINUX:
        return process.memory_info().rss
    # Swap and page tables are memory too, and lie outside the resident size.
    lines = _read(f"/proc/{process.pid}/status").splitlines()
    return 1024 * sum(int(line.split()[1]) for line in lines if line.startswith(("VmRSS:", "VmSwap:", "VmPTE:")))


def has_ended(process: psutil.Process) -> bool:
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def ending_signal(process: psutil.Process) -> int | None:
    """The signal that ended a process which has not been reaped. Only Linux tells."""
    # A dying process closes its pipes a moment before it ends.
    deadline = time.monotonic() + 2
    while not has_ended(process):
        if time.monotonic() > deadline:
            return None
        time.sleep(0.005)
    fields = _stat_fields(f"/proc/{process.pid}")
    status = int(fields[49]) if fields else 0  # exit_code in proc(5)
    return os.WTERMSIG(status) if os.WIFSIGNALED(status) else None


def disk_used(child: Child) -> int:
    """In bytes. A scratch folder with too many files, or too deep to measure, counts as over the limit."""
    size, count, folders = sum(_open_but_deleted(child).values()), 0, [str(child.scratch)]
    while folders:
        try:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    count, size = count + 1, size + entry.stat(follow_symlinks=False).st_size
                    if count > MAX_FILES:
                        return MAX_DISK + 1
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            if error.errno not in (errno.ENAMETOOLONG, errno.ELOOP, errno.EACCES):
                raise
            return MAX_DISK + 1
    return size


def hides_a_file(child: Child) -> bool:
    """Whether it keeps a deleted file alive by a memory map alone. Nothing tells such a file's size."""

    def mapped() -> set[int]:
        lines = _read(f"/proc/{child.process.pid}/maps").split("\n")
        return {int(line.split()[4]) for line in lines if line.endswith("(deleted)") and str(child.scratch) in line}

    suspects = mapped()
    # The maps are read again, in case the file was closed properly in the meantime.
    return bool(suspects and (suspects - _open_but_deleted(child).keys()) & mapped())


def _open_but_deleted(child: Child) -> dict[int, int]:
    """Sizes by inode. Such a file still takes room, and shows only among the process's descriptors."""
    sizes = {}
    for descriptor in _listing(f"/proc/{child.process.pid}/fd"):
        with suppress(*_GONE):
            if (status := os.stat(descriptor)).st_nlink == 0:
                sizes[status.st_ino] = status.st_size
    return sizes


# What /proc gives for a process that has ended, and on a system with no /proc.
_GONE = (FileNotFoundError, ProcessLookupError, PermissionError)


def _listing(folder: str) -> list[str]:
    with suppress(*_GONE):
        return [f"{folder}/{name}" for name in os.listdir(folder)]
    return []


def _read(path: str) -> str:
    with suppress(*_GONE):
        return os.fsdecode(Path(path).read_bytes())
    return ""


def _stat_fields(folder: str) -> list[str]:
    """From the state onwards. The name before it may hold spaces and brackets."""
    return _read(f"{folder}/stat").rpartition(")")[2].split()
