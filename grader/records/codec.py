"""Records to JSON and back."""

from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

Record = TypeVar("Record")


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def dump(record: Any, kind: Any = None, indent: int | None = None) -> str:
    kind = kind or type(record)
    return _adapter(kind).dump_json(record, indent=indent, warnings=False).decode()


def load(text: str | bytes, kind: type[Record]) -> Record:
    return _adapter(kind).validate_json(text)  # type: ignore[arg-type]
