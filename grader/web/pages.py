"""The pages: the queue, a question across the class, a student, and the log."""

from collections import Counter
from typing import Any

from flask import Blueprint, Response, abort, url_for

from grader.files import packaged
from grader.portable.table import show
from grader.records.grades import SETTLED_BY_SEEN
from grader.scoring.student import work_of
from grader.sheets.markdown import to_html
from grader.web.backend import Backend
from grader.web.groups import alike


def pages(backend: Backend) -> Blueprint:
    routes = Blueprint("pages", __name__)

    def render(name: str, **context: Any) -> str:
        marks = [entry.decision.value for entry in reversed(backend.entries) if entry.decision.kind == "mark"]
        comments = Counter(mark["comment"] for mark in marks if mark["comment"])
        return backend.wording.render(
            f"review/{name}.html.j2",
            base=url_for("pages.queue"),
            graded=backend.graded(),
            comments=[comment for comment, _ in comments.most_common(100)],
            show=show,
            settled_by_seen=SETTLED_BY_SEEN,
            work_of=work_of,
            **context,
        )

    @routes.get("/")
    def queue() -> str:
        graded = backend.graded()
        waiting = Counter(
            id_ for student in graded.grades.students for id_, grade in student.questions.items() if grade.waits
        )
        flagged = [(work, flag) for work in graded.works.values() for flag in work.grade.flags if not flag.seen]
        return render("queue", waiting=waiting, flagged=flagged)

    @routes.get("/question/<id_>")
    def question(id_: str) -> str:
        graded = backend.graded()
        parts = (scheme.part for work in graded.works.values() for scheme, _ in work.keyed)
        asked = next((part for part in parts if part.name == id_), None) or abort(404)
        return render("question", question=asked, groups=alike(graded, id_), markdown=to_html)

    @routes.get("/students")
    def students() -> str:
        return render("students")

    @routes.get("/student/<id_>")
    def student(id_: str) -> str:
        work = backend.graded().works.get(id_) or abort(404)
        return render("student", work=work, cells=backend.cells(id_), markdown=to_html)

    @routes.get("/log")
    def log() -> str:
        backend.graded()
        return render("log", entries=backend.entries[::-1])

    @routes.get("/keys.js")
    def shortcuts() -> Response:
        return Response((packaged("templates") / "review" / "keys.js").read_bytes(), mimetype="text/javascript")

    return routes
