"""Confines a child: closed by default, with a short list of what it may read.

Run as a module, it confines itself and reports on what it can still reach. `require_proof` does so.
"""

import ctypes
import json
import os
import shlex
import signal
import site
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Literal

import psutil

from grader.errors import GraderError
from grader.runner import other_user

Mechanism = Literal["landlock", "other_user", "seatbelt"]

MAX_DISK = 256 * 2**20
# How other programs and `ulimit` end a process. On Linux a confined child cannot send itself these.
OUTSIDE_SIGNALS = {number for number in signal.Signals if number.name in ("SIGKILL", "SIGTERM", "SIGHUP", "SIGXCPU")}

_SYSTEM = [
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache", "/etc/localtime", "/usr/share/zoneinfo"),
    *("/usr/share/fonts", "/usr/local/share/fonts", "/dev/urandom", "/dev/random", "/dev/zero"),
    *("/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu", "/System/Library", "/Library/Fonts"),
]
_PR_SET_PDEATHSIG = 1
_LIBRARY_LINKS = Path("/etc/alternatives")  # Debian's links from /usr/lib pass through here
_REFUSED = 3  # the trial's exit code when it has found a fault that the user can mend
_WINDOWS_DRIVES = ("9p", "drvfs")  # the file systems by which WSL 2 mounts C: and the like


@cache
def readable() -> list[Path]:
    """What student code may read.

    It is never all of sys.path, nor the virtual environment's root. An exam may lie in either, and Landlock cannot
    hide a folder inside one that it allows.
    """
    return sorted({path.resolve() for path in _readable_names()})


def _readable_names() -> list[Path]:
    """As programs spell them, which may be through links."""
    python = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    python += [*site.getsitepackages(), site.getusersitepackages(), f"{sys.base_prefix}/lib"]
    paths = [*map(Path, (*python, *_SYSTEM)), Path(__file__).parents[1]]
    return [Path(os.path.abspath(path)) for path in paths if path.exists()]


@cache
def mechanism() -> Mechanism:
    """Raises a `GraderError` if there is none."""
    if sys.platform == "darwin":  # every macOS has it
        return "seatbelt"
    try:
        import nono_py
        import pyseccomp  # noqa: F401
    except (ImportError, RuntimeError, OSError) as error:
        raise _cannot_confine(str(error)) from None
    if _has_landlock():
        return "landlock"
    if os.geteuid() == 0:
        return "other_user"
    raise _cannot_confine(nono_py.support_info().details)


def readable_parent(path: Path | str) -> Path | None:
    return next((folder for folder in readable() if Path(path).resolve().is_relative_to(folder)), None)


def require_hidden(paths: Sequence[Path]) -> None:
    for path in paths:
        if inside := readable_parent(path):
            raise GraderError(f"{path} lies inside {inside}, which student code may read. Move it elsewhere.")
    # Another user may be able to read more than that list, and only trying tells.
    if sys.platform == "linux" and os.geteuid() == 0 and not _has_landlock():
        require_support(confined=True)
        require_proof(paths)


def _has_landlock() -> bool:
    import nono_py

    return nono_py.is_supported()


def require_support(confined: bool) -> None:
    if sys.platform == "win32":
        raise GraderError("Grading does not run on Windows itself. Install WSL 2 (`wsl --install`) and grade there.")
    if confined:
        mechanism()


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
        other_user.unmount_roots(Path(root))
    if -trial.returncode in OUTSIDE_SIGNALS:
        raise ChildProcessError("the trial of the sandbox was killed")
    if trial.returncode == _REFUSED:
        raise GraderError(f"This machine has no Landlock, so student code runs as another user. {trial.stdout.strip()}")
    if trial.returncode:
        raise _cannot_confine(trial.stderr.strip().rpartition("\n")[2] or "a trial of the sandbox crashed")


def _cannot_confine(why: str) -> GraderError:
    return GraderError(
        f"This machine cannot confine student code ({why}). Grade on Linux 5.13 or later with Landlock and libseccomp "
        "(RHEL has Landlock from 9.6), as root on another Linux, or on macOS. With --no-sandbox, student code can read "
        "the keys and change your files."
    )


