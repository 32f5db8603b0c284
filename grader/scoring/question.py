"""One student's points for one question."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from grader.config.schema import Question
from grader.portable.capture import cure, vet
from grader.portable.judge import judge
from grader.portable.keys import Judgement, Key, Settings, Task
from grader.portable.records import Answer, Field
from grader.portable.table import show
from grader.records.decisions import Mark
from grader.records.grades import SETTLED_BY_SEEN, WAITING, Flag, HoldReason, QuestionGrade, Verdict
from grader.records.run import Run
from grader.scoring.holds import Evidence


@dataclass(frozen=True)
class Scheme:
    """How one revision of a question is scored today."""

    question: Question
    task: Task
    fields: list[Field]
    settings: Settings
    cures: dict[str, str]

    @property
    def points(self) -> float:
        return 0.0 if self.question.void else self.question.points

    def judge(self, answer: Answer, key: Key) -> Judgement:
        # An answer can be as large as a float allows. It is then simply far from the key.
        with np.errstate(over="ignore", invalid="ignore"):
            return judge(self.task.ask, self.fields, self.vet(answer), key, self.settings)

    def vet(self, answer: Answer) -> Answer:
        """Numbers become floats, since NumPy cannot compute with an integer of more than 64 bits."""
        vetted = vet(answer, self.fields)
        numbers = {field.name for field in self.fields if field.type == "number"}
        values: dict[str, Any] = {
            name: float(value) if name in numbers else value for name, value in vetted.values.items()
        }
        return Answer(values, vetted.faults)


def score_question(
    scheme: Scheme, key: Key, evidence: Evidence, has_seen: Callable[[Flag], bool]
) -> tuple[QuestionGrade, list[Flag]]:
    id_, run, summary = scheme.question.id, evidence.run, evidence.summary
    answer = run.answers.get(id_, Answer())
    judgement = scheme.judge(answer, key)
    grade = QuestionGrade(
        None if _is_for_the_ta(judgement) else round(judgement.share * scheme.points, 4),
        scheme.points,
        WAITING if _is_for_the_ta(judgement) else cast(Verdict, judgement.verdict),
        judgement.reason,
        scheme.vet(answer).values,
        judgement.reference,
        judgement.tolerance,
        " ".join(cure(name, fault, scheme.fields, scheme.cures) for name, fault in judgement.faults.items()),
    )
    if scheme.question.void:
        return replace(grade, points=0.0, reason="void", verdict="correct" if grade.waits else grade.verdict), []
    flags = _method_flags(scheme.question, run) if grade.answer else []
    if _worth(judgement) == 1:
        return grade, flags
    doubts = evidence.doubts(id_)
    receipt = Answer(summary.receipts.get(id_, {}))
    if _worth(scheme.judge(receipt, key)) > _worth(judgement):
        saved, rerun = show(scheme.vet(receipt).values), show(grade.answer) or "no answer"
        detail = f"{id_}: the saved receipt has {saved}; the top-to-bottom run gives {rerun}."
        causes = [f"Perhaps because {doubt.detail}" for doubt in doubts[:1]]
        flag = Flag("not_reproduced", " ".join([detail, *causes, evidence.versions()]), id_)
        return _held(grade, "not_reproduced"), [*flags, flag]
    # One flag for each reason is enough: later failures often follow from the first.
    for reason in dict.fromkeys(doubt.reason for doubt in doubts):
        detail = next(doubt.detail for doubt in doubts if doubt.reason == reason)
        # Naming the attempt keeps a Seen on this one from releasing the student's next.
        note = f"(Attempt {summary.work_digest[:8]}.)" if reason in SETTLED_BY_SEEN else evidence.versions()
        flag = Flag(reason, f"{id_}: {detail} {note}", id_)
        flags.append(flag)
        if not grade.waits and not (reason in SETTLED_BY_SEEN and has_seen(flag)):
            grade = _held(grade, reason)
    return grade, flags


def needs_run_as_written(scheme: Scheme, key: Key, evidence: Evidence) -> bool:
    """Might compiled code have changed this grade? A receipt that earns the same shows that it did not."""
    id_, receipts = scheme.question.id, evidence.summary.receipts
    if scheme.question.void:
        return False
    ours = scheme.judge(evidence.run.answers.get(id_, Answer()), key)
    if id_ in receipts:
        theirs = scheme.judge(Answer(receipts[id_]), key)
        return (ours.share, ours.verdict) != (theirs.share, theirs.verdict)
    return _worth(ours) < 1 and evidence.rests_on_compiled_code(id_)


def apply_mark(grade: QuestionGrade, mark: Mark, scheme: Scheme, work: str) -> tuple[QuestionGrade, list[Flag]]:
    """The TA's override. It keeps its share of the question when the question's points change."""
    id_ = scheme.question.id
    if scheme.question.void:
        return replace(grade, comment=mark.comment), []
    if mark.points is None:
        return replace(grade, comment=mark.comment if mark.work == work else ""), []
    points = round(mark.points * (scheme.points / mark.max if mark.max else 0), 4)
    if mark.work != work:
        detail = f"{id_}: {points:g} points were given on another attempt. Confirm or change them."
        return _held(replace(grade, comment=mark.comment), "stale_override"), [Flag("stale_override", detail, id_)]
    verdict: Verdict = "correct" if points == scheme.points else "partial" if points else "wrong"
    reason = None if grade.waits else grade.reason
    return replace(grade, points=points, verdict=verdict, reason=reason, comment=mark.comment, overridden=True), []


def _held(grade: QuestionGrade, reason: HoldReason) -> QuestionGrade:
    return replace(grade, points=None, verdict=WAITING, reason=reason)


def _is_for_the_ta(judgement: Judgement) -> bool:
    """An answer of a kind that only a person can judge, such as a written one."""
    return judgement.verdict == "manual"


def _worth(judgement: Judgement) -> float:
    """The largest share of the points that the answer can still earn."""
    return 1.0 if _is_for_the_ta(judgement) else judgement.share


def _method_flags(question: Question, run: Run) -> list[Flag]:
    origin = run.origins.get(question.id)
    if question.method == "gradient" and origin != "gradient":
        return [Flag("no_gradient", f"{question.id}: no tape, optimiser or Keras led to the answer.", question.id)]
    if question.method == "computed" and origin == "typed":
        return [Flag("typed_in", f"{question.id}: the answer is only a typed number.", question.id)]
    return []
