"""The pages: the queue, a question across the class, a student, and the log."""

from collections import Counter
from typing import Any

from flask import Blueprint, Response, abort, url_for

from grader.files import packaged
from grader.portable.table import show
from grader.review.desk import Desk
from grader.review.groups import alike
from grader.scoring.student import work_of
from grader.sheets.markdown import to_html


def pages(desk: Desk) -> Blueprint:
    routes = Blueprint("pages", __name__)

    def render(name: str, **context: Any) -> str:
        marks = [entry.decision.value for entry in reversed(desk.entries) if entry.decision.kind == "mark"]
        comments = Counter(mark["comment"] for mark in marks if mark["comment"])
        return desk.wording.render(
            f"review/{name}.html.j2",
            base=url_for("pages.queue"),
            marked=desk.marked(),
            comments=[comment for comment, _ in comments.most_common(100)],
            show=show,
            work_of=work_of,
            **context,
        )

    @routes.get("/")
    def queue() -> str:
        marked = desk.marked()
        waiting = Counter(
            id_
            for student in marked.grades.students
            for id_, grade in student.questions.items()
            if grade.verdict == "manual"
        )
        flagged = [(script, flag) for script in marked.scripts.values() for flag in script.grade.flags if not flag.seen]
        return render("queue", waiting=waiting, flagged=flagged)

    @routes.get("/question/<id_>")
    def question(id_: str) -> str:
        marked = desk.marked()
        asked = next((question for question in marked.exam.questions if question.id == id_), None) or abort(404)
        return render("question", question=asked, groups=alike(marked, id_), markdown=to_html)

    @routes.get("/students")
    def students() -> str:
        return render("students")

    @routes.get("/student/<id_>")
    def student(id_: str) -> str:
        script = desk.marked().scripts.get(id_) or abort(404)
        return render("student", script=script, cells=desk.cells(id_), markdown=to_html)

    @routes.get("/log")
    def log() -> str:
        desk.marked()
        return render("log", entries=desk.entries[::-1])

    @routes.get("/keys.js")
    def script() -> Response:
        return Response((packaged("templates") / "review" / "keys.js").read_bytes(), mimetype="text/javascript")

    return routes
