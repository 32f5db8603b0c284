"""PDFs through Typst, with fonts that come with it or with us, so that every machine prints the same."""

from collections.abc import Sequence

from grader.errors import GraderError
from grader.files import hangul_fonts
from grader.sheets.blocks import Block, Document
from grader.sheets.markdown import code_block, to_typst_markup
from grader.sheets.typst_math import quoted
from grader.wording import Wording


class Printer:
    def __init__(self, wording: Wording) -> None:
        import typst

        self.wording = wording
        own = [str(folder / "fonts") for folder in wording.folders if (folder / "fonts").is_dir()]
        fonts = typst.Fonts(include_system_fonts=False, font_paths=[str(hangul_fonts()), *own])
        self._compiler = typst.Compiler(font_paths=fonts)

    def pdf(self, documents: Sequence[Document]) -> bytes:
        """Each document starts on a new sheet of paper, with its own page numbers."""
        import typst

        parts = [(quoted(document.owner), "".join(map(_block, document.blocks))) for document in documents]
        source = self.wording.render("pages/document.typ.j2", title=quoted(documents[0].title), documents=parts)
        try:
            return self._compiler.compile(source.encode(), format="pdf", timestamp=0)  # type: ignore[return-value]
        except typst.TypstError as error:
            raise GraderError(
                f"The PDF could not be typeset: {error}. Simplify the formulas and pictures in your wording."
            ) from None


def _block(block: Block) -> str:
    if block.kind == "svg":
        return f'#box(image(bytes({quoted(block.text)}), format: "svg", width: 6.6cm, alt: {quoted(block.note)})) '
    if block.kind in ("markdown", "caption"):
        return "\n\n" + to_typst_markup(block.text)
    return "\n\n" + code_block(block.text) if block.kind == "code" else ""
