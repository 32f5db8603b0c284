"""The warm process: imports the libraries once, runs no TensorFlow op, and forks a child on request."""

import gc
import os
import signal
import socket
import sys
from pathlib import Path
from typing import NoReturn

from grader.runner.child import private_maps
from grader.runner.child.channel import Channel
from grader.runner.sandbox import Sandbox, die_with_parent


def main() -> None:
    control, confined, modules = socket.socket(fileno=int(sys.argv[1])), sys.argv[2] == "1", sys.argv[3:]
    root = Path.cwd()
    os.umask(0o022)  # a child that runs as another user reads the settings that libraries write now
    signal.signal(signal.SIGTERM, lambda *_: _clean_up(root))
    die_with_parent(signal.SIGTERM)
    # A collection would only walk the libraries, and in a child would copy every page that it touches.
    gc.disable()
    if confined and sys.platform == "linux":
        private_maps.install()
    from grader.runner.child.session import Session

    session, sandbox = Session(modules), Sandbox(root / "warm") if confined else None
    gc.freeze()
    gc.enable()
    finished: set[int] = set()
    try:
        while (request := socket.recv_fds(control, 256, 2))[0]:
            (name, *pids), pipes = request[0].decode().split(), request[1]
            if not pipes:  # the grader only asks whether we are alive
                control.sendall(b"yes")
                continue
            # A child is reaped only on the grader's word, since the grader may need to see how it ended.
            finished = {pid for pid in finished.union(map(int, pids)) if os.waitpid(pid, os.WNOHANG)[0] == 0}
            if (pid := os.fork()) == 0:
                control.detach()
                try:
                    channel = Channel(*pipes)
                    if _confine(channel, root / name, sandbox):
                        session.serve(channel)
                finally:
                    os._exit(0)
            for pipe in pipes:
                os.close(pipe)
            control.sendall(str(pid).encode())
    finally:
        _clean_up(root)


def _confine(channel: Channel, scratch: Path, sandbox: Sandbox | None) -> bool:
    try:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        die_with_parent(signal.SIGKILL)
        channel.keep_only()
        os.chdir(scratch)
        if sandbox:
            sandbox.enter(scratch)
    except Exception as error:
        channel.send("broken", text=f"the sandbox could not be set up: {error}")
        return False
    return True


def _clean_up(root: Path) -> NoReturn:
    """The grader has gone without closing the pool, so nobody else will end the children or remove their files.

    A helper leaves our process group, kills the whole group, this process included, and then removes the folder.
    """
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if os.fork() == 0:
        group = os.getpgrp()
        os.setsid()
        os.killpg(group, signal.SIGKILL)
        os.execv("/bin/rm", ["rm", "-rf", "--", str(root)])
    signal.pause()
    os._exit(1)


if __name__ == "__main__":
    main()
