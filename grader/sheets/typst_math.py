"""A formula for PDFs, from the same MathML that browsers get.

The converters from LaTeX straight to Typst copy parts of a formula through as Typst code. Here every character is
escaped, and the only calls are our own. Nothing is joined with spaces, since Typst would print some of them.
"""

import re
from functools import lru_cache
from xml.etree.ElementTree import Element

from grader.sheets.latex import in_em, parse

_SCRIPTS = {"msub": "b", "msup": "t", "msubsup": "bt", "munder": "b", "mover": "t", "munderover": "bt"}
_ACCENTS = {
    **dict.fromkeys("ˆ\u0302", "hat"),
    **dict.fromkeys("˜~\u0303", "tilde"),
    **dict.fromkeys("→\u20d7", "arrow"),
    "¯": "macron",
    "˙": "dot",
    "¨": "dot.double",
    "ˇ": "caron",
    "˘": "breve",
    "´": "acute",
    "`": "grave",
    "\u0332": "overline",
    "⏞": "overbrace",
}
_UNDER_ACCENTS = {"\u0332": "underline", "⏟": "underbrace"}
_PRIMES = {"′": 1, "″": 2, "‴": 3}
_INVISIBLE = set("\u2061\u2062\u2063")
_FENCES = set("()[]{}|‖⟨⟩⌊⌋⌈⌉\u2063")


def quoted(text: str) -> str:
    """A Typst string. Text inside one is never markup."""
    return '"' + re.sub(r'["\\\x00-\x1f]', lambda found: _escaped(found[0]), text) + '"'


@lru_cache(maxsize=2000)
def to_typst(latex: str, display: bool) -> str:
    tree = parse(latex, display)
    if tree is None:
        return f"#raw(block: {str(display).lower()}, {quoted(latex)});"
    return f"$ {_typst(tree)} $" if display else f"${_typst(tree)}$"


def _escaped(text: str) -> str:
    return "".join(f"\\u{{{ord(character):x}}}" for character in text)


def _typst(node: Element) -> str:
    body = _element(node) or '""'
    if node.tag != "mtable" and "displaystyle" in node.attrib:
        body = f"{'display' if node.get('displaystyle') == 'true' else 'inline'}({body})"
    if colour := re.search(r"color: ?(#[0-9a-fA-F]{6})\b", node.get("style", "")):
        body = f'#text(fill: rgb("{colour[1]}"), ${body}$);'
    return body


def _element(node: Element) -> str:
    if node.tag == "mtable":
        return _table(node)
    parts = [_typst(child) for child in node]
    joined = _row(node, parts)
    match node.tag, parts:
        case "mi" | "mn" | "mtext", _:
            return _word(node)
        case "mo", _:
            return _operator(node)
        case "mspace", _:
            return _space(node.get("width", ""))
        case "mfrac", [top, bottom]:
            if "linethickness" in node.attrib and not in_em(node.attrib["linethickness"]):
                return f"vec(delim: #none, {top}, {bottom})"
            return f"frac({top}, {bottom})"
        case "msqrt", _:
            return f"sqrt({joined})"
        case "mroot", [base, index]:
            return f"root({index}, {base})"
        case "mphantom", _:
            return f"#hide(${joined}$);"
        case "menclose", _ if node.get("notation") == "box":
            return f"#box(stroke: 0.5pt, inset: (x: 3pt), outset: (y: 5pt), $display({joined})$);"
        case "menclose", _:
            return f"cancel({joined})"
        case tag, [base, *scripts] if tag in _SCRIPTS and len(scripts) == len(_SCRIPTS[tag]):
            return _scripted(node, base, scripts)
        case "mmultiscripts", [base, *scripts] if len(scripts) in (3, 5):
            places = ("b", "t", "", "bl", "tl")[-len(scripts) :]
            pairs = [f"{place}: {script}" for place, script in zip(places, scripts, strict=True) if place]
            return f"attach({base}, {', '.join(pairs)})"
    return joined


