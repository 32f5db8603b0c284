"""Groups the answers to one part, so that one decision covers a mistake."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from grader.portable.records import question_of
from grader.records.asked import Option
from grader.records.grades import SETTLED_BY_SEEN, QuestionGrade
from grader.scoring.graded import GradedWork
from grader.web.view import View, handle

_TOKEN = re.compile(r"\w+|\s+|.")


@dataclass(frozen=True)
class Group:
    """Its members have the same mark too, so a save never erases one that the page did not show."""

    part: str
    works: list[GradedWork]
    automatic: QuestionGrade  # the first member's, before any mark

    @property
    def grade(self) -> QuestionGrade:
        return self.works[0].grade.questions[self.part]

    @property
    def handle(self) -> str:
        return handle(self.works[0].student.id)


def answers(view: View, part: str) -> Iterator[GradedWork]:
    """Those who have an answer to look at, in the order of marking. Until a file is picked there is none."""
    for id_ in view.scored.students.values():
        work = view.graded.works[id_]
        grade = work.grade.questions.get(part)
        if grade and work.grade.status == "graded" and grade.reason != "several_files":
            yield work


def alike(view: View, part: str) -> list[Group]:
    """What needs a person comes first, and right answers last. Marking does not change the order."""
    by_mistake: dict[tuple[int, Hashable], dict[Hashable, list[GradedWork]]] = defaultdict(lambda: defaultdict(list))
    has_data = any(q.id == question_of(part) and q.problem for q in view.graded.exam.questions)
    for work in answers(view, part):
        id_, grade = work.student.id, work.grade.questions[part]
        automatic = view.scored.automatic.works[id_].grade.questions[part]
        if _was_held(work, part, automatic):
            likeness: tuple[int, Hashable] = (0, id_)
        elif automatic.waits:
            likeness = (1, (not has_data and _plain_words(automatic)) or (id_,))
        else:
            likeness = (3 if automatic.verdict == "correct" else 2, _mistake(work, part, automatic))
        mark = view.decisions.mark(id_, part)
        marked = (grade.points, grade.reason, grade.comment, mark.ticks, mark.points) if mark else None
        by_mistake[likeness][marked].append(work)

    def urgency(likeness: tuple[int, Hashable]) -> tuple[int, int]:
        return likeness[0], -sum(map(len, by_mistake[likeness].values()))

    return [
        Group(part, works, view.scored.automatic.works[works[0].student.id].grade.questions[part])
        for likeness in sorted(by_mistake, key=urgency)
        for works in by_mistake[likeness].values()
    ]


def comments(view: View, part: str) -> list[str]:
    """Those in use on this part, the commonest first."""
    grades = (work.grade.questions.get(part) for work in view.graded.works.values())
    counts = Counter(grade.comment for grade in grades if grade and grade.comment)
    return [comment for comment, _ in counts.most_common(100)]


def chosen(work: GradedWork, part: str, values: dict[str, Any]) -> list[Option]:
    """The options that an answer or a reference names. Their numbers differ where the options are shuffled."""
    choice = values.get("choice", [])
    numbers = choice if isinstance(choice, list) else [choice]
    return [option for number, option in enumerate(work.grade.options.get(part, []), 1) if number in numbers]


def _was_held(work: GradedWork, part: str, automatic: QuestionGrade) -> bool:
    """A held answer has a story of its own, so it is looked at alone."""
    if automatic.waits and automatic.reason:
        return True
    return any(flag.kind in SETTLED_BY_SEEN and flag.question in (part, None) for flag in work.grade.flags)


def _plain_words(grade: QuestionGrade) -> str:
    """Case is kept, since it tells symbols apart. An answer with code or a picture is like no other."""
    text = str(grade.answer.get("text", ""))
    if any(sign in text for sign in ("```", "![", "<img")):
        return ""
    return " ".join(text.split()).removesuffix(".")


def _mistake(work: GradedWork, part: str, grade: QuestionGrade) -> Hashable:
    """Numbers differ with each student's data, so they are alike by their repair, or by their named mistake."""
    edit = (grade.repair.reason, grade.repair.edit) if grade.repair else None
    choice = (
        () if grade.verdict == "correct" else sorted(option.template for option in chosen(work, part, grade.answer))
    )
    return grade.verdict, grade.reason, grade.points, edit, *choice


@lru_cache(maxsize=5000)
def pieces(line: str, becomes: str) -> list[tuple[str, str]]:
    """The two lines in step. The pieces of a pair differ where the repair changes the line."""
    old, new = _TOKEN.findall(line), _TOKEN.findall(becomes)
    changes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [("".join(old[a:b]), "".join(new[c:d])) for _, a, b, c, d in changes]
