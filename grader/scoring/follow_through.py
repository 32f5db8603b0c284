"""Finds the parts that are to be judged again from the student's own estimate."""

from dataclasses import dataclass

from grader.portable.capture import vet
from grader.portable.follow import FOLLOW_THROUGH, midpoints, own_estimate
from grader.portable.keys import Key
from grader.portable.records import Answer, Point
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
            # What follows from an accepted estimate is accepted, whatever the setting.
            if estimate and (scheme.part.marking.follow_through or judgement.share == 1):
                wanted[scheme.name] = estimate, FOLLOW_THROUGH
        elif estimate := midpoints(answer.values, key, scheme.settings):
            wanted[scheme.name] = estimate, None
    return wanted
