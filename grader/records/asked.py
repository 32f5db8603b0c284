"""What a part asked, as far as a reader of its grade needs to know."""

from dataclasses import dataclass


@dataclass(frozen=True)
class About:
    """The same for the whole class."""

    ask: str
    problem: str | None = None
    question_title: str | None = None
    title: str | None = None


@dataclass(frozen=True)
class Option:
    """One option of a choice, or one model of a selection. Both texts are Markdown."""

    text: str  # as this student read it
    template: str  # as in exam.toml, so the same for the whole class
    place: int  # in exam.toml, from 1
