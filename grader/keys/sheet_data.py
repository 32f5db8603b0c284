"""The public side of an exam: the plain data that `exam` is built from, in a sheet and in the runner."""

from typing import Any

from grader.portable.arrays import pack
from grader.portable.records import Data
from grader.records.issue import Dataset, Part


def describe(part: Part, dataset: Dataset) -> dict[str, Any]:
    return {"columns": dataset.columns, "fields": [vars(field) for field in part.fields]}


def sheet_data(parts: dict[str, dict[str, Any]], data: dict[str, Data], messages: dict[str, Any]) -> dict[str, Any]:
    """`parts` are as `describe` gives them, `data` by question, and `messages` the `notebook` section of a language."""
    return {
        "practice": False,
        "questions": parts,
        "messages": messages,
        "data": {question: pack(columns) for question, columns in data.items()},
    }
