"""Shows a repair: the student's line above the edited one."""

import re
from difflib import SequenceMatcher
from textwrap import dedent

from grader.records.repair import Repair

_TOKEN = re.compile(r"\d[\d.]*|\w+|\*\*|.", re.DOTALL)
_MOST_TOKENS = 1000  # comparing more would be slow, and so they are shown unmarked

Pieces = list[tuple[str, bool]]  # text, and whether the edit touches it


def marked_lines(repair: Repair) -> tuple[Pieces, Pieces]:
    before, after = map(_TOKEN.findall, _unindented(repair))
    if max(len(before), len(after)) > _MOST_TOKENS:
        return [("".join(before), False)], [("".join(after), False)]
    changes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return (
        [("".join(before[start:end]), change != "equal") for change, start, end, _, _ in changes if end > start],
        [("".join(after[start:end]), change != "equal") for change, _, _, start, end in changes if end > start],
    )


def as_diff(repair: Repair) -> str:
    """Every line starts with a sign, so none can close the Markdown fence around it."""
    texts = zip("-+", _unindented(repair), strict=True)
    return "\n".join(f"{sign} {line}" for sign, text in texts for line in text.splitlines())


def _unindented(repair: Repair) -> tuple[str, str]:
    """Both lose the same indentation, since the edit may be to that."""
    lines = dedent(f"{repair.line}\n{repair.becomes}").split("\n")
    count = repair.line.count("\n") + 1
    return "\n".join(lines[:count]), "\n".join(lines[count:])
