"""Reading a LaTeX formula into plain MathML. Students write formulas too, so nothing else is let through."""

import html
import logging
import re
from xml.etree.ElementTree import Element, fromstring

from math_core import LatexToMathML

log = logging.getLogger(__name__)

MAX_LENGTH = 5000
_MAX_DEPTH = 40
_MAX_SPACE = 30  # in em

# Commands that Jupyter or a usual preamble has, and the converter lacks.
_MACROS = {
    "substack": r"\begin{subarray}{c}#1\end{subarray}",
    "pmb": r"\boldsymbol{#1}",
    "mathbbm": r"\mathbb{#1}",
    "mathds": r"\mathbb{#1}",
    "smash": "{#1}",
    "fbox": r"\boxed{\text{#1}}",
    "displaylines": r"\begin{gathered}#1\end{gathered}",
    "dotsc": r"\ldots",
    "dotsb": r"\cdots",
    "hfill": r"\quad",
    **{name: rf"\operatorname{{{name}}}" for name in "Var Cov Corr diag tr logit sign sgn".split()},
}
_CONVERTER = LatexToMathML(macros=_MACROS, allow_unreliable_rendering=True, fancy_error=False)

# What stands in for each environment. As in Jupyter, lines have no numbers but those of \tag.
_ENVIRONMENTS = {
    "aligned": "align|flalign|split|eqnarray",
    "gathered": "equation|gather|multline|displaymath",
    "matrix": "smallmatrix",
}
_ARGUMENT = r"\s*\{((?:[^{}]|\{[^{}]*\})*)\}"
_REWRITES = [
    (r"\\\\\*?\[\s*-?[\d.]+\s*[a-z]{2}\s*\]", r"\\\\"),
    (r"\\(nonumber|notag)\b|\\label" + _ARGUMENT, ""),
    (r"\\tag" + _ARGUMENT, r"\\qquad\\text{(\1)}"),
    (r"\\(tiny|(script|footnote|normal)size|small|large|Large|LARGE|[hH]uge)(?![a-zA-Z])", " "),
    (r"(\\mathop" + _ARGUMENT + r")\s*(?:\\limits\s*)?_(" + _ARGUMENT + r"|\\[a-zA-Z]+|\w)", r"\\underset{\3}{\1}"),
    (r"\\operatorname(?=\{\\(math|text|rm))", r"\\mathop"),
    (r"\\(newline|cr)(?![a-zA-Z])", r"\\\\"),
    (r"\\left\s*<", r"\\left\\langle "),
    (r"\\right\s*>", r"\\right\\rangle "),
    (r"(?<=\\begin\{aligned\})\[[tbc]\]", ""),
    (r"√", r"\\surd "),
    (r"\\[mh]box\b", r"\\text"),
    (r"(?<=\d) ?%", r"\\%"),  # a percentage, which as a comment would hide the rest of the line
    *((rf"\\(begin|end)\{{({names})\*?\}}", rf"\\\1{{{name}}}") for name, names in _ENVIRONMENTS.items()),
]

_TAGS = set(
    "math mrow mi mn mo mtext mspace mfrac msqrt mroot msub msup msubsup munder mover munderover mmultiscripts "
    "mprescripts mtable mtr mtd menclose mphantom mpadded".split()
)
_ATTRIBUTES = set(
    "display displaystyle scriptlevel mathvariant stretchy symmetric largeop movablelimits form lspace rspace "
    "minsize maxsize accent accentunder linethickness width height depth notation style".split()
)
_TEXT_STYLES = {"b": "font-weight:bold;", "i": "font-style:italic;", "code": "font-family:monospace;"}
_EM_PER_UNIT = {"em": 1, "rem": 1, "ex": 0.43, "pt": 0.1, "px": 0.075, "mm": 0.28, "cm": 2.8, "in": 7.2}


def parse(latex: str, display: bool) -> Element | None:
    """None for what cannot be typeset."""
    try:
        if len(latex) > MAX_LENGTH:
            raise ValueError("it is too long")
        # A command that doubles its own argument would fill the memory.
        if re.search(r"\\([gex]?def|let|(new|renew|provide)(command|environment))(?![a-zA-Z])", latex):
            raise ValueError("it defines a command")
        mathml = _CONVERTER.convert_with_local_state(_standard(latex), displaystyle=display)
        tree = fromstring(re.sub(r"&\w+;", lambda entity: html.escape(html.unescape(entity[0])), mathml))
        _clean(tree, 0)
    except Exception as error:
        log.info("The formula %.80r is shown as code: %s", latex, error)
        return None
    return tree


def in_em(length: str) -> float:
    found = re.fullmatch(r"(-?[\d.]+)([a-z]+)", length)
    return float(found[1]) * _EM_PER_UNIT.get(found[2], 1) if found else 0


def _standard(latex: str) -> str:
    """Reword what Jupyter accepts into what the converter does."""
    if "{eqnarray" in latex:
        latex = re.sub(r"&(\s*(?:[^&\s\\]*|\\[a-zA-Z]+)\s*)&", r"&\1 ", latex)
    for pattern, replacement in _REWRITES:
        latex = re.sub(pattern, replacement, latex)
    latex = re.sub(r"(\\text(?:rm|bf|it)?)" + _ARGUMENT, _text_around_formulas, latex)
    outside = re.sub(r"\\substack" + _ARGUMENT + r"|\\begin\{(\w+\*?)\}.*?\\end\{\2\}", "", latex, flags=re.S)
    if re.search(r"(?<!\\)&", outside):
        return f"\\begin{{aligned}}{latex}\n\\end{{aligned}}"
    if "\\\\" in outside:
        return f"\\begin{{gathered}}{latex}\n\\end{{gathered}}"
    return latex


def _text_around_formulas(found: re.Match[str]) -> str:
    pieces = re.split(r"(?<!\\)\$", found[2])
    for index in range(0, len(pieces), 2):
        words = re.sub(r"\\?([_&#%])", r"{\\\1}", pieces[index]).replace("^", "ˆ")
        pieces[index] = f"{found[1]}{{{words}}}"
    return "{" + " ".join(pieces) + "}"


def _clean(node: Element, depth: int) -> None:
    if depth > _MAX_DEPTH:
        raise ValueError("it is nested too deeply")
    if node.tag == "mtext" and len(node):
        node.set("style", "".join(_TEXT_STYLES.get(inner.tag, "") for inner in node.iter()))
        node.text = "".join(node.itertext())
        del node[:]
    if node.tag not in _TAGS:
        node.tag = "mrow"
    node.attrib = {name: value for name, value in node.attrib.items() if name in _ATTRIBUTES}
    if any(abs(in_em(value)) > _MAX_SPACE for value in node.attrib.values()):
        raise ValueError("a space is wider than a page")
    for child in node:
        _clean(child, depth + 1)
