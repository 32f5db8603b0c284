"""A question's wording, for one student's numbers."""

import json
from dataclasses import dataclass
from typing import Any

from grader.config.exam import ExamConfig
from grader.config.schema import PartKeys, Question
from grader.kinds.base import Kind
from grader.model.problem import Problem
from grader.portable.keys import Settings
from grader.records.issue import Dataset, Recipe, Sample
from grader.sheets.model_words import model_variables
from grader.sheets.prompts import Prompts
from grader.wording import Wording


@dataclass(frozen=True)
class PosedPart:
    kind: Kind
    keys: PartKeys  # as exam.toml has them
    settings: Settings
    recipe: Recipe | None
    in_cells: bool  # a written answer goes in ordinary cells

    @property
    def name(self) -> str:
        return self.kind.part.name


@dataclass(frozen=True)
class Posed:
    """A question as the class is asked it."""

    question: Question
    dataset: Dataset
    problem: Problem | None
    parts: list[PosedPart]

    @property
    def points(self) -> float:
        return sum(part.kind.part.marking.worth for part in self.parts)

    @property
    def load(self) -> str:
        """The line of code that gets its data."""
        columns = self.dataset.columns
        return f'{", ".join(columns)} = exam.data("{self.dataset.id}")' if columns else ""

    @property
    def describes_model(self) -> bool:
        """Naming the model would answer a question that only asks which model fits."""
        if self.question.describe_model is not None:
            return self.question.describe_model
        asks = {part.kind.part.ask for part in self.parts if part.kind.needs_problem}
        return self.problem is not None and asks != {"select"}


@dataclass(frozen=True)
class Worded:
    texts: dict[str, str]  # the question's, then each part's, by name
    contexts: dict[str, dict[str, Any]]  # the variables of each part's templates
    derivation: str


class Poser:
    def __init__(self, exam: ExamConfig, wording: Wording, prompts: Prompts) -> None:
        self.exam, self.wording, self.prompts = exam, wording, prompts
        self._worded: dict[str, Worded] = {}

    def word(self, posed: Posed, sample: Sample) -> Worded:
        """Students with the same numbers and prompts share one rendering."""
        question = posed.question
        story = (
            self.prompts.render(question.id, "prompt", question.prompt, variables(posed, sample))
            if question.part
            else ""
        )
        own = {part.name: self._own_words(posed, part, sample) for part in posed.parts}
        identity = json.dumps([question.id, sample.known, story, own])
        if identity not in self._worded:
            self._worded[identity] = self._render(posed, posed.dataset.known | sample.known, story, own)
        return self._worded[identity]

    def _own_words(self, posed: Posed, part: PosedPart, sample: Sample) -> dict[str, Any]:
        words = part.kind.wording(sample.variants.get(part.name, {}))
        if part.kind.part.ask in ("choice", "written") and not self.exam.is_format_2(part.name):
            return words | {"prompt": part.keys.prompt}
        seen = variables(posed, sample) | ({"at": words["at"]} if words.get("at") else {})
        words["prompt"] = self.prompts.render(part.name, "prompt", part.keys.prompt, seen)
        if words.get("options"):
            words["options"] = [self.prompts.render(part.name, "options", text, seen) for text in words["options"]]
        return words

    def _render(self, posed: Posed, known: dict[str, float], story: str, own: dict[str, dict[str, Any]]) -> Worded:
        wording, question, dataset = self.wording, posed.question, posed.dataset
        common = vars(dataset) | model_variables(dataset)
        common |= {
            "known": known,
            "parameters": list(dataset.domains),
            "coefficients": posed.problem.coefficients if posed.problem else [],
            "question": question.id,
            "load": posed.load,
        }
        contexts = {part.name: common | _context(part) | own[part.name] for part in posed.parts}
        first = contexts[posed.parts[0].name]
        frame = first | {"id": question.id, "title": question.title, "points": posed.points}
        statement, derivation = "", ""
        if posed.problem:
            statement, derivation = wording.render_parts(f"{dataset.problem}.md.j2", "derivation", **frame)
        if not posed.describes_model:
            statement = wording.render("columns.md.j2", **frame) if posed.problem else ""
        if dataset.penalty:
            statement = _paragraphs(statement, wording.render("penalty.md.j2", **frame))
        requests = {
            part.name: wording.render(f"ask/{part.kind.part.ask}.md.j2", **contexts[part.name]) for part in posed.parts
        }
        leads = {part.name: "" if part.kind.needs_prompt else own[part.name]["prompt"] for part in posed.parts}
        statement = _paragraphs(story if question.part else leads[question.id], statement)
        if not question.part:
            text = wording.render("question.md.j2", **frame, statement=statement, request=requests[question.id])
            return Worded({question.id: text}, contexts, derivation)
        texts = {
            question.id: wording.render("question.md.j2", **frame | {"method": "any"}, statement=statement, request="")
        }
        for name, context in contexts.items():
            texts[name] = wording.render("part.md.j2", **context, request=_paragraphs(leads[name], requests[name]))
        return Worded(texts, contexts, derivation)


def variables(posed: Posed, sample: Sample) -> dict[str, Any]:
    """What the instructor's own text can use."""
    return {"n": posed.dataset.n, "known": posed.dataset.known | sample.known} | dict(sample.data)


def _context(posed: PosedPart) -> dict[str, Any]:
    part = posed.kind.part
    return {
        "id": part.name,
        "title": posed.keys.title,
        "ask": part.ask,
        "points": part.marking.worth,
        "method": part.marking.method,
        "start": part.start,
        "fields": part.fields,
        "settings": posed.settings,
        "recipe": posed.recipe,
        "in_cells": posed.in_cells,
    }


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
