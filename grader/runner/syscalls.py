"""The system calls that a child may make on Linux. The sandbox guards files; this closes all the rest.

There is no way to start a process, open a socket or signal anyone else, so none of those needs cleaning up after, and
running as root gives student code nothing more to call.
"""

import errno
import fcntl
import mmap
import os
import resource
import socket
import termios
from collections.abc import Collection

import pyseccomp as seccomp
from pyseccomp import ALLOW, EQ, ERRNO, KILL_PROCESS, MASKED_EQ, TRAP, Arg

_ALLOWED = """
    read write readv writev pread64 pwrite64 lseek close close_range dup dup2 dup3 pipe pipe2 sendfile flock
    fsync fdatasync ftruncate fadvise64 stat fstat lstat newfstatat statx statfs fstatfs access faccessat faccessat2
    getdents getdents64 getcwd chdir fchdir readlink readlinkat rename renameat renameat2 rmdir unlink unlinkat
    munmap mremap mprotect msync brk mincore get_mempolicy membarrier
    poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2
    recvfrom sendto getsockname getpeername shutdown
    futex set_robust_list set_tid_address rseq sched_yield sched_getaffinity sched_getparam sched_getscheduler getcpu
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack restart_syscall
    alarm pause setitimer getitimer nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time times
    getpid getppid gettid getpgrp getuid geteuid getgid getegid getgroups getrlimit getrusage getrandom
    uname sysinfo wait4 exit exit_group
"""
# Landlock does not cover these, and libraries fail unless they seem to work.
_IGNORED = "chmod fchmod fchmodat utime utimes utimensat futimesat"
# The C library falls back on an older call when it is told that these do not exist.
_ABSENT = "clone3 openat2 fchmodat2"

_CLONE_THREAD = 0x10000
_API_WITH_KILL_PROCESS = 3
_LOW_WORD = 0xFFFFFFFF
_MADV_HWPOISON_AND_ABOVE = 100
_SAFE_FCNTLS = "F_DUPFD F_DUPFD_CLOEXEC F_GETFD F_SETFD F_GETFL F_SETFL F_GETLK F_SETLK"
_SAFE_IOCTLS = "FIOCLEX FIONCLEX FIONBIO FIONREAD TCGETS TIOCGWINSZ"


class SyscallFilter:
    def __init__(self) -> None:
        self._filter = seccomp.SyscallFilter(ERRNO(errno.EPERM))
        for action, names in ((ALLOW, _ALLOWED), (ERRNO(0), _IGNORED), (ERRNO(errno.ENOSYS), _ABSENT)):
            for name in names.split():
                self._rule(action, name)
        self._rule(ALLOW, "clone", Arg(0, MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
        self._rule(ALLOW, "madvise", Arg(2, seccomp.LT, _MADV_HWPOISON_AND_ABOVE))
        # Memory that is both shared and anonymous can be held without showing in any measure of the process.
        for flag in (mmap.MAP_SHARED, mmap.MAP_ANONYMOUS):
            self._rule(ALLOW, "mmap", Arg(3, MASKED_EQ, flag, 0))
        # A connected stream pair, as asyncio makes, can reach nobody else. A datagram pair could.
        self._rule(ALLOW, "socketpair", Arg(0, EQ, socket.AF_UNIX), Arg(1, MASKED_EQ, 0xF, socket.SOCK_STREAM))
        self._rule(ALLOW, "prlimit64", Arg(0, EQ, 0), Arg(2, EQ, 0))
        # The child lowers this one itself, once its job says how far. The grader watches memory from outside too.
        self._rule(ALLOW, "prlimit64", Arg(0, EQ, 0), Arg(1, EQ, resource.RLIMIT_DATA))
        for call, module, commands in (("fcntl", fcntl, _SAFE_FCNTLS), ("ioctl", termios, _SAFE_IOCTLS)):
            for command in commands.split():
                self._rule(ALLOW, call, Arg(1, MASKED_EQ, _LOW_WORD, getattr(module, command)))
        # Before Linux 6.2, Landlock lets O_TRUNC empty a file that is opened only for reading.
        for call, flags in (("open", 1), ("openat", 2)):
            for mask, value in ((os.O_TRUNC, 0), (os.O_ACCMODE, os.O_WRONLY), (os.O_ACCMODE, os.O_RDWR)):
                self._rule(ALLOW, call, Arg(flags, MASKED_EQ, mask, value))
        # The grader must be able to measure and remove every folder.
        for call, mode in (("mkdir", 1), ("mkdirat", 2)):
            self._rule(ALLOW, call, Arg(mode, MASKED_EQ, 0o700, 0o700))

    def load(self, outside_signals: Collection[int]) -> None:
        """A child may signal itself. If it uses one of `outside_signals`, it dies of SIGSYS in that signal's place."""
        die = KILL_PROCESS if seccomp.get_api() >= _API_WITH_KILL_PROCESS else TRAP  # gVisor has only the second
        for call, position in (("kill", 1), ("tgkill", 2)):
            for number in range(32):
                action = die if number in outside_signals else ALLOW
                self._rule(action, call, Arg(0, EQ, os.getpid()), Arg(position, EQ, number))
        self._filter.load()

    def _rule(self, action: int, name: str, *conditions: Arg) -> None:
        # An older libseccomp does not know the newest calls; they stay refused.
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) != -1:
            self._filter.add_rule(action, name, *conditions)
