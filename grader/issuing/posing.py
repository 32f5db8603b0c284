"""A settled question, with all that its wording needs."""

from grader import kinds
from grader.config.schema import Question
from grader.issuing.issuer import Issuer
from grader.keys.tolerance import settings_for
from grader.records.issue import Part, Recipe
from grader.sheets.posed import Posed, PosedPart


def wanting_recipe(issuer: Issuer, question: Question) -> list[Part]:
    revision, parts = issuer.current[question.id], []
    for part in revision.asked:
        keys = question.named_parts()[part.name]
        is_wanted = keys.recipe if "recipe" in keys.model_fields_set else question.recipe
        # After an earlier part has asked for the estimate, the student has it.
        has_estimate = part.ask != "estimate" and part.estimate_among(revision.asked)
        if (
            kinds.of(part, revision.dataset).optimises
            and revision.dataset.suits_descent
            and is_wanted
            and not has_estimate
        ):
            parts.append(part)
    return parts


def recipe_notes(recipes: dict[str, Recipe | None]) -> list[str]:
    return [
        f"{name}: the sheet has no recipe, since plain gradient descent in float32 does not reach "
        "the tolerance in the time of a cell. Students need another method, or data on a scale near 1."
        for name, recipe in recipes.items()
        if not recipe
    ]


def pose(issuer: Issuer, question: Question, recipes: dict[str, Recipe | None]) -> Posed:
    revision, parts = issuer.current[question.id], []
    for part in revision.asked:
        kind, keys = kinds.of(part, revision.dataset), question.named_parts()[part.name]
        in_cells = part.ask == "written" and issuer.exam.is_format_2(part.name)
        parts.append(PosedPart(kind, keys, settings_for(kind), recipes.get(part.name), in_cells))
    return Posed(question, revision.dataset, issuer.drawing(question.id).problem, parts)
