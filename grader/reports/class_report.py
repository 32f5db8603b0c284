"""results/report.html: how the class did, and how each question worked."""

from collections import Counter
from typing import Any

import numpy as np

from grader.records.grades import Grades, StudentGrade
from grader.sheets import plots
from grader.wording import Wording


def class_report(wording: Wording, grades: Grades, parts: list[str]) -> str:
    """Only students whose total is final are counted."""
    final = [student for student in grades.students if student.total is not None]
    totals, most = np.array([student.total for student in final], float), grades.students[0].max
    picture = plots.histogram(wording, totals, "total", np.linspace(0, most or 1, 11)) if final else ""
    return wording.render(
        "pages/report.html.j2",
        grades=grades,
        final=len(final),
        most=most,
        picture=picture,
        summary={"mean": totals.mean(), "median": np.median(totals), "lowest": totals.min(), "highest": totals.max()}
        if final
        else {},
        questions=[_question(id_, asked) for id_ in parts if (asked := [s for s in final if id_ in s.questions])],
        flags=Counter(kind for student in grades.students for kind in {flag.kind: 0 for flag in student.flags}),
        copied=[(student, flag) for student in grades.students for flag in student.flags if flag.kind == "copied"],
    )


def _question(id_: str, students: list[StudentGrade]) -> dict[str, Any]:
    marks = [student.questions[id_] for student in students]
    points = np.array([mark.points or 0.0 for mark in marks])
    rest = np.array([sum(m.points or 0.0 for other, m in s.questions.items() if other != id_) for s in students])
    varies = np.ptp(points) > 1e-9 and np.ptp(rest) > 1e-9
    reasons = Counter(
        mark.reason or mark.verdict.replace("partial", "wrong") for mark in marks if mark.verdict != "correct"
    )
    return {
        "id": id_,
        "max": marks[0].max,
        "difficulty": points.mean() / marks[0].max if marks[0].max else None,
        "discrimination": np.corrcoef(points, rest)[0, 1] if varies else None,
        "mistakes": reasons.most_common(4),
    }
