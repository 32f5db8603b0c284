"""Confines a child: closed by default, with a short list of what it may read.

Run as a module, it confines itself and reports on what it can still reach. `require_proof` does so.
"""

import ctypes
import json
import os
import signal
import site
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import psutil

from grader.errors import GraderError

MAX_DISK = 256 * 2**20
# How other programs and `ulimit` end a process. On Linux a confined child cannot send itself these.
OUTSIDE_SIGNALS = {number for number in signal.Signals if number.name in ("SIGKILL", "SIGTERM", "SIGHUP", "SIGXCPU")}

_SYSTEM = [
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache", "/etc/localtime", "/usr/share/zoneinfo"),
    *("/usr/share/fonts", "/usr/local/share/fonts", "/dev/urandom", "/dev/random", "/dev/zero"),
    *("/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu", "/System/Library", "/Library/Fonts"),
]
_PR_SET_PDEATHSIG = 1
_WINDOWS_DRIVES = ("9p", "drvfs")  # the file systems by which WSL 2 mounts C: and the like


@cache
def readable() -> list[Path]:
    """What student code may read.

    It is never all of sys.path, nor the virtual environment's root. An exam may lie in either, and Landlock cannot
    hide a folder inside one that it allows.
    """
    python = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    python += [*site.getsitepackages(), site.getusersitepackages(), f"{sys.base_prefix}/lib"]
    paths = {Path(path).resolve() for path in (*python, *_SYSTEM)} | {Path(__file__).resolve().parents[1]}
    return sorted(path for path in paths if path.exists())


def readable_parent(path: Path | str) -> Path | None:
    return next((folder for folder in readable() if Path(path).resolve().is_relative_to(folder)), None)


def require_hidden(paths: Iterable[Path]) -> None:
    for path in paths:
        if inside := readable_parent(path):
            raise GraderError(f"{path} lies inside {inside}, which student code may read. Move it elsewhere.")


def require_support(confined: bool) -> None:
    if sys.platform == "win32":
        raise GraderError("Grading does not run on Windows itself. Install WSL 2 (`wsl --install`) and grade there.")
    if not confined or sys.platform == "darwin":  # every macOS has Seatbelt
        return
    try:
        import nono_py
        import pyseccomp  # noqa: F401

        if not nono_py.is_supported():
            raise RuntimeError(nono_py.support_info().details)
    except (ImportError, RuntimeError, OSError) as error:
        raise _cannot_confine(str(error)) from None


def require_proof(hidden: Sequence[Path]) -> None:
    """Try the sandbox, in a process that runs no student code: a kernel can claim Landlock and not enforce it."""
    mounts = sorted(psutil.disk_partitions(all=True), key=lambda mount: len(mount.mountpoint))
    for path in (*hidden, Path(tempfile.gettempdir()), *readable()):
        below = [mount for mount in mounts if path.resolve().is_relative_to(mount.mountpoint)]
        if below and below[-1].fstype in _WINDOWS_DRIVES:
            raise GraderError(
                f"{path} is on a Windows drive ({below[-1].mountpoint}), where the sandbox is not reliable. "
                "Keep the exam and the grader in your Linux home folder."
            )
    with tempfile.TemporaryDirectory(prefix="mle-grader-") as root:
        scratch = Path(root, "scratch").resolve()
        scratch.mkdir()
        command = [sys.executable, "-P", "-m", __name__, root, *(str(path.resolve()) for path in hidden)]
        trial = subprocess.run(command, cwd=scratch, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    if -trial.returncode in OUTSIDE_SIGNALS:
        raise ChildProcessError("the trial of the sandbox was killed")
    if trial.returncode:
        raise _cannot_confine(trial.stderr.strip().rpartition("\n")[2] or "a trial of the sandbox crashed")


def _cannot_confine(why: str) -> GraderError:
    return GraderError(
        f"This machine cannot confine student code ({why}). Grade on Linux 5.13 or later with Landlock and libseccomp "
        "(RHEL has Landlock from 9.6), or on macOS. With --no-sandbox, student code can read the keys and change "
        "your files."
    )


def die_with_parent(signal_number: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal_number)


class Sandbox:
    """Prepared in the warm process, entered by each child."""

    def __init__(self, settings_folder: Path) -> None:
        self._readable = [*readable(), settings_folder]
        if sys.platform == "linux":
            from nono_py import AccessMode, CapabilitySet

            from grader.runner.syscalls import SyscallFilter

            self._capabilities, self._syscalls = CapabilitySet(), SyscallFilter()
            for path in self._readable:
                allow = self._capabilities.allow_path if path.is_dir() else self._capabilities.allow_file
                allow(str(path), AccessMode.READ)
            self._capabilities.allow_file("/dev/null", AccessMode.READ_WRITE)

    def enter(self, scratch: Path) -> None:
        import resource

        limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_NOFILE: 256, resource.RLIMIT_FSIZE: MAX_DISK}
        for limit, value in limits.items():
            resource.setrlimit(limit, (value, value))
        if sys.platform == "linux":
            from nono_py import AccessMode, apply_landlock

            self._capabilities.allow_path(str(scratch), AccessMode.READ_WRITE)
            self._capabilities.allow_path("/proc/self", AccessMode.READ)
            apply_landlock(self._capabilities)
            self._syscalls.load(OUTSIDE_SIGNALS)
        else:
            profile, error = seatbelt_profile(self._readable, scratch), ctypes.c_char_p()
            if ctypes.CDLL(None).sandbox_init(profile.encode(), ctypes.c_uint64(0), ctypes.byref(error)):
                raise OSError(f"Seatbelt refused the profile: {error.value!r}")


def seatbelt_profile(reads: Iterable[Path], scratch: Path) -> str:
    """For macOS. It is our own because nono's always leaves DNS and most Mach services open."""

    def within(paths: Iterable[Path]) -> str:
        return " ".join(f"(subpath {json.dumps(str(path), ensure_ascii=False)})" for path in paths)

    return f"""(version 1)
        (deny default)
        (allow sysctl-read system-info file-read-metadata)
        (allow process-info* signal (target self))
        (allow file-read* (literal "/"))
        (allow file-read* file-map-executable {within(reads)})
        (allow file-read* file-write* (literal "/dev/null") {within([scratch])})"""


def _try_it(hidden: list[Path]) -> None:
    """Exits with the reason if the sandbox shows what it should hide, or hides what a notebook needs."""
    targets = [*hidden, *(entry for folder in hidden for entry in folder.iterdir() if entry != Path.cwd())]
    Sandbox(Path.cwd()).enter(Path.cwd())
    Path(__file__).read_bytes()
    for path in targets:
        try:
            os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
        except OSError:
            continue
        if not readable_parent(path):  # a link to a library, say
            sys.exit(f"in a trial, confined code could open {path}")


if __name__ == "__main__":
    _try_it([Path(argument) for argument in sys.argv[1:]])
