"""A sheet or a solution before it has a format."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Block:
    """Every format has markdown and code. Notebooks add prose, input and setup; the others add svg and caption."""

    kind: Literal["markdown", "code", "prose", "input", "setup", "svg", "caption"]
    text: str
    note: str = ""  # a hidden comment in a notebook; a picture's description elsewhere

    @property
    def in_notebook(self) -> bool:
        return self.kind not in ("svg", "caption")

    @property
    def source(self) -> str:
        """Of its cell."""
        return f"{self.text}\n\n{self.note}".strip() if self.kind in ("markdown", "prose") else self.text


@dataclass(frozen=True)
class Document:
    title: str
    owner: str  # name and id, for the foot of each page
    blocks: list[Block]
