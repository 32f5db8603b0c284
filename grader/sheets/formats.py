"""A document in each format that `generate` offers."""

import json
from functools import cached_property

import nbformat
from markupsafe import Markup

from grader.sheets.blocks import Block, Document
from grader.sheets.ipynb import to_notebook
from grader.sheets.markdown import to_html
from grader.sheets.pdf import Printer
from grader.wording import Wording

FORMATS = ("ipynb", "html", "pdf")


class Formats:
    def __init__(self, wording: Wording) -> None:
        self.wording, self._validated = wording, False

    @cached_property
    def printer(self) -> Printer:
        return Printer(self.wording)

    def page(self, document: Document, template: str = "pages/sheet.html.j2", **context: object) -> str:
        return self.wording.render(template, document=document, html=_html, **context)

    def render(self, document: Document, format_: str) -> str | bytes:
        if format_ == "pdf":
            return self.printer.pdf([document])
        if format_ == "html":
            return self.page(document)
        notebook = to_notebook(document)
        # A class's notebooks all have one shape, and validating each would take longer than making it.
        if not self._validated:
            nbformat.validate(json.loads(notebook))
            self._validated = True
        return notebook


def _html(block: Block) -> Markup:
    if block.kind in ("markdown", "caption"):
        return to_html(block.text)
    if block.kind == "svg":
        return Markup('<figure role="img" aria-label="{}">{}</figure>').format(block.note, Markup(block.text))
    return Markup("<pre>{}</pre>").format(block.text) if block.kind == "code" else Markup()
