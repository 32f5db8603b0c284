"""The public side of an exam: the plain data that `exam` is built from, in a sheet and in the runner."""

from typing import Any

from grader.portable import kinds
from grader.portable.arrays import pack
from grader.portable.keys import Task
from grader.portable.records import Data


def describe(task: Task) -> dict[str, Any]:
    return {"columns": task.columns, "fields": [vars(field) for field in kinds.named(task.ask).fields(task)]}


def paper(questions: dict[str, dict[str, Any]], data: dict[str, Data], messages: dict[str, Any]) -> dict[str, Any]:
    """`messages` is the `notebook` section of a language."""
    return {
        "practice": False,
        "questions": questions,
        "messages": messages,
        "data": {question: pack(columns) for question, columns in data.items()},
    }
