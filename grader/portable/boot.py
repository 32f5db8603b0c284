"""Turns the sources in a sheet's setup cell back into this package."""

from __future__ import annotations

import json
import sys
from types import ModuleType
from typing import Any

PACKAGE = "_mle_sheet"


def open_sheet(sources: dict[str, str], sheet: str) -> Any:
    """`sources` come in import order."""
    for name, source in {"": "", **sources}.items():
        module = ModuleType(f"{PACKAGE}.{name}".rstrip("."))
        parent, _, leaf = module.__name__.rpartition(".")
        module.__package__ = PACKAGE
        module.__path__ = []
        sys.modules[module.__name__] = module
        exec(source, vars(module))
        if parent:
            setattr(sys.modules[parent], leaf, module)
    return sys.modules[f"{PACKAGE}.exam"].Exam(json.loads(sheet))
