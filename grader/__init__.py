"""Exam generator and notebook autograder for maximum-likelihood courses.

Every name is imported on first use, so that no command pays for another's libraries.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_COMMANDS = (
    "check",
    "demo",
    "export",
    "fit",
    "generate",
    "grade",
    "init",
    "package",
    "practice",
    "preview",
    "problems",
    "review",
    "serve",
)
_HOMES = {name: f"commands.{name}" for name in _COMMANDS} | {
    "GraderError": "errors",
    "Parameter": "model.problem",
    "Problem": "model.problem",
    "Data": "portable.records",
    "Point": "portable.records",
    "Tensor": "model.problem",
    "Tensors": "model.problem",
    "tf": "model.lazy",
}

if TYPE_CHECKING:
    from grader.commands.check import check as check
    from grader.commands.demo import demo as demo
    from grader.commands.export import export as export
    from grader.commands.fit import fit as fit
    from grader.commands.generate import generate as generate
    from grader.commands.grade import grade as grade
    from grader.commands.init import init as init
    from grader.commands.package import package as package
    from grader.commands.practice import practice as practice
    from grader.commands.preview import preview as preview
    from grader.commands.problems import problems as problems
    from grader.commands.review import review as review
    from grader.commands.serve import serve as serve
    from grader.errors import GraderError as GraderError
    from grader.model.lazy import tf as tf
    from grader.model.problem import Parameter as Parameter
    from grader.model.problem import Problem as Problem
    from grader.model.problem import Tensor as Tensor
    from grader.model.problem import Tensors as Tensors
    from grader.portable.records import Data as Data
    from grader.portable.records import Point as Point
else:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
