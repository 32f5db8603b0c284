"""Flags answers that were computed on a classmate's data, where chance cannot explain the match."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from grader.portable.compare import GIVEN_AWAY
from grader.portable.near_misses import rounds_to
from grader.records.grades import Flag, QuestionGrade, StudentGrade

_SAME = 5.5e-5  # to four decimals, with room for float32
_TELLING = 0.02  # a match that is likelier than this is no evidence
_FALSE_ALARMS = 0.01  # expected in a whole honest class


def flag_copies(students: list[StudentGrade], keys: dict[str, dict[str, dict[str, float]]]) -> None:
    """`keys` holds the expected values by question and student, for those who handed in nothing too."""
    evidence: dict[tuple[int, str], dict[str, float]] = defaultdict(dict)
    for question, expected in keys.items():
        for suspect, source, chance in _matches(students, question, expected):
            evidence[suspect, source][question] = chance
    for (suspect, source), chances in evidence.items():
        if len(chances) > 1 and math.prod(chances.values()) * len(students) ** 2 < _FALSE_ALARMS:
            detail = f"The wrong answers to {', '.join(chances)} match those for {source}'s data to four decimals."
            students[suspect].flags.append(Flag("copied", detail))


def _matches(
    students: list[StudentGrade], question: str, expected: dict[str, dict[str, float]]
) -> Iterator[tuple[int, str, float]]:
    """Each suspect's index, the source, and the chance of such a match between two honest students."""
    names = max((list(point) for point in expected.values()), key=len, default=[])
    keys = [(student, point) for student, point in expected.items() if list(point) == names]
    grades = [(index, student.id, student.questions[question]) for index, student in enumerate(students)]
    answered = [(index, id_, grade) for index, id_, grade in grades if names and set(grade.answer) == set(names)]
    if not answered:
        return
    spread = np.array([[point[name] for name in names] for _, point in keys]).std(axis=0).tolist()
    sources = keys + [(id_, grade.answer) for _, id_, grade in answered if _fits_own_data(grade)]
    values = np.array([[point[name] for name in names] for _, point in sources])
    for index, id_, grade in answered:
        if grade.verdict == "correct" or grade.reason in GIVEN_AWAY:
            continue
        answer = [grade.answer[name] for name in names]
        # Coarsely rounded answers match easily, and a sample that everyone shares has no spread, so proves nothing.
        chance = math.prod(min(1, _precision(v) / max(width, 1e-300)) for v, width in zip(answer, spread, strict=True))
        if chance < _TELLING:
            same = np.abs(values - answer).max(axis=1) <= _SAME
            yield from ((index, sources[row][0], chance) for row in np.flatnonzero(same) if sources[row][0] != id_)


def _precision(value: float) -> float:
    return next((10.0**-places for places in range(4) if rounds_to(value, value, places)), 2 * _SAME)


def _fits_own_data(grade: QuestionGrade) -> bool:
    """Only then can an answer be a source. Honest students share the start values, zeros and other data-free slips."""
    return grade.verdict == "correct" or grade.reason not in (None, "rounded", *GIVEN_AWAY)
