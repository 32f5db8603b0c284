"""One student's points for one question."""

from dataclasses import dataclass, replace
from typing import Any

from grader.config.schema import Question
from grader.portable.capture import cure, vet
from grader.portable.judge import judge
from grader.portable.keys import Judgement, Key, Settings, Task
from grader.portable.records import Answer, Field
from grader.portable.table import show
from grader.records.grades import Flag, QuestionGrade
from grader.records.run import Run
from grader.records.submission import Summary


@dataclass(frozen=True)
class Scheme:
    """How one revision of a question is marked today."""

    question: Question
    task: Task
    fields: list[Field]
    settings: Settings
    cures: dict[str, str]

    @property
    def points(self) -> float:
        return 0.0 if self.question.void else self.question.points

    def judge(self, answer: Answer, key: Key) -> Judgement:
        return judge(self.task.ask, self.fields, answer, key, self.settings)


def score_question(scheme: Scheme, key: Key, run: Run, summary: Summary) -> tuple[QuestionGrade, list[Flag]]:
    question = scheme.question
    answer = run.answers.get(question.id, Answer())
    judgement = scheme.judge(answer, key)
    grade = QuestionGrade(
        None if judgement.verdict == "manual" else round(judgement.share * scheme.points, 4),
        scheme.points,
        judgement.verdict,
        judgement.reason,
        vet(answer, scheme.fields).values,
        judgement.reference,
        judgement.tolerance,
        " ".join(cure(name, fault, scheme.fields, scheme.cures) for name, fault in judgement.faults.items()),
    )
    if question.void:
        return replace(grade, points=0.0, reason="void", verdict=grade.verdict.replace("manual", "correct")), []
    flags = _method_flags(question, run) if grade.answer else []
    receipt = Answer(summary.receipts.get(question.id, {}))
    if _worth(scheme.judge(receipt, key)) > _worth(judgement):
        saved, rerun = show(vet(receipt, scheme.fields).values), show(grade.answer) or "no answer"
        detail = f"{question.id}: the saved receipt has {saved}; the top-to-bottom run gives {rerun}."
        return _held(grade, "not_reproduced"), [*flags, Flag("not_reproduced", detail, question.id)]
    if judgement.share < 1 and question.id in summary.attempted:
        if not run.finished:
            return _held(grade, "unfinished"), flags
        if not grade.answer and run.missing_packages:
            return _held(grade, "missing_package"), flags
    return grade, flags


def disputes_receipt(scheme: Scheme, key: Key, run: Run, summary: Summary) -> bool:
    """Would the student's own result be graded differently from ours, in either direction?"""
    id_ = scheme.question.id
    if id_ not in summary.receipts:
        return False
    ours, theirs = (
        scheme.judge(answer, key) for answer in (run.answers.get(id_, Answer()), Answer(summary.receipts[id_]))
    )
    return (ours.share, ours.verdict) != (theirs.share, theirs.verdict)


def apply_mark(
    grade: QuestionGrade, mark: dict[str, Any], scheme: Scheme, work: str
) -> tuple[QuestionGrade, list[Flag]]:
    """The TA's override. It keeps its share of the question when the question's points change."""
    id_ = scheme.question.id
    if scheme.question.void:
        return replace(grade, comment=mark["comment"]), []
    if mark["points"] is None:
        return replace(grade, comment=mark["comment"] if mark["work"] == work else ""), []
    points = round(mark["points"] * (scheme.points / mark["max"] if mark["max"] else 0), 4)
    if mark["work"] != work:
        detail = f"{id_}: {points:g} points were given on another attempt. Confirm or change them."
        return _held(replace(grade, comment=mark["comment"]), "stale_override"), [Flag("stale_override", detail, id_)]
    verdict = "correct" if points == scheme.points else "partial" if points else "wrong"
    reason = None if grade.verdict == "manual" else grade.reason
    return replace(grade, points=points, verdict=verdict, reason=reason, comment=mark["comment"], overridden=True), []


def _held(grade: QuestionGrade, reason: str) -> QuestionGrade:
    return replace(grade, points=None, verdict="manual", reason=reason)


def _worth(judgement: Judgement) -> float:
    return 1.0 if judgement.verdict == "manual" else judgement.share


def _method_flags(question: Question, run: Run) -> list[Flag]:
    origin = run.origins.get(question.id)
    if question.method == "gradient" and origin != "gradient":
        return [Flag("no_gradient", f"{question.id}: no tape, optimiser or Keras led to the answer.", question.id)]
    if question.method == "computed" and origin == "typed":
        return [Flag("typed_in", f"{question.id}: the answer is only a typed number.", question.id)]
    return []
