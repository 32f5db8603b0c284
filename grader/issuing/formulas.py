"""Warns an author of formulas that will not look as they were meant."""

import re

from grader.config.exam import ExamConfig
from grader.issuing.blame import line_of_text
from grader.sheets.blocks import Block
from grader.sheets.latex import parse
from grader.sheets.markdown import formulas_in

# What is left of \beta, \frac, \theta, \nu, \rho and the like between TOML's double quotes.
_EATEN = re.compile(r"[\b\f][a-z]*|\t(heta|au|ext|imes|ilde|op|frac)\b|\n(abla|eq|ho|ight)\b|^\nu\b")
_ESCAPES = {"\b": "b", "\f": "f", "\t": "t", "\n": "[nr]"}
_SHORTEST_CLUE = 4


def formula_notes(exam: ExamConfig, id_: str, blocks: list[Block]) -> list[str]:
    """`blocks` are those of the question `id_`."""
    files = [exam.folder / "exam.toml", *sorted(exam.folder.glob("templates/**/[!.]*.md.j2"))]
    notes = []
    for latex, display in [found for block in blocks if block.kind == "markdown" for found in formulas_in(block.text)]:
        if command := _eaten_command(latex, exam.text):
            clues = [command]
            said = f"In double quotes, {command} loses its backslash. Put the text in 'single quotes'."
        elif parse(latex.strip(), display) is None:
            clues = _clues(latex.strip())
            said = f"The formula ${' '.join(latex.split())}$ cannot be typeset. Check its braces and commands."
        else:
            continue
        place = line_of_text(clues, files)
        notes.append(f"{place}: {said}" if place else str(exam.error_in(id_, "", said)))
    return list(dict.fromkeys(notes))


def _eaten_command(latex: str, toml: str) -> str | None:
    eaten = _EATEN.search(latex)
    written = re.search(rf"(?<!\\)\\{_ESCAPES[eaten[0][0]]}{eaten[0][1:]}", toml) if eaten else None
    return written[0] if written else None


def _clues(latex: str) -> list[str]:
    """Ever shorter openings of it, since Jinja may have filled in the rest. TOML may double its backslashes."""
    line = latex.partition("\n")[0]
    openings = [line[:end] for end in range(min(len(line), 80), min(len(line), _SHORTEST_CLUE) - 1, -1)]
    return [spelling for opening in openings for spelling in (opening, opening.replace("\\", "\\\\"))]
