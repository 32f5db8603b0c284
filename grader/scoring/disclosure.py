"""What a student may be shown of one graded attempt, so that feedback does not become a way to the key.

Show a student nothing but the result of `disclose`. Before the release, these would give away more than they seem to:

- Points and totals, since a total less the other parts is the verdict of a choice.
- Any verdict on a part that includes a choice or a decision, since it changes when only the decision is flipped.
- Holds and flags, since only a part that lost points is held, and a forged receipt is held only when it is right.
- `QuestionGrade.cure`, since it is left out when the value matches a named mistake.
- A repair's `why` and `becomes`, and the text of the grader's own failures.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from grader.config.schema import FeedbackLevel, Online
from grader.portable.capture import cure, vet
from grader.portable.keys import Key, Verdict
from grader.portable.records import Answer
from grader.records.grades import QuestionGrade, Status, StudentGrade
from grader.records.issue import Part
from grader.records.run import Failure, Run
from grader.records.submission import Summary
from grader.scoring.scheme import Keyed, Scheme

Level = FeedbackLevel | Literal["released"]

_GUESSABLE = ("boolean", "choice", "choices")


@dataclass(frozen=True)
class LineAtFault:
    cell: int
    number: int
    text: str


@dataclass(frozen=True)
class ShownPart:
    answer: dict[str, Any]  # what was recorded
    cure: str = ""  # what is wrong with its form
    lacks: list[str] = field(default_factory=list)  # the keywords that were given no value
    verdict: Verdict | None = None  # from `verdict` on
    mistake: str | None = None  # from `full` on: a `reason` of grades.json
    line: LineAtFault | None = None  # from `full` on
    grade: QuestionGrade | None = None  # after the release: points, reference, repair and comment


@dataclass(frozen=True)
class Shown:
    level: Level
    status: Status
    cause: str | None = None  # why the file is unreadable
    failures: list[Failure] = field(default_factory=list)  # of the student's own cells, which never saw a key
    finished: bool = True  # False where the notebook passed its overall limits
    parts: dict[str, ShownPart] = field(default_factory=dict)
    total: float | None = None  # after the release

    @property
    def verdicts(self) -> dict[str, Verdict]:
        return {name: part.verdict for name, part in self.parts.items() if part.verdict}


def level_for(online: Online, attempt: int, released: bool) -> Level:
    return "released" if released else early_level(online, attempt)


def early_level(online: Online, attempt: int) -> FeedbackLevel:
    """`attempt` counts a student's uploads from 1."""
    return online.feedback if attempt <= online.attempts else "form"


def gets_early_verdict(part: Part) -> bool:
    return not part.marking.void and not any(field.type in _GUESSABLE for field in part.fields)


def disclose(grade: StudentGrade, keyed: Keyed, run: Run | None, level: Level) -> Shown:
    """`keyed` is the student's paper, and `run` the one that `grade` was scored from."""
    if grade.status != "graded" or run is None:
        return Shown(level, grade.status, grade.cause if grade.status == "unreadable" else None)
    parts = {
        scheme.name: _part(scheme, key, run.answers.get(scheme.name, Answer()), grade.questions[scheme.name], level)
        for scheme, key in keyed
    }
    total = grade.total if level == "released" else None
    return Shown(level, grade.status, None, run.failures, run.finished, parts, total)


def form_only(keyed: Keyed, run: Run, summary: Summary) -> Shown:
    """What `disclose` gives at `form`, for a run that has not been scored. Written cells are noted but not quoted."""
    parts = {scheme.name: form_of(scheme, run.answers.get(scheme.name, Answer())) for scheme, _ in keyed}
    parts |= {name: ShownPart({"text": ""}) for name in parts if summary.written.get(name)}
    return Shown("form", "graded", None, run.failures, run.finished, parts)


def form_of(scheme: Scheme, answer: Answer) -> ShownPart:
    """All that can be said of an answer without its key."""
    fields = scheme.part.fields
    vetted = vet(answer, fields)
    cures = " ".join(cure(name, fault, fields, scheme.cures) for name, fault in vetted.faults.items())
    return ShownPart(vetted.values, cures, [field.name for field in fields if field.name not in vetted.values])


def _part(scheme: Scheme, key: Key, answer: Answer, grade: QuestionGrade, level: Level) -> ShownPart:
    shown = form_of(scheme, answer)
    if scheme.part.ask == "written":
        shown = ShownPart(grade.answer, lacks=[] if grade.answer else ["text"])  # it may stand in cells
    if level == "form" or (level != "released" and not gets_early_verdict(scheme.part)):
        return shown
    verdict, mistake, repair = grade.verdict, grade.reason, grade.repair
    if level != "released" and (grade.waits or grade.overridden):
        # The recorded answer speaks for itself, as if there were no receipt, hold or mark.
        if key.failure or grade.reason == "practice_sheet":
            return shown
        judgement = scheme.judge(Answer(grade.answer) if scheme.part.ask == "written" else answer, key)
        verdict, mistake, repair = judgement.verdict, judgement.reason, None
    if level == "verdict":
        return replace(shown, verdict=verdict)
    line = LineAtFault(repair.cell, repair.line_number, repair.line) if repair else None
    return replace(shown, verdict=verdict, mistake=mistake, line=line, grade=grade if level == "released" else None)
