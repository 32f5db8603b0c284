"""The `grader` command.

Exit 0: done. Exit 1: `check` found something, or we failed on a submission. Exit 2: bad usage or input.
"""

import errno
import io
import logging
import sys

import grader
from grader.cli import printing
from grader.cli.arguments import parser
from grader.errors import GraderError


def main(arguments: list[str] | None = None) -> int:
    options = vars(parser().parse_args(arguments))
    command, as_json = options.pop("command"), options.pop("json", False)
    if options.pop("verbose"):
        logging.basicConfig(format="%(asctime)s %(name)s: %(message)s", datefmt="%H:%M:%S")
        logging.getLogger("grader").setLevel(logging.DEBUG)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace", line_buffering=True)
    try:
        result = getattr(grader, command)(**options)
        return getattr(printing, f"{command}_json" if as_json else command)(result) or 0
    except GraderError as error:
        print(f"grader: {error}", file=sys.stderr)
    except BrokenPipeError:
        return 0
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        cure = "The disk is full. Free some space" if full else "Check the path, close any program that has it open"
        place = f"{error.filename}: " if error.filename else ""
        print(f"grader: {place}{error.strerror or error}. {cure}, and run the command again.", file=sys.stderr)
    except KeyboardInterrupt:
        print("\ngrader: stopped. Nothing is lost; the same command carries on from here.", file=sys.stderr)
        return 130
    return 2
