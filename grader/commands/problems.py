"""`grader problems`: the bank."""

from pathlib import Path

from grader.files import AnyPath
from grader.model.bank import Bank
from grader.model.problem import Problem


def problems(directory: AnyPath | None = None) -> dict[str, Problem]:
    """The built-in problems by name, and those of the exam in `directory`."""
    bank = Bank(Path(directory) if directory else None)
    return {name: bank.load(name) for name in sorted(bank.paths)}
