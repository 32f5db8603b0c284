r"""Finding formulas in Markdown: $...$, $$...$$, \(...\), \[...\] and bare environments such as \begin{align}."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.dollarmath import dollarmath_plugin

from grader.sheets.latex import MAX_LENGTH

# Jupyter's manual doubles the backslash before a bracket, and LaTeX does not.
_OPENING = re.compile(r"\$\$|\\{1,2}[(\[]|\\begin\{[a-zA-Z]{1,20}\*?\}")
_MAX_LINES = 100


class _Formula(NamedTuple):
    latex: str
    display: bool
    end: int


def formulas_plugin(parser: MarkdownIt) -> None:
    """Gives the tokens `math_inline`, `math_inline_double` (displayed within a paragraph) and `math_block`."""
    parser.use(dollarmath_plugin, double_inline=True, allow_labels=False)
    parser.inline.ruler.before("escape", "math_brackets", _inline)
    # A display may end a paragraph. Otherwise a line of it that starts with + or - would start a list.
    parser.block.ruler.at("math_block", _block, {"alt": ["paragraph", "blockquote"]})


def _formula(text: str, start: int, stop: int) -> _Formula | None:
    opening = _OPENING.match(text, start, stop)
    if not opening:
        return None
    closing = opening[0].replace("(", ")").replace("[", "]").replace("\\begin", "\\end")
    place = text.find(closing, opening.end(), min(stop, start + MAX_LENGTH))
    if place < 0:
        return None
    end = place + len(closing)
    latex = text[start:end] if "begin" in opening[0] else text[opening.end() : place]
    if opening[0].endswith("[") and re.fullmatch(r"[^\W_][^\\=^_+<>]*", latex):
        return None  # \[1\] and \[10 points\] are Markdown's own way to write brackets
    return _Formula(latex, not opening[0].endswith("("), end)


def _inline(state: StateInline, silent: bool) -> bool:
    formula = _formula(state.src, state.pos, state.posMax)
    if not formula:
        return False
    if not silent:
        state.push("math_inline_double" if formula.display else "math_inline", "math", 0).content = formula.latex
    state.pos = formula.end
    return True


def _block(state: StateBlock, first: int, last: int, silent: bool) -> bool:
    if state.is_code_block(first) or not _OPENING.match(state.src, state.bMarks[first] + state.tShift[first]):
        return False
    lines = range(first, min(last, first + _MAX_LINES))
    text = "\n".join(state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]] for line in lines)
    formula = _formula(text, 0, len(text))
    if not formula or not formula.display or text[formula.end :].partition("\n")[0].strip():
        return False
    if silent:
        return not _inside_formula(state, first)
    state.push("math_block", "math", 0).content = formula.latex
    state.line = first + text.count("\n", 0, formula.end) + 1
    return True


def _inside_formula(state: StateBlock, line: int) -> bool:
    """Whether the paragraph that reaches this line has opened a formula and not yet closed it."""
    end = state.bMarks[line]
    before = state.src[max(state.bMarks[state.line], end - MAX_LENGTH) : end]
    dollars = re.findall(r"(?<!\\)\$\$?", before)
    return len(dollars) % 2 == 1 or before.count("\\[") > before.count("\\]")
