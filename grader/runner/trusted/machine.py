"""Tells a failure of this machine from a failure of the notebook.

The machine is blamed only for a shortage that the grader has measured itself: any notebook can raise `OSError`.
"""

import mmap
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Collection
from pathlib import Path

import psutil

from grader.records.run import Failure
from grader.runner.sandbox import MAX_DISK
from grader.runner.trusted.process import Child, Interrupted, RunnerFault, disk_used

_MB = 2**20


class Machine:
    """Watches the machine during one pass."""

    def __init__(self, child: Child, memory_mb: int) -> None:
        self._child, self._memory = child, memory_mb * _MB
        self._untouched, self._oom_kills = child.scratch.stat().st_mtime_ns, _oom_kills()
        self._room = MAX_DISK  # the least that the notebook could have stored, at any time so far
        self._was_full = self._wrote = False
        self.note_disk(0)

    def note_disk(self, used: int) -> None:
        free = _free_space(self._child.scratch)
        self._room = min(self._room, free + used)
        # A notebook that fills the disk by passing its own limit has only itself to blame.
        self._was_full |= free < _MB and free + used < MAX_DISK
        self._wrote |= used > 0

    def check(self, failures: Collection[Failure], stopped_by: str | None) -> None:
        """At the end of the pass, raise a `RunnerFault` if the machine may have changed how it went."""
        if stopped_by == "crash" and self._child.killed_from_outside():
            raise Interrupted(
                "something else on this machine killed the notebook's process, perhaps for want of memory"
            )
        if stopped_by == "crash" and _oom_kills() > self._oom_kills:
            raise Interrupted("this machine ran out of memory. Use fewer --jobs")
        failed = bool(failures or stopped_by)
        # A nameless temporary file can come and go between two looks, and leave only its error.
        self._wrote |= any(failure.exception == "OSError" for failure in failures)
        self._check_disk(failed)
        if stopped_by in ("crash", "memory") and not _could_allocate(self._memory, self._child):
            raise RunnerFault(
                f"this machine cannot give a notebook the {self._memory // _MB} MB that memory_mb allows. "
                "Free some memory, or lower memory_mb"
            )
        if failed:
            _try_a_file_and_a_thread(self._child.scratch.parent)

    def _check_disk(self, failed: bool) -> None:
        scratch = self._child.scratch
        self.note_disk(disk_used(self._child))
        wrote = self._wrote or scratch.stat().st_mtime_ns != self._untouched
        # On a full disk, the notebook may have caught the error, or may not even have made its file.
        if (self._was_full and (wrote or failed)) or (self._room < MAX_DISK and wrote and failed):
            raise RunnerFault(
                f"the disk that holds {tempfile.gettempdir()} had room for {self._room // _MB} MB, and a notebook may "
                f"write {MAX_DISK // _MB} MB. Free some space, or set TMPDIR to another disk"
            )


def _free_space(folder: Path) -> int:
    if sys.platform == "win32":
        return shutil.disk_usage(folder).free
    disk = os.statvfs(folder)
    out_of_inodes = disk.f_files > 0 and disk.f_favail == 0
    return 0 if out_of_inodes else disk.f_bavail * disk.f_frsize


def _oom_kills() -> int:
    """How many processes Linux has killed for want of memory, on the machine or in a container."""
    try:
        counters = dict(map(str.split, Path("/proc/vmstat").read_text().splitlines()))
    except (FileNotFoundError, PermissionError):
        return 0
    return int(counters.get("oom_kill", 0))


def _could_allocate(size: int, child: Child) -> bool:
    """Whether the kernel, and any `ulimit` that we were started under, would grant a child its whole allowance."""
    if sys.platform != "linux":
        return True
    import resource

    address_space, data = resource.getrlimit(resource.RLIMIT_AS)[0], resource.getrlimit(resource.RLIMIT_DATA)[1]
    if (address_space, data) != (resource.RLIM_INFINITY, resource.RLIM_INFINITY):
        libraries = child.forked_from.memory_info() if child.forked_from else psutil.Process().memory_info()
        if 0 <= address_space < libraries.vms + size or 0 <= data < libraries.data + size:
            return False
    try:
        mmap.mmap(-1, size).close()  # never touched, so it costs nothing
    except OSError:
        return False
    return True


def _try_a_file_and_a_thread(folder: Path) -> None:
    """Finds what shows only on trying: a disk quota, a failing disk, and the system's limits on files and threads."""
    with tempfile.TemporaryFile(dir=folder) as file:
        file.write(bytes(_MB // 2))
    thread = threading.Thread()
    thread.start()
    thread.join()
