"""results/report.html: what to teach again, how the class did, and how each part worked."""

from collections import Counter
from dataclasses import dataclass
from statistics import fmean, median

import numpy as np

from grader.portable.follow import FOLLOW_THROUGH
from grader.portable.table import show
from grader.records.grades import Grades, StudentGrade
from grader.reports.edits import marked_lines
from grader.reports.mistakes import topics
from grader.reports.parts import part_title
from grader.reports.rows import option_rows
from grader.sheets import plots
from grader.sheets.markdown import to_html
from grader.wording import Wording


@dataclass
class Picked:
    text: str
    place: int
    count: int = 0
    right: int = 0  # the students for whom it is right, which can depend on their data


@dataclass(frozen=True)
class PartReport:
    name: str
    title: str
    max: float
    asked: int  # of those who were graded; a pool makes it fewer than all
    void: bool
    counts: dict[str, int]  # of those who wait, gave no answer, or followed through
    difficulty: float | None
    discrimination: float | None
    options: list[Picked]
    ticked: list[tuple[str, int]]  # rubric items


def class_report(wording: Wording, grades: Grades, parts: list[str]) -> str:
    """Every part that has its points counts, even while the student's total waits."""
    graded = [student for student in grades.students if student.status == "graded"]
    final = [student.total for student in graded if student.total is not None]
    scored = {student.id: _scored(student) for student in graded}
    so_far = [scored[student.id][0] if student.total is None else student.total for student in graded]
    most = grades.students[0].max
    titles = {name: _title(wording, grades, name) for name in parts}
    return wording.render(
        "pages/report.html.j2",
        grades=grades,
        graded=len(graded),
        final=len(final),
        most=most,
        picture=plots.histogram(wording, np.array(so_far), "total", np.linspace(0, most or 1, 11)) if graded else "",
        totals=_summary(final),
        so_far=_summary(so_far) if len(final) < len(graded) else {},
        topics=topics(wording, graded, {name: about.ask for name, about in grades.parts.items()}),
        titles=titles,
        parts=[_part(name, titles[name], asked, scored) for name in parts if (asked := _asked(graded, name))],
        flags=Counter(kind for student in grades.students for kind in {flag.kind: 0 for flag in student.flags}),
        suspected=[(s, flag) for s in grades.students for flag in s.flags if flag.kind in ("copied", "similar_code")],
        marked_lines=marked_lines,
        markdown=to_html,
        show=show,
    )


def _asked(students: list[StudentGrade], part: str) -> list[StudentGrade]:
    return [student for student in students if part in student.questions]


def _title(wording: Wording, grades: Grades, part: str) -> str:
    about = grades.parts[part]
    subject = about.question_title or (about.problem or "").replace("_", " ")
    return ": ".join(filter(None, [subject, part_title(wording, about)]))


def _summary(totals: list[float]) -> dict[str, float]:
    if not totals:
        return {}
    return {"mean": fmean(totals), "median": median(totals), "lowest": min(totals), "highest": max(totals)}


def _scored(student: StudentGrade) -> tuple[float, float]:
    """The points so far, and the most that those parts could have earned."""
    done = [grade for grade in student.questions.values() if grade.points is not None]
    return sum(grade.points or 0.0 for grade in done), sum(grade.max for grade in done)


def _part(name: str, title: str, asked: list[StudentGrade], scored: dict[str, tuple[float, float]]) -> PartReport:
    grades = [student.questions[name] for student in asked]
    shares, pairs = [], []
    for student, grade in zip(asked, grades, strict=True):
        if grade.points is not None and grade.max:
            shares.append(grade.points / grade.max)
            # The rest is a share, since pools and unmarked answers make it out of more for some than for others.
            points, most = scored[student.id]
            if most - grade.max > 1e-9:
                pairs.append((shares[-1], (points - grade.points) / (most - grade.max)))
    varies = bool(pairs) and np.ptp(pairs, axis=0).min() > 1e-9
    counts = {
        "waiting": sum(grade.waits for grade in grades),
        "not answered": sum(grade.verdict == "missing" for grade in grades),
        "followed through": sum(grade.reason == FOLLOW_THROUGH for grade in grades),
    }
    return PartReport(
        name,
        title,
        max(grade.max for grade in grades),
        len(asked),
        all(grade.reason == "void" for grade in grades),
        {words: count for words, count in counts.items() if count},
        fmean(shares) if shares else None,
        float(np.corrcoef(np.array(pairs).T)[0, 1]) if varies else None,
        _picked(name, asked),
        Counter(item.text for grade in grades for item in grade.rubric).most_common(),
    )


def _picked(name: str, asked: list[StudentGrade]) -> list[Picked]:
    """By the option itself, wherever it stood on each student's sheet."""
    found: dict[str, Picked] = {}
    for student in asked:
        options = student.options.get(name, [])
        for option, row in zip(options, option_rows(student.questions[name], options), strict=True):
            picked = found.setdefault(option.template, Picked(option.template, option.place))
            picked.count += row.picked
            picked.right += row.right
    return sorted(found.values(), key=lambda picked: picked.place)
