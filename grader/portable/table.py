"""The self-check table, as plain text so that Jupyter, Colab and a terminal all show it."""

from __future__ import annotations

import unicodedata
from importlib import import_module
from typing import Any

from .capture import cure, vet
from .records import Answer, Field


def self_check(sheet: dict[str, Any], answers: dict[str, Answer]) -> tuple[dict[str, str], str]:
    """Each question's state, and the table with its advice."""
    messages = sheet["messages"]
    states, rows, advice = {}, [messages["columns"]], []
    for question, spec in sheet["questions"].items():
        fields = [Field(**field) for field in spec["fields"]]
        answer = vet(answers.get(question, Answer()), fields)
        absent = [field.name for field in fields if field.name not in answer.values]
        state = "invalid" if answer.faults else "missing" if absent else "answered"
        notes = [cure(name, fault, fields, messages["cure"]) for name, fault in answer.faults.items()]
        if absent and answer.values:
            notes.append(messages["absent"].format(names=", ".join(absent)))
        if sheet["practice"]:
            judgement = import_module(".judge", __package__).judge_practice(spec, answer)
            state = judgement.verdict
            if judgement.reason in messages["hints"]:
                notes.append(messages["hints"][judgement.reason])
        states[question] = state
        rows.append([question, messages["states"][state], show(answer.values)])
        advice += [f"{question}: {note}" for note in notes]
    if not sheet["practice"]:
        advice.append(messages["form_only"])
    return states, "\n".join([*_aligned(rows), "", *advice]).rstrip()


def show(values: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {_brief(value)}" for name, value in values.items())


def _brief(value: Any) -> str:
    if isinstance(value, str):
        return repr(value if len(value) <= 30 else value[:30] + "...")
    return "f(...)" if isinstance(value, list) else f"{value:.7g}"


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(_width, column)) for column in zip(*rows)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return ["  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths)).rstrip() for row in rows]


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)
