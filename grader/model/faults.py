"""Errors that point into an author's file."""

from typing import Any

from grader.errors import GraderError


def fault_in(function: Any, message: str, line: int | None = None) -> GraderError:
    """Points at `line`, or else at the definition of the author's function."""
    while not hasattr(function, "__code__"):
        function = getattr(function, "func", None) or function.python_function  # a partial, or a tf.function
    code = function.__code__
    return GraderError(f"{code.co_filename}, line {line or code.co_firstlineno}: {function.__name__} {message}")
