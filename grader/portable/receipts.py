"""The line that `exam.answer` prints. Saved with the notebook, it shows what the student's own machine computed."""

from __future__ import annotations

import ast
import re
import sys
from typing import Any

_RECEIPT = re.compile(r"\[([\w.-]+)\] [^:!\n]{1,40}: (\w+ = .{1,60000})$", re.MULTILINE)
_VERSIONS = re.compile(r"^ {4}\((python [\w.+-]{1,30}(?:, \w{1,30} [\w.+-]{1,30}){0,20})\)$", re.MULTILINE)
# The libraries whose version can change a result, by the name that imports them.
LIBRARIES = (
    *("numpy", "scipy", "pandas", "matplotlib", "tensorflow", "keras", "tf_keras", "tensorflow_probability"),
    *("torch", "jax", "sklearn", "statsmodels"),
)


def write(question: str, word: str, values: dict[str, Any]) -> str:
    return f"[{question}] {word}: " + ", ".join(f"{name} = {value!r}" for name, value in values.items())


def read(output: str) -> dict[str, dict[str, Any]]:
    """The last receipt of each question in some printed text."""
    found = {}
    for question, listing in _RECEIPT.findall(output):
        try:
            call = ast.parse(f"f({listing})", mode="eval").body
            if isinstance(call, ast.Call):
                values = {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}
                found[question] = {name: value for name, value in values.items() if _is_plain(value)}
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            continue
    return found


def write_versions() -> str:
    """The line under a receipt: Python, and each library that the notebook has imported so far."""
    versions = {"python": ".".join(map(str, sys.version_info[:3]))}
    for name in LIBRARIES:
        if version := getattr(sys.modules.get(name), "__version__", None):
            versions[name] = str(version)
    return f"    ({', '.join(f'{name} {version}' for name, version in versions.items())})"


def read_versions(output: str) -> dict[str, str]:
    """Empty for a sheet that prints none."""
    pairs = [entry.split(" ") for line in _VERSIONS.findall(output) for entry in line.split(", ")]
    return {name: version for name, version in pairs if name == "python" or name in LIBRARIES}


def _is_plain(value: Any, depth: int = 0) -> bool:
    if isinstance(value, list):
        return depth < 2 and all(_is_plain(item, depth + 1) for item in value)
    if isinstance(value, (str, bool)):
        return depth == 0
    return type(value) in (int, float) and abs(value) < 1e308
