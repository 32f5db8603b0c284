"""Finds the parts that are to be judged again from the student's own estimate."""

from dataclasses import dataclass

from grader.portable.capture import vet
from grader.portable.follow import FOLLOW_THROUGH, midpoints, own_estimate
from grader.portable.keys import Key
from grader.portable.records import Answer, Point
from grader.portable.shapes import flatten
from grader.records.issue import Part
from grader.scoring.copying import whose_estimate
from grader.scoring.scheme import Keyed


@dataclass(frozen=True)
class Followed:
    key: Key
    reason: str | None


def estimates_to_follow(keyed: Keyed, answers: dict[str, Answer]) -> dict[str, tuple[Point, str | None]]:
    """By part: the estimate, and the reason to give if it earns the points."""
    wanted: dict[str, tuple[Point, str | None]] = {}
    parts, by_name = [scheme.part for scheme, _ in keyed], {scheme.name: (scheme, key) for scheme, key in keyed}
    for scheme, key in keyed:
        if not scheme.part.follows or scheme.void or key.failure:
            continue
        answer = vet(answers.get(scheme.name, Answer()), scheme.part.fields)
        if not answer.values or scheme.judge(answer, key).share == 1:
            continue
        if source := scheme.part.estimate_among(parts):
            earlier, earlier_key = by_name[source.name]
            given = answers.get(source.name, Answer())
            judgement = earlier.judge(given, earlier_key)
            estimate = own_estimate(source.fields, given, judgement, earlier_key, scheme.part.nulls_among(parts))
            if estimate and judgement.share < 1 and _is_at_null(estimate, scheme.part, earlier_key):
                continue
            # What follows from an accepted estimate is accepted, whatever the setting.
            if estimate and (scheme.part.marking.follow_through or judgement.share == 1):
                wanted[scheme.name] = estimate, FOLLOW_THROUGH
        elif estimate := midpoints(answer.values, key, scheme.settings):
            wanted[scheme.name] = estimate, None
    return wanted


def _is_at_null(estimate: Point, part: Part, key: Key) -> bool:
    """Within a tenth of a standard error of it, a test's statistic is 0 on any data."""
    null = part.spec.get("null")
    return bool(null and all(abs(estimate[name] - value) <= key.se[name] / 10 for name, value in null.items()))


def unless_copied(
    followed: dict[str, Followed], keyed: Keyed, answers: dict[str, Answer], keys: dict[str, dict[str, Point]]
) -> dict[str, Followed]:
    """Points that would follow from a classmate's estimate wait for the TA, since the match may be chance.

    `keys` holds the class's expected values, by part and student.
    """
    checked = dict(followed)
    parts, by_name = [scheme.part for scheme, _ in keyed], {scheme.name: (scheme, key) for scheme, key in keyed}
    for name, own in followed.items():
        (scheme, key), answer = by_name[name], answers[name]
        source = scheme.part.estimate_among(parts)
        if not source or not own.key.expected or scheme.judge(answer, own.key).share <= scheme.judge(answer, key).share:
            continue
        earlier, earlier_key = by_name[source.name]
        judgement = earlier.judge(answers[source.name], earlier_key)
        if judgement.share == 1 or judgement.reason in earlier_key.mistakes:
            continue
        if owner := whose_estimate(flatten(vet(answers[source.name], source.fields).values), keys[source.name]):
            checked[name] = Followed(Key({}, failure=f"that is the estimate for {owner}'s data"), own.reason)
    return checked
