"""Exam generator and notebook autograder for maximum-likelihood courses.

Every name is imported on first use, so that no command pays for another's libraries.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "check": "api.check",
    "demo": "api.demo",
    "export": "api.export",
    "fit": "api.fit",
    "generate": "api.generate",
    "grade": "api.grade",
    "init": "api.init",
    "practice": "api.practice",
    "problems": "api.problems",
    "review": "api.review",
    "GraderError": "errors",
    "Parameter": "model.problem",
    "Problem": "model.problem",
    "Data": "portable.records",
    "Point": "portable.records",
    "Tensor": "model.problem",
    "Tensors": "model.problem",
    "tf": "model.lazy",
}
__all__ = list(_HOMES)

# Two commands share their name with a subpackage. Python binds a subpackage to its name only at its first import.
for _shared in ("problems", "review"):
    import_module(f"{__name__}.{_shared}")
    del globals()[_shared]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
