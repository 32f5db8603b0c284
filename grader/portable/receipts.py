"""The line that `exam.answer` prints. Saved with the notebook, it shows what the student's own machine computed."""

import ast
import re
from typing import Any

_RECEIPT = re.compile(r"\[([\w-]+)\] [^:!\n]{1,40}: (\w+ = .{1,30000})$", re.MULTILINE)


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


def _is_plain(value: Any) -> bool:
    numbers = value if isinstance(value, list) else [value]
    return isinstance(value, str) or all(type(number) in (int, float) and abs(number) < 1e308 for number in numbers)
