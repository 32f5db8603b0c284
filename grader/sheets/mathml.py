"""A formula for browsers. The page that shows it carries a font from `templates/fonts`."""

import html
import string
from functools import lru_cache
from xml.etree.ElementTree import Element, tostring

from grader.sheets.latex import parse


def _span(first: int, last: int) -> set[str]:
    return {chr(code) for code in range(first, last + 1)}


# The small font has what a statistics course writes. Browsers draw a lone letter in its italic form.
COMMON = {
    *string.printable,
    *"\xa0±×·÷¬°¯ˆˇ˜˙¨\u0302\u0303\u0332\u20d7−∓∗∘∙⋅⋆⊗⊙⊕≠≤≥≈≡∼≃≅∝≪≫≻⪰≔≜∈∉⊂⊆∪∩∖∅∀∃∧∨∴∵∞∂∇∑∏∫√∣∥‖⊤⊥⊺′″‴…⋯⋮⋱",
    *"←→↔↦⇐⇒⇔⟵⟶⟹⟺⟨⟩⌊⌋⌈⌉⏞⏟ℓℎℕℙℝℤ𝔼𝕀𝕍𝟙𝟎𝟏ℒℋℐℱ𝒟𝒩𝒪𝒰𝒳",
    *_span(0x391, 0x3A9),  # upright Greek capitals
    *_span(0x1D400, 0x1D49B),  # bold, italic and bold italic Latin
    *_span(0x1D6E2, 0x1D71B),  # italic Greek
    *_span(0x3B1, 0x3C9),
    *"ϵϕϑ𝚯𝚲𝚺𝚽𝛀𝜣𝜦𝜮𝜱𝜴𝜶𝜷𝜸𝜹𝜺𝜼𝜽𝝀𝝁𝝅𝝈𝝐𝝓",
}
RARE = (_span(0xA1, 0x3FF) | _span(0x2010, 0x2AFF) | _span(0x1D400, 0x1D7FF)) - COMMON - _span(0x2060, 0x2064)


@lru_cache(maxsize=2000)
def to_mathml(latex: str, display: bool) -> str:
    tree = parse(latex, display)
    if tree is None:
        return f"<code>{html.escape(latex)}</code>"
    for node in list(tree.iter()):
        _mend_brackets(node)
        _mend_accent(node)
        # These choose between two script alphabets, and send Chromium to look for another font.
        node.text = (node.text or "").replace("\ufe00", "").replace("\ufe01", "")
    if not RARE.isdisjoint("".join(tree.itertext())):
        tree.attrib = {"class": "rare", **tree.attrib}  # page.html.j2 looks for this
    return tostring(tree, "unicode", method="html")


def _mend_brackets(node: Element) -> None:
    operators = [child for child in node if child.tag == "mo"]
    if node.tag == "mrow" and operators and not any(_is_tall(inner) for inner in node.iter()):
        # Chromium gives a bracket that may stretch the width of its tallest form.
        for operator in operators:
            operator.set("stretchy", "false")
    elif node.tag in ("msub", "msup", "msubsup") and "minsize" in node[0].attrib:
        # It sizes \Big) only as one of a row.
        row = Element("mrow")
        row.extend([node[0], Element("mi")])
        node[0] = row


def _is_tall(node: Element) -> bool:
    stacked = node.tag in ("mfrac", "mtable", "msqrt", "mroot", "munder", "munderover", "menclose")
    return stacked or "minsize" in node.attrib or node.text in ("∑", "∏", "∫", "⋃", "⋂", "⏞")


def _mend_accent(node: Element) -> None:
    """Hand to style.css what Chromium draws badly."""
    if node.tag not in ("mover", "munder") or len(node) != 2:
        return
    base, accent = node
    if accent.text == "\u0332":
        node.attrib = {"class": "overline" if node.tag == "mover" else "underline"}
        node.tag = "mrow"
        node.remove(accent)
    elif accent.text == "\u20d7" and accent.get("stretchy") == "false":
        accent.text = "→"
        accent.set("class", "arrow")
    elif node.get("accent") and base.tag == "mi":
        accent.set("class", "slanted")
