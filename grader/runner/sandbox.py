"""Confines a child: closed by default, with a short list of what it may read."""

import ctypes
import site
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from grader.errors import GraderError

_SYSTEM = [
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache", "/etc/localtime", "/usr/share/zoneinfo"),
    *("/usr/share/fonts", "/usr/local/share/fonts", "/dev/urandom", "/dev/random", "/dev/zero"),
    *("/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu", "/System/Library", "/Library/Fonts"),
]
_PR_SET_PDEATHSIG = 1


@cache
def readable() -> list[Path]:
    """Never all of sys.path, nor the environment's root: an exam may lie in either, and Landlock cannot exclude it."""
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
    if not confined:
        return
    try:
        import nono_py

        if not nono_py.is_supported():
            raise RuntimeError(nono_py.support_info().details)
        if sys.platform == "linux":
            import pyseccomp  # noqa: F401
    except (ImportError, RuntimeError, OSError) as error:
        raise GraderError(
            f"This machine cannot confine student code ({error}). Grade on Linux 5.13 or later with Landlock and "
            "libseccomp, or on macOS. With --no-sandbox, student code can read the keys and change your files."
        ) from None


def die_with_parent(signal_number: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal_number)


class Sandbox:
    """Prepared in the warm process, entered by each child."""

    def __init__(self, settings_folder: Path) -> None:
        import nono_py

        self._capabilities = capabilities = nono_py.CapabilitySet()
        for path in (*readable(), settings_folder):
            (capabilities.allow_path if path.is_dir() else capabilities.allow_file)(str(path), nono_py.AccessMode.READ)
        capabilities.allow_file("/dev/null", nono_py.AccessMode.READ_WRITE)
        if sys.platform == "linux":
            from grader.runner.syscalls import SyscallFilter

            self._syscalls = SyscallFilter()

    def enter(self, scratch: Path) -> None:
        import resource

        import nono_py

        for limit, value in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_NOFILE, 256), (resource.RLIMIT_FSIZE, 2**28)):
            resource.setrlimit(limit, (value, value))
        self._capabilities.allow_path(str(scratch), nono_py.AccessMode.READ_WRITE)
        if sys.platform == "linux":
            self._capabilities.allow_path("/proc/self", nono_py.AccessMode.READ)
            nono_py.apply_landlock(self._capabilities)
            self._syscalls.load()
        else:
            resource.setrlimit(resource.RLIMIT_NPROC, (0, 0))
            self._capabilities.block_network()
            nono_py.apply(self._capabilities)
