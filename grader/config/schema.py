"""The keys of exam.toml. Those that belong to one kind of question are in that kind's `Spec`."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationInfo, field_validator
from pydantic_core import PydanticCustomError

Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Range = Annotated[list[float], Field(min_length=2, max_length=2)]
Level = Annotated[float, Field(gt=0, lt=1)]
Values = dict[str, float]

Id = Annotated[str, Field(pattern=r"^\w[\w-]{0,39}$")]
Text = Annotated[str, Field(min_length=1)]
FeedbackLevel = Literal["form", "verdict", "full"]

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


class Online(Section):
    """For uploads to the course server or to Gradescope."""

    opens: AwareDatetime | None = None
    closes: AwareDatetime | None = None
    feedback: FeedbackLevel = "form"
    attempts: Annotated[int, Field(ge=0)] = 5  # uploads that get a verdict
    staff: list[Annotated[str, Field(min_length=1, max_length=100)]] = []

    @field_validator("closes")
    @classmethod
    def _after_opening(cls, closes: datetime | None, info: ValidationInfo) -> datetime | None:
        opens = info.data.get("opens")
        if opens and closes and closes <= opens:
            raise PydanticCustomError("rule", "The exam would close before it opens. Give a time after `opens`.")
        return closes

    @field_validator("staff")
    @classmethod
    def _named_once(cls, staff: list[str]) -> list[str]:
        seen = set()
        for name in staff:
            if not name.strip() or name != name.strip():
                raise PydanticCustomError("rule", "A name is blank, or has a space at one end. Remove that.")
            if name.casefold() in seen:
                raise PydanticCustomError("rule", "'{name}' is listed twice. List each once.", {"name": name})
            seen.add(name.casefold())
        return staff


class Tolerance(Section):
    se: Positive | None = None
    atol: Annotated[float, Field(ge=0)] | None = None
    rtol: Annotated[float, Field(ge=0)] | None = None


class Penalty(Section):
    l2: Positive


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
    start: dict[str, Any] = {}  # like `truth`, it is checked against the shapes of the problem's parameters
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
    truth: dict[str, Any] = {}
    penalty: Penalty | None = None
    prior: dict[str, Any] = {}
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
    online: Online = Online()
    credit: dict[str, Share] = {}
    question: Annotated[list[Question], Field(min_length=1)]
    pool: list[Pool] = []


SECTIONS: dict[str, type[Section]] = {
    "limits": Limits,
    "late": Late,
    "online": Online,
    "tolerance": Tolerance,
    "penalty": Penalty,
    "pool": Pool,
}
