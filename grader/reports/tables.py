"""grades.json and grades.csv."""

from pathlib import Path

from grader.files import spreadsheet, write
from grader.records.codec import dump
from grader.records.grades import Grades


def write_tables(folder: Path, grades: Grades, parts: list[str]) -> None:
    write(folder / "grades.json", dump(grades, indent=1) + "\n")
    rows = [
        [
            *(student.id, student.name, student.status, _points(student.total), _points(student.max)),
            *(_points(student.questions[part].points) if part in student.questions else "" for part in parts),
            _points(student.late_penalty),
            " ".join(dict.fromkeys(flag.kind for flag in student.flags)),
        ]
        for student in grades.students
    ]
    header = ["id", "name", "status", "total", "max", *parts, "late_penalty", "flags"]
    write(folder / "grades.csv", spreadsheet([header, *rows]))


def _points(value: float | None) -> str:
    return "" if value is None else f"{value:.10g}"
