"""Markdown with LaTeX, as HTML and as Typst. Raw HTML and pictures stay text in both."""

import re
from functools import cache, lru_cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from markupsafe import Markup
from mdit_py_plugins.dollarmath import dollarmath_plugin

from grader.sheets.formulas import quoted, to_mathml, to_typst

_WRAPPERS = {"strong": "strong", "em": "emph", "blockquote": "quote(block: true)"}
_LISTS = {"bullet_list": "list", "ordered_list": "enum"}


def as_text(text: str) -> str:
    """Escape a name or a title for Markdown. Jupyter needs entities where a backslash would do elsewhere."""
    special = r"[<>&$\\]|[`*\[\]|#~]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, lambda found: f"&#{ord(found[0])};", " ".join(text.split()))


@cache
def _parser(links: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    parser.use(
        dollarmath_plugin,
        double_inline=True,
        allow_labels=False,
        renderer=lambda tex, how: to_mathml(tex, how["display_mode"]),
    )
    return parser if links else parser.disable(["link", "autolink", "reference"])


@lru_cache(maxsize=500)
def to_html(markdown: str, links: bool = True) -> Markup:
    return Markup(_parser(links).render(markdown))


@lru_cache(maxsize=500)
def to_typst_markup(markdown: str) -> str:
    return _typst(SyntaxTreeNode(_parser(True).parse(markdown)))


def _typst(node: SyntaxTreeNode) -> str:
    parts = [_typst(child) for child in node.children]
    inner = "".join(parts)
    match node.type:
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
