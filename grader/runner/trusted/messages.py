"""What a child reports, one JSON line at a time. Student code can forge any of it, so all of it is bounded."""

import logging
from collections.abc import Callable
from typing import IO, Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from grader.portable.capture import MAX_FAULTS, MAX_NAME, MAX_TEXT

log = logging.getLogger(__name__)

_MAX_LOGGED = 5  # bad lines, of one child
MAX_LINE = 2 * 2**20
MAX_TOTAL = 64 * 2**20
MAX_OUTPUT = 10_000  # characters kept of one cell's output
MAX_IMAGES = 16  # of one notebook
MAX_IMAGE = 400_000
MAX_NUMBERS = 2_000  # in one vector or matrix
MAX_QUESTION = 90  # characters in a name such as q1.b


def _few_numbers(rows: list[list[float]]) -> list[list[float]]:
    if sum(map(len, rows)) > MAX_NUMBERS:
        raise ValueError(f"a matrix may hold {MAX_NUMBERS} numbers")
    return rows


Name = Annotated[str, Field(max_length=MAX_NAME)]
Number = Annotated[int, Field(gt=-(2**63), lt=2**63)] | float  # a larger whole number becomes a float
Vector = Annotated[list[Number], Field(max_length=MAX_NUMBERS)]
Matrix = Annotated[list[Vector], Field(max_length=MAX_NUMBERS), AfterValidator(_few_numbers)]
Value = bool | Number | Annotated[str, Field(max_length=MAX_TEXT)] | Vector | Matrix
Text = Annotated[str, Field(max_length=MAX_OUTPUT + 100)]
Image = Annotated[str, Field(max_length=MAX_IMAGE, pattern=r"^iVBORw0KGgo[A-Za-z0-9+/=]*$")]


class TrialCrash(BaseModel):
    cell: Annotated[int, Field(ge=0)]
    line: Annotated[int, Field(ge=1)]
    exception: Name
    name: Name
    similar: Annotated[list[Annotated[Name, Field(pattern=r"^\w+$")]], Field(max_length=3)]


class Message(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    says: Literal["ready", "broken", "at", "answer", "output", "failed", "fatal", "compiled", "done"]
    cell: int = 0
    statement: Annotated[int, Field(ge=0)] = 0
    question: Annotated[str, Field(max_length=MAX_QUESTION)] = ""
    values: Annotated[dict[Name, Value], Field(max_length=100)] = {}
    faults: Annotated[dict[Name, Name], Field(max_length=100 + MAX_FAULTS)] = {}
    origin: Literal["gradient", "computed", "typed"] = "computed"
    cause: Literal["memory", "output"] = "memory"
    text: Text = ""
    traceback: Text = ""
    package: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,59}$")] | None = None
    exception: Name = ""
    may_be_ours: Literal["package", "interface", "sandbox"] | None = None
    images: Annotated[list[Image], Field(max_length=MAX_IMAGES)] = []
    # At the end of a trial.
    steps: Annotated[int, Field(ge=0)] = 0
    optimised: bool = False
    crash: TrialCrash | None = None


def receive(stream: IO[bytes], handle: Callable[[Message], None]) -> bool:
    """Hand on every well-formed message until `done` or the stream's end. Returns false if there was too much."""
    total = dropped = 0
    while line := stream.readline(MAX_LINE):
        total += max(len(line), 50)  # even an empty line takes time to read
        if total > MAX_TOTAL:
            log.info("A notebook sent more than %d bytes of messages", MAX_TOTAL)
            return False
        if line.isspace():
            continue
        try:
            message = Message.model_validate_json(line)
        except ValidationError as error:
            dropped += 1
            if dropped <= _MAX_LOGGED:
                why = "too long" if len(line) == MAX_LINE else error.errors()[0]["msg"]
                log.info("Dropped a message of %d bytes (%s): %r", len(line), why, line[:80])
            continue
        handle(message)
        if message.says == "done":
            break
    return True
