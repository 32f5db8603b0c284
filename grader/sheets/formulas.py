"""LaTeX mathematics as MathML for browsers and as Typst for PDFs, both from one parse."""

import html
import re
from functools import lru_cache
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element

_MAX_LENGTH = 3000
_TAGS = {"math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mfrac", "msqrt", "mroot", "mtable", "mtr", "mtd"}
_ATTRIBUTES = {
    "display",
    "stretchy",
    "mathvariant",
    "linethickness",
    "width",
    "fence",
    "form",
    "accent",
    "movablelimits",
}
_SCRIPTS = {"msub": "b", "msup": "t", "msubsup": "bt", "munder": "b", "mover": "t", "munderover": "bt"}
_ACCENTS = {"^": "hat", "¯": "macron", "―": "overline", "~": "tilde", "˙": "dot", "→": "arrow"}
_STYLES = {"bold": "bold", "normal": "upright", "double-struck": "bb", "script": "cal"}


def quoted(text: str) -> str:
    """A Typst string. Text inside one is never markup."""
    return '"' + re.sub(r'["\\\x00-\x1f]', lambda found: f"\\u{{{ord(found[0]):x}}}", text) + '"'


def to_mathml(latex: str, display: bool) -> str:
    tree = _parse(latex, display)
    return f"<code>{html.escape(latex)}</code>" if tree is None else tostring(tree, "unicode", method="html")


def to_typst(latex: str, display: bool) -> str:
    tree = _parse(latex, display)
    if tree is None:
        return f"#raw({quoted(latex)});"
    return f"$ {_typst(tree)} $" if display else f"${_typst(tree).strip()}$"


@lru_cache(maxsize=2000)
def _parse(latex: str, display: bool) -> Element | None:
    """None for what cannot be typeset. Students write formulas too, so only plain MathML is let through."""
    if len(latex) > _MAX_LENGTH or re.search(r"\\(def|(re)?new(command|environment))", latex):
        return None
    try:
        tree = convert_to_element(latex, display="block" if display else "inline")
    except Exception:
        return None
    for node in tree.iter():
        node.tag = node.tag if node.tag in _TAGS or node.tag in _SCRIPTS else "mrow"
        node.attrib = {name: value for name, value in node.attrib.items() if name in _ATTRIBUTES}
        node.text = html.unescape(node.text or "")
    for node in tree.iter():
        for before, child in zip([None, *node], node, strict=False):
            _set_spacing(child, before)
    return tree


def _set_spacing(node: Element, before: Element | None) -> None:
    """TeX knows which symbols are operators, and when a minus is a sign. Browsers have to be told."""
    text = node.text or ""
    if node.tag not in ("mi", "mo"):
        return
    if text in tuple("|,;!:/~"):
        node.tag, node.text = "mo", text.replace("~", "∼")
    elif text.isalpha() and len(text) > 1:
        node.tag, node.attrib = "mo", {"lspace": "0.17em", "rspace": "0.17em"}
    elif text in tuple("()[]") and "fence" not in node.attrib:
        node.set("stretchy", "false")
    elif text == "−" and before is not None and before.text in tuple("=([,"):
        node.set("form", "prefix")


def _typst(node: Element) -> str:
    parts, text = [_typst(child) or '""' for child in node], node.text or ""
    match node.tag:
        case "mi" | "mo" if len(text) == 1 and not text.isspace():
            symbol = text if text.isalpha() else "\\" + text
            style = _STYLES.get(node.get("mathvariant", ""))
            return f"{style}({symbol})" if style else symbol
        case "mi" | "mo":
            return f"op({quoted(text)})" if text.strip() else ""
        case "mn" if re.fullmatch(r"\d+(\.\d+)?", text):
            return text
        case "mn" | "mtext":
            return quoted(text)
        case "mspace":
            width = node.get("width", "")
            return f"#h({width});" if re.fullmatch(r"-?\d*\.?\d+em", width) else ""
        case "mfrac" if node.get("linethickness") == "0":
            return f"vec(delim: #none, {', '.join(parts)})"
        case "mfrac" | "msqrt" | "mroot" if len(parts) == 2 - (node.tag == "msqrt"):
            return f"{node.tag[1:]}({', '.join(reversed(parts) if node.tag == 'mroot' else parts)})"
        case "mover" if len(parts) == 2 and node[1].text in _ACCENTS:
            return f"{_ACCENTS[node[1].text]}({parts[0]})"
        case tag if len(parts) == len(_SCRIPTS.get(tag, "")) + 1 > 1:
            scripts = ", ".join(f"{place}: {part}" for place, part in zip(_SCRIPTS[tag], parts[1:], strict=True))
            return f"attach({parts[0]}, {scripts})"
        case "mtable":
            return f"mat(delim: #none, {'; '.join(parts)})"
        case "mtr":
            return ", ".join(parts)
    joined = " ".join(parts)
    return f"lr({joined})" if len(node) > 1 and node[0].get("fence") else joined
