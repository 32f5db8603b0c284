"""What a penalised or MAP estimate adds to the negative log-likelihood."""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from grader.errors import GraderError, suggest
from grader.portable.shapes import base_name

Priors = Mapping[str, Mapping[str, Sequence[float]]]  # such as {"p": {"beta": [2, 2]}}


@dataclass(frozen=True)
class _Family:
    arguments: tuple[str, ...]
    domains: tuple[str, ...]  # of the parameters that it suits
    cost: str  # the negative log-density of `v`, without its constant


_ANY = ("real", "positive", "unit")
_PRIORS = {
    "normal": _Family(("mean", "sd"), _ANY, "0.5 * (({v} - {0}) / {1}) ** 2"),
    "gamma": _Family(("shape", "rate"), ("positive", "unit"), "{1} * {v} - ({0} - 1) * tf.math.log({v})"),
    "inverse_gamma": _Family(("shape", "scale"), ("positive", "unit"), "{1} / {v} + ({0} + 1) * tf.math.log({v})"),
    "beta": _Family(("a", "b"), ("unit",), "(1 - {0}) * tf.math.log({v}) + (1 - {1}) * tf.math.log1p(-{v})"),
    "dirichlet": _Family(("alpha",), ("unit",), "(1 - {0}) * tf.math.log({v})"),
}
_FAMILIES = _PRIORS | {"l2": _Family(("l2",), _ANY, "0.5 * {0} * {v} ** 2")}


@dataclass(frozen=True)
class Term:
    """One element's share of the penalty."""

    element: str
    family: str  # "l2", or a prior
    arguments: list[float]


def expression(terms: Sequence[Term], refer: Callable[[str], str] = str) -> str:
    """The penalty as Python source. The solver and the worked solution both run it, so they cannot differ."""
    return " + ".join(_FAMILIES[term.family].cost.format(*term.arguments, v=refer(term.element)) for term in terms)


def argument_names(family: str) -> tuple[str, ...]:
    return _FAMILIES[family].arguments


def shrunk(domains: dict[str, str], linear: str | None, confined: Collection[str]) -> list[str]:
    """What `l2` acts on: a regression's slopes, or else every real element outside the `confined` parameters."""
    if linear:
        return [name for name in domains if re.fullmatch(rf"{linear}([1-9]\d*|\[[1-9].*)", name)]
    free = [name for name in domains if name not in confined and base_name(name) not in confined]
    return [name for name in free if domains[name] == "real"]


def ridge(l2: float, elements: Sequence[str]) -> list[Term]:
    if not (_is_number(l2) and l2 > 0):
        raise GraderError(f"l2 cannot be {l2}. Give a positive number.")
    if not elements:
        raise GraderError("This problem has no slope or real parameter for l2 to shrink. Give a prior instead.")
    return [Term(element, "l2", [float(l2)]) for element in elements]


def priors(given: Priors, domains: dict[str, str], constraints: dict[str, str]) -> list[Term]:
    """A prior on an array holds for each of its elements."""
    terms = []
    for name, prior in given.items():
        elements = [element for element in domains if name in (element, base_name(element))]
        if not elements:
            raise GraderError(f"There is no parameter '{name}' to put a prior on. {suggest(name, domains)}")
        if not isinstance(prior, Mapping) or len(prior) != 1:
            raise GraderError(f"Give {name} one prior, as in {name} = {{ normal = [0, 1] }}.")
        ((family, arguments),) = prior.items()
        if family not in _PRIORS:
            raise GraderError(f"There is no prior '{family}'. {suggest(family, _PRIORS)}")
        constraint = constraints.get(base_name(name))
        suits = all(domains[element] in _PRIORS[family].domains for element in elements)
        if not suits or constraint == "covariance" or (family == "dirichlet") != (constraint == "simplex"):
            raise GraderError(f"A {family} prior does not suit the values that {name} can take. Choose another.")
        if family == "dirichlet" and name not in constraints:
            raise GraderError(f"A dirichlet prior is for the whole of {base_name(name)}. Leave out the index.")
        names = _PRIORS[family].arguments * (len(elements) if family == "dirichlet" else 1)
        if not (
            isinstance(arguments, list | tuple) and len(arguments) == len(names) and all(map(_is_number, arguments))
        ):
            raise GraderError(f"Write the prior of {name} as {family} = [{', '.join(names)}].")
        for argument, value in zip(names, arguments, strict=True):
            if argument != "mean" and value <= 0:
                raise GraderError(f"In the prior of {name}, {argument} cannot be {value}. Give a positive number.")
        for index, element in enumerate(elements):
            own = arguments[index : index + 1] if family == "dirichlet" else arguments
            terms.append(Term(element, family, list(map(float, own))))
    return terms


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
