"""Markdown with LaTeX, as HTML and as Typst. Raw HTML stays text in both."""

import re
from functools import cache, lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from markupsafe import Markup

from grader.sheets.delimiters import formulas_plugin
from grader.sheets.mathml import to_mathml
from grader.sheets.pictures import picture_to_typst, pictures_plugin
from grader.sheets.typst_math import quoted, to_typst

_WRAPPERS = {"strong": "strong", "em": "emph", "blockquote": "quote(block: true)"}
_FORMULAS = ("math_inline", "math_inline_double", "math_block")
_LISTS = {"bullet_list": "list", "ordered_list": "enum"}


def as_text(text: str) -> str:
    """Escape a name or a title for Markdown. Jupyter needs entities where a backslash would do elsewhere."""
    special = r"[<>&$\\]|[`*\[\]|#~]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, lambda found: f"&#{ord(found[0])};", " ".join(text.split()))


@cache
def _parser(links: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.use(formulas_plugin).use(pictures_plugin, svg=links)
    for kind in _FORMULAS:
        parser.add_render_rule(kind, _formula_html)
    return parser if links else parser.disable(["link", "autolink", "reference"])


def _formula_html(_renderer: object, tokens: list[Token], index: int, *_: object) -> str:
    display = tokens[index].type != "math_inline"
    mathml = to_mathml(tokens[index].content.strip(), display)
    if display:
        return f'<span class="math block">{mathml}</span>'
    # A browser would start a new line with the comma that follows a formula.
    following, stop = tokens[index + 1 : index + 2], ""
    if following and following[0].type == "text" and following[0].content.startswith(tuple(".,;:?)")):
        stop, following[0].content = following[0].content[0], following[0].content[1:]
    return f'<span class="unbroken"><span class="math inline">{mathml}</span>{stop}</span>'


@lru_cache(maxsize=500)
def to_html(markdown: str, links: bool = True) -> Markup:
    """Students' text takes `links=False`, which also leaves SVG pictures as text."""
    return Markup(_parser(links).render(markdown))


@lru_cache(maxsize=500)
def formulas_in(markdown: str) -> list[tuple[str, bool]]:
    """The LaTeX of each, and whether it is displayed."""
    tokens = [token for block in _parser(True).parse(markdown) for token in [block, *(block.children or [])]]
    return [(token.content, token.type != "math_inline") for token in tokens if token.type in _FORMULAS]


@lru_cache(maxsize=500)
def to_typst_markup(markdown: str) -> str:
    return _typst(SyntaxTreeNode(_parser(True).parse(markdown)))


def _typst(node: SyntaxTreeNode) -> str:
    parts = [_typst(child) for child in node.children]
    inner = "".join(parts)
    match node.type:
        case "text" if node.previous_sibling and node.previous_sibling.type == "math_inline_double":
            return f"#{quoted(node.content.lstrip())};"
        case "text":
            return f"#{quoted(node.content)};"
        case "softbreak":
            return " "
        case "hardbreak":
            return "#linebreak();"
        case "code_inline":
            return f"#raw({quoted(node.content)});"
        case "fence" | "code_block":
            return code_block(node.content.rstrip())
        case "math_inline" | "math_inline_double":
            return to_typst(node.content.strip(), display=node.type == "math_inline_double")
        case "math_block":
            return to_typst(node.content.strip(), display=True) + "\n\n"
        case "picture":
            return picture_to_typst(str(node.attrs["src"]), str(node.attrs["alt"]))
        case "paragraph":
            return inner if node.hidden else inner + "\n\n"
        case "heading":
            return f"#heading(level: {node.tag[1]})[{inner}]\n\n"
        case "hr":
            return "#line(length: 100%)\n\n"
        case "link":
            return f"#link({quoted(str(node.attrs['href']) or '.')})[{inner}];"
        case "th" | "td" | "list_item":
            return f"[{inner}],"
        case "table":
            return f"#table(columns: {len(node.children[0].children[0].children)}, {inner})\n\n"
        case kind if kind in _LISTS:
            return f"#{_LISTS[kind]}({inner})\n\n"
        case kind if kind in _WRAPPERS:
            return f"#{_WRAPPERS[kind]}[{inner}];"
    return inner


def code_block(source: str) -> str:
    return f'#raw(block: true, lang: "python", {quoted(source)})\n\n'
