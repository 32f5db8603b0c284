"""The self-check table, as plain text so that Jupyter, Colab and a terminal all show it."""

from __future__ import annotations

import unicodedata
from importlib import import_module
from typing import Any

from .capture import cure, vet
from .records import Answer, Field

_MOST_SHOWN = 6  # elements of an array


def self_check(sheet: dict[str, Any], answers: dict[str, Answer]) -> tuple[dict[str, str], str]:
    """Each part's state, and the table with its advice."""
    messages, parts = sheet["messages"], sheet["questions"]
    judgements = import_module(".practice", __package__).judge_sheet(parts, answers) if sheet["practice"] else {}
    states, rows, advice = {}, [messages["columns"]], []
    for name, spec in parts.items():
        fields = [Field(**field) for field in spec["fields"]]
        answer = vet(answers.get(name, Answer()), fields)
        absent = [field.name for field in fields if field.name not in answer.values]
        notes = [cure(keyword, fault, fields, messages["cure"]) for keyword, fault in answer.faults.items()]
        if absent and answer.values:
            notes.append(messages["absent"].format(names=", ".join(absent)))
        if spec.get("in_cells") and absent and not answer.faults:
            states[name] = "manual"  # a kernel cannot see the page's cells
        elif name in judgements:
            states[name] = judgements[name].verdict
            if judgements[name].reason in messages["hints"]:
                notes.append(messages["hints"][judgements[name].reason])
        elif answer.faults:
            states[name] = "invalid"
        else:
            states[name] = "missing" if absent else "answered"
        rows.append([name, messages["states"][states[name]], show(answer.values)])
        advice += [f"{name}: {note}" for note in notes]
    if not sheet["practice"]:
        advice.append(messages["form_only"])
    return states, "\n".join([*_aligned(rows), "", *advice]).rstrip()


def show(values: dict[str, Any]) -> str:
    return ", ".join(
        f"{name} = {'f(...)' if _is_function(name, value) else brief(value)}" for name, value in values.items()
    )


def _is_function(name: str, value: Any) -> bool:
    """A function is recorded as its values at the probes, which would tell a student nothing."""
    return name in ("loss", "f") and isinstance(value, list)


def brief(value: Any) -> str:
    if isinstance(value, bool):
        return str(value)
    if isinstance(value, str):
        return repr(value if len(value) <= 30 else value[:30] + "...")
    if not isinstance(value, list):
        return f"{value:.7g}"
    shown = [brief(item) for item in value[:_MOST_SHOWN]]
    return f"[{', '.join(shown if len(value) <= _MOST_SHOWN else [*shown, '...'])}]"


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(_width, column)) for column in zip(*rows)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return ["  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths)).rstrip() for row in rows]


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)
