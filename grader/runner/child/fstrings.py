"""Colab takes `f"{fit["mu"]}"`, with the same quotes inside and out. Python 3.11 needs the outer ones tripled."""

import ast
import re
import sys

_FIELD = r"\{[^{}\n]*+(?:\{[^{}\n]*+\}[^{}\n]*+)*+\}"
_F_STRING = re.compile(rf"""\b((?i:f|rf|fr))(["'])((?:\{{\{{|\}}\}}|\\.|{_FIELD}|(?!\2)[^{{}}\\\n])++)\2""")


def for_this_python(source: str) -> str:
    if sys.version_info >= (3, 12):
        return source
    tripled = _F_STRING.sub(_tripled, source)
    return tripled if tripled != source and not _parses(source) and _parses(tripled) else source


def _tripled(string: re.Match[str]) -> str:
    prefix, quote, body = string.groups()
    return f"{prefix}{quote * 3}{body}{quote * 3}" if quote in body else string[0]


def _parses(source: str) -> bool:
    try:
        ast.parse(source)
    except (SyntaxError, ValueError):
        return False
    return True
