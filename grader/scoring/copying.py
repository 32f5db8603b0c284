"""Flags answers that were computed on a classmate's data, where chance cannot explain the match."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from grader.portable.compare import GIVEN_AWAY, rounds_to
from grader.portable.follow import FOLLOW_THROUGH
from grader.portable.records import Point, question_of
from grader.portable.shapes import flatten
from grader.records.grades import Flag, QuestionGrade, StudentGrade
from grader.scoring.isolation import isolated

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
        # The parts of a question rest on one sample, so their matches are one piece of evidence.
        by_question: dict[str, float] = {}
        for part, chance in chances.items():
            by_question[question_of(part)] = min(chance, by_question.get(question_of(part), 1.0))
        if len(by_question) > 1 and math.prod(by_question.values()) * len(students) ** 2 < _FALSE_ALARMS:
            detail = f"The wrong answers to {', '.join(chances)} match those for {source}'s data to four decimals."
            students[suspect].flags.append(Flag("copied", detail))


def whose_estimate(estimate: Point, keys: dict[str, Point]) -> str | None:
    """The student whose key this is, to four decimals."""
    for student, key in keys.items():
        if key.keys() == estimate.keys() and all(abs(key[name] - estimate[name]) <= _SAME for name in key):
            return student
    return None


def _matches(
    students: list[StudentGrade], question: str, expected: dict[str, dict[str, float]]
) -> Iterator[tuple[int, str, float]]:
    """Each suspect's index, the source, and the chance of such a match between two honest students."""
    names = max((list(point) for point in expected.values()), key=len, default=[])
    keys = [(student, point) for student, point in expected.items() if list(point) == names]
    answered = {}
    for index, student in enumerate(students):
        if question in student.questions:
            with isolated(student, "comparing"):
                answer = flatten(student.questions[question].answer)
                if names and set(answer) == set(names):
                    answered[index] = [answer[name] for name in names]
    if not answered:
        return
    rows = [[point[name] for name in names] for _, point in keys]
    spread = np.array(rows).std(axis=0).tolist()
    fitting = [index for index in answered if _fits_own_data(students[index].questions[question])]
    sources = [id_ for id_, _ in keys] + [students[index].id for index in fitting]
    values = np.array(rows + [answered[index] for index in fitting])
    for index, numbers in answered.items():
        student, grade = students[index], students[index].questions[question]
        if grade.verdict == "correct" or grade.reason in GIVEN_AWAY:
            continue
        matched, chance = [], 1.0
        with isolated(student, "comparing"), np.errstate(over="ignore"):
            # Coarsely rounded answers match easily. A sample that everyone shares has no spread, so proves nothing.
            for number, width in zip(numbers, spread, strict=True):
                chance *= min(1, _precision(number) / max(width, 1e-300))
            if chance < _TELLING:
                matched = np.flatnonzero(np.abs(values - numbers).max(axis=1) <= _SAME).tolist()
        yield from ((index, sources[row], chance) for row in matched if sources[row] != student.id)


def _precision(value: float) -> float:
    return next((10.0**-places for places in range(4) if rounds_to(value, value, places)), 2 * _SAME)


def _fits_own_data(grade: QuestionGrade) -> bool:
    """Only then can an answer be a source. Honest students share the start values, zeros and other data-free slips."""
    if grade.reason == FOLLOW_THROUGH:
        return False
    return grade.verdict == "correct" or (not grade.waits and grade.reason not in (None, "rounded", *GIVEN_AWAY))
