"""What templates know of a question's parameters and penalty."""

from itertools import groupby
from typing import Any

from grader.model.elements import array_shapes
from grader.model.penalty import Term, argument_names
from grader.portable.shapes import base_name
from grader.records.issue import Dataset


def model_variables(dataset: Dataset) -> dict[str, Any]:
    """`arguments` has each parameter once, where `parameters` lists an array's elements."""
    ridge = [term for term in dataset.penalty if term.family == "l2"]
    return {
        "arguments": list(dict.fromkeys(map(base_name, dataset.domains))),
        "shapes": {name: list(shape) for name, shape in array_shapes(dataset.domains).items()},
        "ridge": {"l2": ridge[0].arguments[0], "names": [term.element for term in ridge]} if ridge else None,
        "priors": _priors([term for term in dataset.penalty if term.family != "l2"], dataset),
    }


def _priors(terms: list[Term], dataset: Dataset) -> list[dict[str, Any]]:
    """An array whose elements all have one prior is listed once."""

    def listed(name: str, family: str, arguments: list[Any], each: bool = False) -> dict[str, Any]:
        named = dict(zip(argument_names(family), arguments, strict=True))
        return {"name": name, "family": family, "arguments": named, "each": each}

    priors = []
    for (name, family), group in groupby(terms, lambda term: (base_name(term.element), term.family)):
        own, elements = list(group), [element for element in dataset.domains if base_name(element) == name]
        if family == "dirichlet":
            priors.append(listed(name, family, [[term.arguments[0] for term in own]]))
        elif len(own) == len(elements) > 1 and all(term.arguments == own[0].arguments for term in own):
            priors.append(listed(name, family, own[0].arguments, each=True))
        else:
            priors += [listed(term.element, family, term.arguments) for term in own]
    return priors
