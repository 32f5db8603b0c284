"""What the forms post. Each becomes decisions in the gradebook's log."""

import math

from flask import Blueprint, redirect, request, url_for
from werkzeug.wrappers import Response

from grader.errors import GraderError
from grader.records.decisions import Accept, Assign, Mark, Pick, Seen
from grader.records.grades import Decision
from grader.scoring.graded import GradedWork
from grader.web.backend import Backend

_MAX_COMMENT = 5000


def actions(backend: Backend) -> Blueprint:
    routes = Blueprint("actions", __name__)

    def work_by_id(student: str) -> GradedWork:
        if found := backend.graded().works.get(student.strip()):
            return found
        raise GraderError(f"No student on the roster has the id '{student}'.")

    def back() -> Response:
        home = url_for("pages.queue", _external=True)
        return redirect(request.referrer if (request.referrer or "").startswith(home) else home, 303)

    def done(*decisions: Decision) -> Response:
        backend.decide(list(decisions))
        return back()

    @routes.post("/mark")
    def mark() -> Response:
        question, decisions = request.form["question"], []
        comment = request.form.get("comment", "").strip()
        if len(comment) > _MAX_COMMENT:
            raise GraderError(f"A comment can have up to {_MAX_COMMENT} characters.")
        # Each names the work that the page showed, so a mark never lands unseen on a newer attempt.
        for student, _, digest in (value.partition(" ") for value in request.form.getlist("student")):
            grade = work_by_id(student).grade.questions.get(question)
            if not grade:
                raise GraderError(f"The exam has no question '{question}'.")
            points = _points(request.form.get("points", ""), grade.max)
            decisions.append(Mark(points, grade.max, comment, digest).on(student, question))
        return done(*decisions)

    @routes.post("/pick")
    def pick() -> Response:
        work, digest = work_by_id(request.form["student"]), request.form["digest"]
        files = {attempt.digest: attempt.file for attempt in work.claim.attempts}
        if digest not in files:
            raise GraderError("That file is no longer among the student's attempts.")
        return done(Pick(digest, files[digest], list(files)).on(work.student.id))

    @routes.post("/accept")
    def accept() -> Response:
        return done(Accept(request.form["digest"]).on(work_by_id(request.form["student"]).student.id))

    @routes.post("/assign")
    def assign() -> Response:
        student = None if "ignore" in request.form else work_by_id(request.form["student"]).student.id
        return done(Assign(student).on(request.form["file"], request.form["digest"]))

    @routes.post("/seen")
    def seen() -> Response:
        return done(Seen(request.form["flag"]).on(work_by_id(request.form["student"]).student.id))

    @routes.post("/undo")
    def undo() -> Response:
        backend.undo()
        return back()

    return routes


def _points(text: str, most: float) -> float | None:
    """Empty leaves the points to the grader."""
    if not text.strip():
        return None
    try:
        points = float(text.replace(",", "."))
    except ValueError:
        points = math.nan
    if not 0 <= points <= most:
        raise GraderError(f"'{text}' will not do as points. Give a number from 0 to {most:g}.")
    return points
