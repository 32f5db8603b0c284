"""The pages of `grader review` behind a staff link, with one more for hand-ins and the release of feedback."""

from dataclasses import dataclass
from typing import cast

from flask import Flask, Response, g, request
from werkzeug.local import LocalProxy

from grader.gradebook.uploads import StoredUpload
from grader.server.course import now
from grader.server.gate import HEADERS, visit
from grader.server.limits import Refusal
from grader.server.site import Site
from grader.web.backend import Backend
from grader.web.queue import queue
from grader.web.rendering import render, words_for
from grader.web.staff import staff_pages

_WAIT_FOR_GRADES = 20.0  # seconds


@dataclass(frozen=True)
class _Row:
    id: str
    uploads: list[StoredUpload]
    waiting: int
    elsewhere: bool  # has work from outside the server
    may_hand_in: bool
    is_late: bool


def staff_app(site: Site) -> Flask:
    backend = cast(Backend, LocalProxy(lambda: site.grades.backend))
    routes = staff_pages(backend)

    @routes.get("/hand-ins")
    def hand_ins() -> str:
        view = backend.view()
        ids = view.scored.students.values() if words_for(view).hides_names else view.graded.works
        return render(
            backend,
            view,
            "hand_ins",
            rows=[_row(site, id_, bool(view.graded.works[id_].claim.attempts)) for id_ in ids],
            queue=queue(view),
            course=site.course.last,
            release=site.hand_ins.release,
            opened=len(site.hand_ins.opened),
            failure=site.course.failure or site.failure,
        )

    @routes.post("/release")
    def release() -> dict[str, str]:
        released = request.form["released"] == "yes"
        site.hand_ins.set_release(g.marker, released)
        return {"said": "Feedback is released." if released else "Feedback is withdrawn."}

    @routes.post("/new-link")
    def new_link() -> dict[str, str]:
        person = site.links.replace(request.form["student"])
        return {"said": f"The old link no longer works. Send them this one: {site.links.link(person)}"}

    app = Flask(__name__, static_folder=None)
    app.register_blueprint(routes)

    @app.before_request
    def sign_in() -> Response | None:
        if not site.grades.current(_WAIT_FOR_GRADES):
            return _not_ready(site)
        g.marker, g.more_pages = visit().person.name, [("hand-ins", "Hand-ins", "", ["hand_ins"])]
        return None

    return app


def _row(site: Site, student: str, has_work: bool) -> _Row:
    course, uploads = site.course.last, site.hand_ins.uploads(student)
    try:
        site.hand_ins.require_open(course, student, now())
        may_hand_in = True
    except Refusal:
        may_hand_in = False
    due = course.due(student)
    is_late = bool(uploads and due and uploads[-1].time > due)
    return _Row(student, uploads, site.checker.waiting(student), has_work and not uploads, may_hand_in, is_late)


def _not_ready(site: Site) -> Response:
    course = site.course.last
    handed_in = sum(bool(site.hand_ins.uploads(student)) for student in course.students)
    state = site.grades.failure or "The class is being graded, and this page will follow."
    message = f"{state} Uploads are still taken: {handed_in} of {len(course.students)} students have handed in."
    page = course.wording.render("online/refused.html.j2", message=message, back="")
    return Response(page, 503, HEADERS | {"Refresh": "3"})