def _row(node: Element, parts: list[str]) -> str:
    joined = "".join(part for part in parts if part != '""') or '""'
    if len(node) > 1 and _stretches(node[0]) and _stretches(node[-1]):
        return f"lr({joined})"
    return joined


def _stretches(node: Element) -> bool:
    fixed = node.get("stretchy") == "false" or "minsize" in node.attrib
    return node.tag == "mo" and node.text in _FENCES and not fixed


def _word(node: Element) -> str:
    text, style = re.sub("[\ufe00\ufe01]", "", node.text or ""), node.get("style", "")
    if node.tag == "mi" and len(text) == 1 and node.get("mathvariant") != "normal":
        return _escaped(text)
    if "monospace" in style:
        return f"#raw({quoted(text)});"
    word = f"{'italic' if 'italic' in style else 'upright'}({quoted(text)})"
    return f"bold({word})" if "bold" in style else word


def _operator(node: Element) -> str:
    text = node.text or ""
    if not text or text in _INVISIBLE:
        return _space(node.get("lspace", "")) + _space(node.get("rspace", ""))
    symbol = _escaped(text)
    if "minsize" in node.attrib:
        return f"stretch({symbol}, size: #{in_em(node.attrib['minsize']):.3f}em)"
    if node.get("stretchy") == "true":
        symbol = f"mid({symbol})"
    if text.isalpha():
        return f"op({quoted(text)})"
    if node.get("lspace") == node.get("rspace") == "0" and text not in "∑∏∫":
        return f'class("normal", {symbol})'
    return symbol


def _space(length: str) -> str:
    return f"#h({in_em(length):.3f}em);" if in_em(length) else ""


def _scripted(node: Element, base: str, scripts: list[str]) -> str:
    mark = node[-1].text or ""
    if node.get("accent") and node.tag == "mover" and mark in _ACCENTS:
        return f"{_ACCENTS[mark]}({base})"
    if node.tag == "munder" and mark in _UNDER_ACCENTS:
        return f"{_UNDER_ACCENTS[mark]}({base})"
    places = dict(zip(_SCRIPTS[node.tag], scripts, strict=True))
    if node.tag in ("msup", "msubsup") and mark in _PRIMES:
        places["t"] = f"primes(#{_PRIMES[mark]})"
    if node.tag in ("msub", "msup", "msubsup"):
        base = f"scripts({base})"
    elif node[0].tag == "mo" and node[0].text in ("→", "←"):
        base = f"limits(stretch({base}))"
    elif node[0].text not in ("∑", "∏") or node[0].get("movablelimits") == "false":
        base = f"limits({base})"
    return f"attach({base}, {', '.join(f'{place}: {script}' for place, script in places.items())})"


def _table(table: Element) -> str:
    display = table.get("displaystyle") == "true"
    size = "display" if display else "inline"
    if table.get("scriptlevel", "0") != "0":
        size = "script"
    rows, across, down = [], set(), set()
    for y, row in enumerate(table):
        cells: list[str] = []
        for cell in row:
            style, body = cell.get("style", ""), f"{size}({_typst(cell)})"
            if cells and "padding-left: 0" in style and "&" in cells[-1]:
                cells[-1] += body  # the two sides of an aligned equation
            elif "text-align: right" in style:
                cells.append(body + "&")
            elif "text-align: left" in style:
                cells.append("&" + body)
            else:
                cells.append(body)
            across |= {line for side, line in (("top", y), ("bottom", y + 1)) if f"border-{side}" in style}
            x = len(cells) - 1
            down |= {line for side, line in (("left", x), ("right", x + 1)) if f"border-{side}" in style}
        rows.append(", ".join(cells) or '""')
    lines = ", ".join(f"{name}: {tuple(sorted(places))}" for name, places in (("hline", across), ("vline", down)))
    gap = {"display": 0.7, "inline": 0.35, "script": 0}[size]
    return f"mat(delim: #none, row-gap: #{gap}em, column-gap: #1em, augment: #({lines}), {'; '.join(rows)})"
