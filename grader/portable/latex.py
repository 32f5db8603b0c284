"""Puts back the backslashes of LaTeX that was typed in an ordinary Python string, where `\\frac` is a form feed."""

from __future__ import annotations

import re

_NEVER_MEANT = {"\a": r"\a", "\b": r"\b", "\f": r"\f", "\v": r"\v"}
# These three may be meant, so they are put back only before the rest of a command.
_COMMANDS = {
    "\t": (r"\t", "heta|au|imes|ext(bf|it|rm|tt|style)?|ilde|frac|an|anh|op|o|herefore|riangleq?|ag"),
    "\r": (r"\r", "[a-zA-Z]+"),
    "\n": (r"\n", "abla|eq|otin|onumber|olimits"),
}
# A line may well begin with one of these, so they are put back only inside a formula that began on the line before.
_SHORT_AFTER_NEWLINE = re.compile(r"\n(?=(?:u|e|ot|eg|i)(?![a-zA-Z]))")
_INLINE_FORMULA = re.compile(r"(?<!\$)\$[^$]{1,500}\$(?!\$)")


def restore_backslashes(text: str) -> str:
    for character, escape in _NEVER_MEANT.items():
        text = text.replace(character, escape)
    for character, (escape, rests) in _COMMANDS.items():
        text = re.sub(f"{character}(?=(?:{rests})(?![a-zA-Z]))", escape.replace("\\", r"\\"), text)
    return _INLINE_FORMULA.sub(lambda formula: _SHORT_AFTER_NEWLINE.sub(r"\\n", formula[0]), text)
