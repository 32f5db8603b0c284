"""Groups the answers to one question, so that one decision can mark all that are alike."""

from collections import defaultdict
from typing import Any

from grader.model.grades import QuestionGrade
from grader.scoring.marked import Marked, Script


def alike(marked: Marked, question: str) -> list[list[Script]]:
    """Groups that wait come first, and right answers last."""
    groups: dict[Any, list[Script]] = defaultdict(list)
    for script in marked.scripts.values():
        grade = script.grade.questions[question]
        # Until a file is picked there is no answer to look at.
        if script.grade.status == "graded" and grade.reason != "several_files":
            groups[_likeness(grade)].append(script)

    def urgency(group: list[Script]) -> tuple[bool, bool, int]:
        verdict = group[0].grade.questions[question].verdict
        return verdict != "manual", verdict == "correct", -len(group)

    return sorted(groups.values(), key=urgency)


def _likeness(grade: QuestionGrade) -> tuple[Any, ...]:
    """Numbers differ with each student's data, so they are alike by their mistake. Words are alike by their letters."""
    said = [
        " ".join(str(grade.answer[name]).casefold().split()).rstrip(".")
        for name in ("text", "choice")
        if name in grade.answer
    ]
    return grade.verdict, grade.reason, grade.points, grade.comment, *said
