"""What root does in Landlock's place: the child becomes a user of its own, who owns nothing but its scratch folder.

That alone would leave it every file that all users may read. So where mounting is allowed, the child is also shut in a
root folder that holds only what Landlock would have let it read.
"""

import ctypes
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_CLONE_NEWNS = 0x20000
_MS_RDONLY, _MS_REMOUNT, _MS_BIND, _MS_REC, _MS_PRIVATE = 1, 32, 4096, 16384, 1 << 18
_MNT_DETACH = 2
_PR_SET_DUMPABLE = 4
_FEWEST_IDS = 1000
_MOUNT_POINT = "root-of-"


def change_root(reads: Iterable[Path], scratch: Path) -> bool:
    """False if this machine allows no mounts, as in most containers. The mount point is made beside `scratch`."""
    mount_point, pid = scratch.with_name(f"{_MOUNT_POINT}{scratch.name}"), os.getpid()
    mount_point.mkdir()
    # With these, the mounts end with this process. Older gVisor has neither, which is what `unmount_roots` is for.
    with suppress(OSError):
        _call("unshare", _CLONE_NEWNS)
        _mount("none", "/", flags=_MS_REC | _MS_PRIVATE)
    try:
        _mount("none", mount_point, "tmpfs")
    except PermissionError:
        return False
    os.umask(0o066)  # the folders on the way can be passed through, but not listed
    (mount_point / "root").mkdir()
    os.chdir(mount_point / "root")
    # An empty file system covers ours, so that whoever deletes the mount point cannot reach the libraries through it.
    _mount("none", mount_point, "tmpfs")
    for path in sorted(reads):
        if not os.path.lexists(_inside(path)):
            _bind(path, read_only=True)
    for path in (Path("/dev/null"), Path(f"/proc/{pid}"), scratch):
        _bind(path)
    os.symlink(str(pid), "proc/self")
    os.chroot(".")
    os.chdir(scratch)
    return True


def become_user(scratch: Path) -> None:
    user = _unused_id()
    os.chown(scratch, user, user)
    scratch.chmod(0o700)
    os.umask(0o077)  # the system-call filter lets neither this nor a file's mode be changed
    os.setgroups([])
    os.setresgid(user, user, user)
    os.setresuid(user, user, user)
    _call("prctl", _PR_SET_DUMPABLE, 1, 0, 0, 0)  # or /proc/self would still be root's


def unmount_roots(folder: Path) -> None:
    """Of the children whose scratch folders were in `folder`, once they have all ended."""
    for mount_point in folder.glob(f"{_MOUNT_POINT}*"):
        with suppress(OSError):
            for _ in ("the cover", "the root"):
                _call("umount2", bytes(mount_point), _MNT_DETACH)


def _unused_id() -> int:
    """From the top of the ids that this container has, where no accounts are, and another for each process."""
    ranges = [[int(word) for word in line.split()] for line in Path("/proc/self/uid_map").read_text().splitlines()]
    first, _, count = max(ranges, key=lambda numbers: numbers[2])
    count = min(count, 2**31 - first)  # some programs take larger ids for negative
    if count < _FEWEST_IDS:
        raise OSError("this container has no user ids to spare")
    highest = first + count - 3  # 65534 and 65535 have meanings
    return highest - os.getpid() % (count // 2)


def _inside(path: Path) -> Path:
    """Its place in the new root, which is the current folder."""
    return path.relative_to("/")


def _bind(path: Path, read_only: bool = False) -> None:
    place = _inside(path)
    place.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir():
        place.mkdir(exist_ok=True)
    else:
        place.touch()
    _mount(path, place, flags=_MS_BIND)
    if read_only:
        with suppress(OSError):  # gVisor cannot; there the files' own modes keep the user from writing
            _mount("none", place, flags=_MS_BIND | _MS_REMOUNT | _MS_RDONLY)


def _mount(source: Path | str, target: Path | str, kind: str = "", flags: int = 0) -> None:
    _call("mount", os.fsencode(source), os.fsencode(target), kind.encode(), ctypes.c_ulong(flags), None)


def _call(name: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
