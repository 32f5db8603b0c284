"""Finds each part's titles, and the options that each student saw."""

import logging
import re
from functools import cache
from typing import Any

from grader import kinds
from grader.folder import ExamFolder
from grader.portable.records import question_of
from grader.portable.table import brief
from grader.records.asked import About, Option
from grader.records.issue import Revision, Sample
from grader.scoring.scheme import Keyed

log = logging.getLogger(__name__)

_PICTURE = re.compile(r"!(\[[^\]]*\])\([^)]*\)")


class Asked:
    def __init__(self, folder: ExamFolder) -> None:
        self.folder, self._template = folder, cache(folder.wording.jinja.from_string)
        self._questions = {question.id: question for question in folder.exam.questions}
        self.parts: dict[str, About] = {}  # all that have been described so far

    def about(self, keyed: Keyed, revisions: dict[str, Revision]) -> dict[str, About]:
        for scheme, _ in keyed:
            if scheme.name not in self.parts:
                question = self._questions[question_of(scheme.name)]
                own = question.named_parts().get(scheme.name) if question.part else None
                problem = revisions[question.id].dataset.problem
                self.parts[scheme.name] = About(scheme.part.ask, problem, question.title, own.title if own else None)
        return {scheme.name: self.parts[scheme.name] for scheme, _ in keyed}

    def options(self, keyed: Keyed, revisions: dict[str, Revision], student: str) -> dict[str, list[Option]]:
        """By part, in the order of this student's sheet."""
        found = {}
        for part in (scheme.part for scheme, _ in keyed if scheme.part.ask in ("choice", "select")):
            revision = revisions[question_of(part.name)]
            if part.ask == "select":
                models = kinds.of(part, revision.dataset).wording({})["models"]
                found[part.name] = _listed([_model(model["problem"], model["fixed"]) for model in models])
            elif templates := part.spec.get("options"):
                sample = self.folder.book.issued.sample(revision, student)
                order = sample.variants.get(part.name, {}).get("order", range(1, len(templates) + 1))
                found[part.name] = [
                    Option(self._text(part.name, templates[place - 1], revision, sample), templates[place - 1], place)
                    for place in order
                ]
            else:
                found[part.name] = _listed(self.folder.wording.messages["feedback"]["true_false"])
        return found

    def _text(self, part: str, template: str, revision: Revision, sample: Sample) -> str:
        """A picture gives way to its description."""
        text, dataset = template, revision.dataset
        if "{" in template and self.folder.exam.is_format_2(part):
            try:
                text = self._template(template).render(sample.data, n=dataset.n, known=dataset.known | sample.known)
            except Exception as error:
                # It was reworded after the sheets went out. That must not stop the grading.
                log.warning("An option of %s is shown as it stands in exam.toml: %s", part, error)
        return _PICTURE.sub(r"\1", text.strip())


def _listed(texts: list[str]) -> list[Option]:
    return [Option(text, text, place) for place, text in enumerate(texts, 1)]


def _model(problem: str, fixed: dict[str, Any]) -> str:
    return ", ".join([problem.replace("_", " "), *(f"`{name}` = {brief(value)}" for name, value in fixed.items())])
