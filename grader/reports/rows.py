"""An answer beside its reference, one number or option to a row."""

from dataclasses import dataclass
from typing import Any, Literal

from grader.portable.chi_squared import upper_tail
from grader.portable.compare import within
from grader.portable.keys import Key
from grader.portable.shapes import flatten
from grader.records.asked import Option
from grader.records.grades import QuestionGrade
from grader.reports.advice import lost_points
from grader.scoring.scheme import Scheme

# A value is `uncounted` where it counts only beside another that is wrong.
State = Literal["right", "wrong", "uncounted", "unmarked"]


@dataclass(frozen=True)
class Row:
    name: str
    answer: str
    reference: str
    tolerance: str
    state: State


@dataclass(frozen=True)
class OptionRow:
    text: str  # Markdown
    picked: bool
    right: bool


def number_rows(grade: QuestionGrade, scheme: Scheme, key: Key) -> list[Row]:
    """Words, functions and options have none."""
    if scheme.part.ask == "choice":
        return []
    answer = _elements({name: value for name, value in grade.answer.items() if name in grade.reference})
    reference, tolerance = _elements(grade.reference), _elements(grade.tolerance)
    states = _states(answer, reference, tolerance, scheme, key) if answer and lost_points(grade) else {}
    return [
        Row(
            name,
            shown(answer.get(name)),
            shown(0 if abs(value) < 1e-9 * tolerance.get(name, 0) else value),  # such a value is only rounding error
            shown(tolerance[name], 2) if tolerance.get(name) else "",
            states.get(name, "unmarked"),
        )
        for name, value in reference.items()
    ]


def option_rows(grade: QuestionGrade, options: list[Option]) -> list[OptionRow]:
    picked, right = _numbers(grade.answer.get("choice")), _numbers(grade.reference.get("choice"))
    return [OptionRow(option.text, at in picked, at in right) for at, option in enumerate(options, 1)]


def shown(value: Any, digits: int = 7) -> str:
    if value is None:
        return "–"
    return str(value) if isinstance(value, bool) else f"{value:.{digits}g}"


def _numbers(choice: Any) -> list[Any]:
    return choice if isinstance(choice, list) else [choice]


def _elements(values: dict[str, Any]) -> dict[str, Any]:
    """Unlike `flatten`, this keeps True and False."""
    elements: dict[str, Any] = {}
    for name, value in values.items():
        elements |= flatten({name: value}) if isinstance(value, list) else {name: value}
    return elements


def _states(
    answer: dict[str, Any], reference: dict[str, Any], tolerance: dict[str, Any], scheme: Scheme, key: Key
) -> dict[str, State]:
    rule = scheme.settings.rule
    scores = [name for name in reference if name in answer and name != "choice"]
    if rule == "select" and scores:
        # Scores may share a constant.
        best = min(scores, key=reference.__getitem__)
        answer = answer | {name: answer[name] - answer[best] + reference[best] for name in scores}
    states: dict[str, State] = {
        name: "right" if name in answer and within(answer[name], value, tolerance.get(name) or 0.0) else "wrong"
        for name, value in reference.items()
    }
    if rule == "select" and any(state == "wrong" for name, state in states.items() if name != "choice"):
        # Only their differences are judged, so no single score can be called the wrong one.
        return {name: "uncounted" if name == "choice" else "wrong" for name in states}
    if rule == "test" and states["stat"] == "wrong":
        return states | {"p": "uncounted", "reject": "uncounted"}
    if rule == "test" and "p" in answer:
        own = upper_tail(answer["stat"], key.working["df"])
        if within(answer["p"], own, scheme.settings.allowed("p", own)):
            states["p"] = "right"
    return states
