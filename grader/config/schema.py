"""The keys of exam.toml."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Range = Annotated[list[float], Field(min_length=2, max_length=2)]
Values = dict[str, float]

MAX_OBSERVATIONS = 1_000_000


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class Limits(Section):
    cell_seconds: Positive = 300
    memory_mb: Annotated[int, Field(ge=100)] = 4096


class Late(Section):
    due: AwareDatetime
    penalty_per_day: Share = 0
    extensions: dict[str, AwareDatetime] = {}


class Tolerance(Section):
    se: Positive | None = None
    atol: Annotated[float, Field(ge=0)] | None = None
    rtol: Annotated[float, Field(ge=0)] | None = None


class Asked(Section):
    """Keys that only some kinds of question take."""

    at: Values | None = None
    log: bool | None = None
    compare: Annotated[list[Values], Field(min_length=2, max_length=2)] | None = None
    steps: Annotated[int, Field(ge=1, le=10_000)] | None = None
    rate: Positive | None = None
    level: Annotated[float, Field(gt=0, lt=1)] | None = None
    prompt: Annotated[str, Field(min_length=1)] | None = None
    options: Annotated[list[str], Field(min_length=2)] | None = None
    correct: bool | int | None = None


class Question(Asked):
    id: Annotated[str, Field(pattern=r"^\w[\w-]{0,39}$")]
    points: Annotated[float, Field(ge=0, le=1e6)]
    problem: str | None = None
    ask: str = "estimate"
    method: Literal["any", "gradient", "computed"] = "any"
    n: Annotated[int, Field(ge=1, le=MAX_OBSERVATIONS)] | None = None
    predictors: Annotated[int, Field(ge=1, le=10)] | None = None
    start: Values = {}
    truth: dict[str, float | Range] = {}
    known: Values = {}
    data: str | None = None
    tolerance: Tolerance = Tolerance()
    credit: dict[str, Share] = {}
    void: bool = False


class ExamFile(Section):
    format: Literal[1] = 1
    title: str = "Exam"
    language: Annotated[str, Field(pattern=r"^[\w-]+$")] = "en"
    mode: Literal["exam", "practice"] = "exam"
    limits: Limits = Limits()
    late: Late | None = None
    credit: dict[str, Share] = {}
    question: Annotated[list[Question], Field(min_length=1)]


SECTIONS: dict[str, type[Section]] = {"limits": Limits, "late": Late, "question": Question, "tolerance": Tolerance}
