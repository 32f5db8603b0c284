"""The keys of exam.toml. Those that belong to one kind of question are in that kind's `Spec`."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Range = Annotated[list[float], Field(min_length=2, max_length=2)]
Level = Annotated[float, Field(gt=0, lt=1)]
Values = dict[str, float]

Id = Annotated[str, Field(pattern=r"^\w[\w-]{0,39}$")]
Text = Annotated[str, Field(min_length=1)]

EXAM_FORMAT = 2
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


class PartKeys(Section):
    """One thing that is asked. A question without parts takes these keys itself."""

    model_config = ConfigDict(extra="allow")

    id: Id
    title: Text | None = None
    points: Annotated[float, Field(ge=0, le=1e6)] | None = None
    ask: str = "estimate"
    prompt: Text | None = None
    solution: Text | None = None
    tolerance: Tolerance = Tolerance()
    # On a question with parts, these are the defaults of its parts.
    start: Values = {}
    method: Literal["any", "gradient", "computed"] = "any"
    credit: dict[str, Share] = {}
    recipe: bool = True
    follow_through: bool = True
    void: bool = False


class Question(PartKeys):
    problem: str | None = None
    describe_model: bool | None = None
    n: Annotated[int, Field(ge=1, le=MAX_OBSERVATIONS)] | None = None
    predictors: Annotated[int, Field(ge=1, le=10)] | None = None
    truth: dict[str, float | Range] = {}
    known: dict[str, float | Range] = {}
    data: str | None = None
    columns: dict[str, str | list[str]] | None = None
    subsample: Annotated[int, Field(ge=1, le=MAX_OBSERVATIONS)] | None = None
    part: list[PartKeys] = []

    def named_parts(self) -> dict[str, PartKeys]:
        """By the name that `exam.answer` takes."""
        return {f"{self.id}.{part.id}": part for part in self.part} or {self.id: self}


class Pool(Section):
    questions: Annotated[list[str], Field(min_length=2)]
    pick: Annotated[int, Field(ge=1)] = 1


class ExamFile(Section):
    format: Literal[1, 2] = 1
    title: str = "Exam"
    language: Annotated[str, Field(pattern=r"^[\w-]+$")] = "en"
    mode: Literal["exam", "practice"] = "exam"
    limits: Limits = Limits()
    late: Late | None = None
    credit: dict[str, Share] = {}
    question: Annotated[list[Question], Field(min_length=1)]
    pool: list[Pool] = []


SECTIONS: dict[str, type[Section]] = {"limits": Limits, "late": Late, "tolerance": Tolerance, "pool": Pool}
