"""Gives a wrong answer the reason, and the credit, that running the student's code has shown."""

from dataclasses import replace

from grader.portable.compare import judgement
from grader.portable.keys import Judgement, Key
from grader.portable.records import Answer
from grader.records.repair import Finding
from grader.scoring.scheme import Scheme


def explained(scheme: Scheme, key: Key, answer: Answer, by_value: Judgement, finding: Finding) -> Judgement:
    """A mistake known by its value keeps its name and credit if it held on the other samples. A repair comes next."""
    base, reason = by_value, None
    if finding.mistakes is not None:
        unnamed = replace(scheme, settings=replace(scheme.settings, rule="numbers"))
        base = unnamed.judge(answer, replace(key, mistakes={}))
        reason = next(iter(finding.mistakes), None)
    is_named = base.reason not in (None, "incomplete") and not base.faults
    if not reason and not is_named and finding.repair:
        reason = finding.repair.reason
    return judgement(base.share, reason, scheme.settings, base.reference, base.tolerance) if reason else base
