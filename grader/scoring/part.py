"""One student's points for one part."""

from dataclasses import replace

from grader.portable.capture import cure, vet
from grader.portable.follow import better
from grader.portable.keys import Judgement, Key
from grader.portable.records import Answer
from grader.portable.table import show
from grader.records.grades import SETTLED_BY_SEEN, WAITING, Flag, HoldReason, QuestionGrade
from grader.records.repair import Finding
from grader.records.run import Run
from grader.scoring.explained import explained
from grader.scoring.follow_through import Followed
from grader.scoring.holds import Doubt, Evidence
from grader.scoring.scheme import Scheme
from grader.scoring.written import written_text


def score_part(
    scheme: Scheme, key: Key, followed: Followed | None, evidence: Evidence
) -> tuple[QuestionGrade, list[Flag]]:
    id_, fields, run, summary = scheme.name, scheme.part.fields, evidence.run, evidence.summary
    answer = run.answers.get(id_, Answer())
    if summary.written.get(id_) and scheme.part.ask == "written":
        answer = Answer({"text": written_text(vet(answer, fields).values.get("text"), evidence.written_cells(id_))})
    by_value, finding = scheme.judge(answer, key), evidence.findings.get(id_, Finding())
    judgement = explained(scheme, key, answer, by_value, finding)
    if followed and followed.key.expected:
        judgement = better(judgement, scheme.judge(answer, followed.key), followed.reason)
    grade = QuestionGrade(
        None if _is_for_the_ta(judgement) else round(judgement.share * scheme.points, 4),
        scheme.points,
        judgement.verdict,
        judgement.reason,
        vet(answer, fields).values,
        judgement.reference,
        judgement.tolerance,
        " ".join(cure(name, fault, fields, scheme.cures) for name, fault in judgement.faults.items()),
        repair=finding.repair,
    )
    if scheme.void:
        return replace(grade, points=0.0, reason="void", verdict="correct" if grade.waits else grade.verdict), []
    flags = _method_flags(scheme, run) if grade.answer else []
    if _worth(judgement) == 1:
        return grade, flags
    doubts = [*evidence.doubts(id_), *_doubts_of_ours(scheme, key, followed, grade, evidence)]
    receipt = Answer(summary.receipts.get(id_, {}))
    if _worth(scheme.judge(receipt, key)) > max(_worth(judgement), _worth(by_value)):
        saved, rerun = show(vet(receipt, fields).values), show(grade.answer) or "no answer"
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
        # A part that Seen would release keeps its points here, and is held when the decisions are applied.
        if not grade.waits and reason not in SETTLED_BY_SEEN:
            grade = _held(grade, reason)
    return grade, flags


def needs_run_as_written(scheme: Scheme, key: Key, evidence: Evidence) -> bool:
    """Might compiled code have changed this grade? A receipt that earns the same shows that it did not."""
    id_, receipts = scheme.name, evidence.summary.receipts
    if scheme.void:
        return False
    ours = scheme.judge(evidence.run.answers.get(id_, Answer()), key)
    if id_ in receipts:
        theirs = scheme.judge(Answer(receipts[id_]), key)
        return (ours.share, ours.verdict) != (theirs.share, theirs.verdict)
    return _worth(ours) < 1 and evidence.rests_on_compiled_code(id_)


def _held(grade: QuestionGrade, reason: HoldReason) -> QuestionGrade:
    return replace(grade, points=None, verdict=WAITING, reason=reason)


def _is_for_the_ta(judgement: Judgement) -> bool:
    """An answer of a kind that only a person can judge, such as a written one."""
    return judgement.verdict == "manual"


def _worth(judgement: Judgement) -> float:
    """The largest share of the points that the answer can still earn."""
    return 1.0 if _is_for_the_ta(judgement) else judgement.share


def _doubts_of_ours(
    scheme: Scheme, key: Key, followed: Followed | None, grade: QuestionGrade, evidence: Evidence
) -> list[Doubt]:
    if key.failure and grade.answer:
        return [Doubt("no_key", f"there is no key for this student's data: {key.failure}.")]
    if followed and followed.key.failure:
        return [Doubt("no_key", f"it could not be judged from the student's own estimate: {followed.key.failure}.")]
    if error := evidence.findings.get(scheme.name, Finding()).error:
        return [Doubt("no_key", f"the search for a repair, which may earn points, could not be run: {error}.")]
    # Sheets of format 1 have no headings to find.
    has_headings = not any(mark.format == 1 for mark in evidence.summary.marks)
    if scheme.in_cells and has_headings and scheme.name not in evidence.summary.written:
        return [Doubt("lost_heading", "its heading is gone from the notebook, so the answer could not be found.")]
    return []


def _method_flags(scheme: Scheme, run: Run) -> list[Flag]:
    origin, method = run.origins.get(scheme.name), scheme.part.marking.method
    if method == "gradient" and origin != "gradient":
        return [Flag("no_gradient", f"{scheme.name}: no gradient or optimiser led to the answer.", scheme.name)]
    if method == "computed" and origin == "typed":
        return [Flag("typed_in", f"{scheme.name}: the answer is only a typed number.", scheme.name)]
    return []
