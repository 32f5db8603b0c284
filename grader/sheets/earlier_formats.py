"""Brings the plain data of an earlier sheet up to date, since `grader check` runs every sheet with today's code."""

from typing import Any

from grader.wording import Wording

# Practice sheets of format 1 name each question's kind. Today's name its rule.
_RULES = {"estimate": "estimate", "loss": "curve", "written": "by_hand"}


def as_todays_format(sheet: dict[str, Any]) -> dict[str, Any]:
    parts = {name: _with_rule(spec) if "ask" in spec else spec for name, spec in sheet["questions"].items()}
    return sheet | {"questions": parts, "messages": _filled(sheet["messages"], Wording("en").messages["notebook"])}


def _with_rule(spec: dict[str, Any]) -> dict[str, Any]:
    # `reach` said how far from the estimate an answer still counted as a near miss.
    settings = {name: value for name, value in spec["settings"].items() if name != "reach"}
    return spec | {"settings": settings | {"rule": _RULES.get(spec["ask"], "numbers")}}


def _filled(messages: dict[str, Any], english: dict[str, Any]) -> dict[str, Any]:
    sections = {name: _filled(own, english.get(name, {})) for name, own in messages.items() if isinstance(own, dict)}
    return english | messages | sections
