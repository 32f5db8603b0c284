"""Groups the answers to one question, so that one decision can mark all that are alike."""

from collections import defaultdict
from typing import Any

from grader.records.grades import QuestionGrade
from grader.scoring.graded import GradedClass, GradedWork


def alike(graded: GradedClass, question: str) -> list[list[GradedWork]]:
    """Groups that wait come first, and right answers last."""
    groups: dict[Any, list[GradedWork]] = defaultdict(list)
    for work in graded.works.values():
        grade = work.grade.questions.get(question)
        # Until a file is picked there is no answer to look at.
        if grade and work.grade.status == "graded" and grade.reason != "several_files":
            groups[_likeness(grade)].append(work)

    def urgency(group: list[GradedWork]) -> tuple[bool, bool, int]:
        grade = group[0].grade.questions[question]
        return not grade.waits, grade.verdict == "correct", -len(group)

    return sorted(groups.values(), key=urgency)


def _likeness(grade: QuestionGrade) -> tuple[Any, ...]:
    """Numbers differ with each student's data, so they are alike by their mistake. Words are alike by their letters."""
    said = [
        " ".join(str(grade.answer[name]).casefold().split()).rstrip(".")
        for name in ("text", "choice")
        if name in grade.answer
    ]
    return grade.verdict, grade.reason, grade.points, grade.comment, *said
