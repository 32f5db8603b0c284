"""Measures a child from outside, and stops its pass at the first limit that it passes."""

import os
import threading
import time
from contextlib import suppress

import psutil

from grader.runner.trusted.passes import Child, Pass

_MAX_DISK = 256 * 2**20
_MAX_FILES = 10_000
_MAX_THREADS = 200
_POLL_SECONDS = 0.1
_IDLE_GRACE_SECONDS = 10
_START_SECONDS = 600


def enforce_limits(child: Child, state: Pass, reader: threading.Thread) -> None:
    """Limits count CPU time and time asleep, never time spent waiting for a core."""
    job, process = state.job, child.process
    cell, cell_began, idle, polls = -1, 0.0, 0.0, 0
    clock, cpu, baseline = time.monotonic(), 0.0, 0
    while not state.stopped_by:
        reader.join(_POLL_SECONDS)
        if not reader.is_alive():
            return
        try:
            with process.oneshot():
                used, memory, threads = sum(process.cpu_times()[:2]), process.memory_info().rss, process.num_threads()
                running = process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        except psutil.Error:
            continue  # it has ended; its last messages are still to be read
        # Capped, so that a suspended laptop is not taken for a sleeping notebook.
        elapsed, clock = min(time.monotonic() - clock, 1.0), time.monotonic()
        asleep = 0.0 if running else max(0.0, elapsed - (used - cpu))
        if state.position[0] != cell:
            cell, cell_began, idle = state.position[0], used, 0.0
        else:
            idle += asleep
        state.seconds_left -= used - cpu + asleep
        cpu, polls = used, polls + 1
        if not cell:
            baseline = memory
            if polls * _POLL_SECONDS > _START_SECONDS:
                state.stop("sleep")
            continue
        if cpu - cell_began >= 1:
            state.seconds[cell] = round(cpu - cell_began, 1)
        exceeded = {
            "time": cpu - cell_began > job.cell_seconds or state.seconds_left < 0,
            "sleep": idle > job.cell_seconds + _IDLE_GRACE_SECONDS,
            "memory": memory - max(baseline, child.inherited_memory) > job.memory_mb * 2**20,
            "threads": threads > _MAX_THREADS,
            "disk": _fills_disk(child),
        }
        if cause := next((cause for cause, passed in exceeded.items() if passed), None):
            state.stop(cause)


def _fills_disk(child: Child) -> bool:
    size, count, folders = 0, 0, [str(child.scratch)]
    # An open file that was deleted still takes room, and shows only among the process's descriptors.
    with suppress(OSError):
        statuses = [entry.stat() for entry in os.scandir(f"/proc/{child.process.pid}/fd")]
        size += sum(status.st_size for status in statuses if status.st_nlink == 0)
    while folders and count <= _MAX_FILES:
        try:
            for entry in os.scandir(folders.pop()):
                count, size = count + 1, size + entry.stat(follow_symlinks=False).st_size
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return True  # nested too deeply to measure
    return size > _MAX_DISK or count > _MAX_FILES
