"""Kinds of question. Each is one folder, with its class in `__init__.py` and its templates beside it.

ask.<language>.md.j2       what the sheet asks
explain.<language>.md.j2   the worked solution's words
solution.py.j2             the worked solution's code
hints.toml                 a hint for each of its named mistakes, by language
"""

import pkgutil
from importlib import import_module

from grader.kinds.base import Kind
from grader.records.issue import Dataset, Part


def names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__) if module.ispkg]


def named(ask: str) -> type[Kind]:
    return import_module(f"{__name__}.{ask}").KIND


def of(part: Part, dataset: Dataset) -> Kind:
    return named(part.ask)(part, dataset)
