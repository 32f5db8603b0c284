"""A child as an ordinary subprocess, for `grader check` on a machine that has no sandbox."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from grader.runner.child.channel import Channel
from grader.runner.libraries import environment
from grader.runner.trusted.process import Child


@contextmanager
def launch(modules: set[str]) -> Iterator[Child]:
    with tempfile.TemporaryDirectory(prefix="mle-grader-", ignore_cleanup_errors=True) as root:
        scratch = Path(root, "work")
        scratch.mkdir()
        with subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *sorted(modules)],
            env=os.environ | environment(Path(root)),
            cwd=scratch,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            assert process.stdin and process.stdout
            yield Child(psutil.Process(process.pid), process.stdin, process.stdout, scratch)


def main() -> None:
    import gc

    channel = Channel(os.dup(0), os.dup(1))
    channel.silence_standard_streams()
    gc.disable()
    try:
        from grader.runner.child.session import Session

        session = Session(sys.argv[1:])
    except Exception as error:
        channel.send("broken", text=f"{type(error).__name__}: {error}")
    else:
        gc.freeze()
        gc.enable()
        session.serve(channel)
    os._exit(0)


if __name__ == "__main__":
    main()