def die_with_parent(signal_number: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal_number)


class Sandbox:
    """Prepared in the warm process, entered by each child."""

    def __init__(self, settings_folder: Path) -> None:
        self._mechanism = mechanism()
        self._readable = [*readable(), settings_folder]
        self.sees_public_files = False  # those that every user of the machine may read
        if sys.platform == "linux":
            from grader.runner.syscalls import SyscallFilter

            self._syscalls = SyscallFilter()
        if self._mechanism == "other_user":
            settings_folder.chmod(0o755)
        if self._mechanism == "landlock":
            from nono_py import AccessMode, CapabilitySet

            self._capabilities = CapabilitySet()
            for path in self._readable:
                allow = self._capabilities.allow_path if path.is_dir() else self._capabilities.allow_file
                allow(str(path), AccessMode.READ)
            self._capabilities.allow_file("/dev/null", AccessMode.READ_WRITE)

    def enter(self, scratch: Path) -> None:
        import resource

        limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_NOFILE: 256, resource.RLIMIT_FSIZE: MAX_DISK}
        for limit, value in limits.items():
            resource.setrlimit(limit, (value, value))
        if self._mechanism == "seatbelt":
            profile, error = seatbelt_profile(self._readable, scratch), ctypes.c_char_p()
            if ctypes.CDLL(None).sandbox_init(profile.encode(), ctypes.c_uint64(0), ctypes.byref(error)):
                raise OSError(f"Seatbelt refused the profile: {error.value!r}")
            return
        if self._mechanism == "landlock":
            self._apply_landlock(scratch)
        else:
            self._become_other_user(scratch)
        self._syscalls.load(OUTSIDE_SIGNALS)

    def _apply_landlock(self, scratch: Path) -> None:
        from nono_py import AccessMode, apply_landlock

        self._capabilities.allow_path(str(scratch), AccessMode.READ_WRITE)
        self._capabilities.allow_path("/proc/self", AccessMode.READ)
        apply_landlock(self._capabilities)

    def _become_other_user(self, scratch: Path) -> None:
        reads = {*self._readable, *_readable_names(), *filter(Path.exists, [_LIBRARY_LINKS])} - {scratch}
        self.sees_public_files = not other_user.change_root(reads, scratch)
        if self.sees_public_files:
            scratch.parent.chmod(0o711)
        other_user.become_user(scratch)
        die_with_parent(signal.SIGKILL)  # a change of user clears it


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
    folders = [path for path in hidden if path.is_dir()]
    targets = [*hidden, *(entry for folder in folders for entry in folder.iterdir() if entry != Path.cwd())]
    libraries = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib")] + [Path(__file__).parents[1]]
    libraries += [entry for folder in libraries for entry in folder.iterdir() if not entry.is_symlink()]
    sandbox = Sandbox(Path.cwd())
    sandbox.enter(Path.cwd())
    # The first is the trial's own folder, which has to let the user through to its scratch folder.
    for path in hidden[1:] if sandbox.sees_public_files else ():
        if os.access(path, os.R_OK) or os.access(path, os.X_OK):
            _refuse(f"Any user may open {path}. Close it with: chmod o= {shlex.quote(str(path))}")
    for path in [*libraries, Path.cwd()] if mechanism() == "other_user" else ():
        if not os.access(path, os.R_OK):
            _refuse(
                f"That user cannot read {path}. Keep Python, the grader and TMPDIR where all users may read, "
                "such as under /opt."
            )
    Path(__file__).read_bytes()
    for path in targets:
        try:
            os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
        except OSError:
            continue
        if not readable_parent(path):  # a link to a library, say
            sys.exit(f"in a trial, confined code could open {path}")


def _refuse(why: str) -> None:
    print(why)
    sys.exit(_REFUSED)


if __name__ == "__main__":
    _try_it([Path(argument) for argument in sys.argv[1:]])
