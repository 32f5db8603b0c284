"""What a practice sheet needs for follow-through. It cannot run a key function, so it carries keys made in advance."""

from typing import Any

from grader import kinds
from grader.kinds.base import is_possible
from grader.kinds.batch import Batch
from grader.kinds.sources import Sources
from grader.portable.compare import GIVEN_AWAY
from grader.portable.keys import Key
from grader.records.issue import Revision, Sample

_STEP = 0.05  # standard errors
_REACH = 10  # steps, within which the keys are interpolated


def follow_data(revision: Revision, sources: Sources, sample: Sample, keys: dict[str, Key]) -> dict[str, Any]:
    """By part: the keys at the estimate and at each named mistake in it, and at one step beside each."""
    found, parts = {}, revision.asked
    for part in parts:
        source, key = part.estimate_among(parts), keys[part.name]
        if not part.follows or key.failure or (source and keys[source.name].failure):
            continue
        if source:
            earlier = keys[source.name]
            slips = [point for name, point in earlier.mistakes.items() if name not in GIVEN_AWAY]
            centres, se = [earlier.expected, *earlier.alternatives, *slips], earlier.se
        else:
            centres, se = list(key.working.get("estimates", {}).values()), key.working.get("se", {})
        step = {name: _STEP * error for name, error in se.items()}
        centres = [centre for centre in centres if is_possible(revision.dataset, centre)]
        points = [
            point for centre in centres for point in [centre, *(centre | {p: centre[p] + step[p]} for p in centre)]
        ]
        if not points:
            continue
        made = kinds.of(part, revision.dataset).follow(Batch(revision.dataset, sources, [sample] * len(points)), points)
        groups = [made[first : first + len(step) + 1] for first in range(0, len(made), len(step) + 1)]
        found[part.name] = {
            "part": source.name if source else None,
            "nulls": part.nulls_among(parts),
            "from_wrong": part.marking.follow_through,
            "keys": [
                {"at": centre, "step": step, "reach": _REACH, "keys": [vars(each) for each in group]}
                for centre, group in zip(centres, groups, strict=True)
                if all(isinstance(each, Key) for each in group)
            ],
        }
    return found
