"""A sheet or a solution before it has a format."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Block:
    """`kind` is markdown, code, svg (left out of notebooks), or one that only notebooks have: input, setup."""

    kind: str
    text: str
    note: str = ""  # a hidden comment in a notebook; a picture's description elsewhere


@dataclass(frozen=True)
class Document:
    title: str
    owner: str  # name and id, for the foot of each page
    blocks: list[Block]
