"""The student's page, sheet, uploads, status and feedback."""

import io
import logging
from dataclasses import dataclass, replace
from typing import IO, Any

from flask import Flask, Request, Response, redirect, request, send_file, url_for
from werkzeug import wrappers
from werkzeug.exceptions import HTTPException

from grader.errors import GraderError
from grader.files import packaged
from grader.gradebook.uploads import StoredUpload
from grader.grading.one_upload import Checked
from grader.portable.keys import Verdict
from grader.portable.table import show
from grader.reports.advice import early_advice
from grader.scoring.graded import GradedWork
from grader.server import limits
from grader.server.course import now
from grader.server.gate import HEADERS, visit
from grader.server.limits import Refusal
from grader.server.site import Site
from grader.web.view import handle

log = logging.getLogger(__name__)

_WAIT_FOR_GRADES = 5.0  # seconds


@dataclass(frozen=True)
class _Attempt:
    upload: StoredUpload
    checked: Checked | None
    verdicts: dict[str, Verdict]

    @property
    def is_done(self) -> bool:
        return bool(self.checked and self.checked.is_final)


class _InMemory(Request):
    """The gate has bounded the file, and a second temporary copy would be one more thing for a full disk to break."""

    def _get_file_stream(self, *_: Any, **__: Any) -> IO[bytes]:
        return io.BytesIO()


def student_pages(site: Site) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.request_class = _InMemory
    app.json.sort_keys = False  # type: ignore[attr-defined]

    @app.get("/")
    def page() -> str:
        course, student = site.course.last, visit().person
        work = _released_work(site, student.id)
        try:
            site.hand_ins.require_open(course, student.id, now())
            closed = ""
        except Refusal as refusal:
            closed = refusal.said(course.wording)
        regrades = [regrade for regrade in site.hand_ins.regrades if regrade.student == student.id]
        return course.wording.render(
            "online/student.html.j2",
            base=request.script_root,
            course=course,
            online=course.settings.online,
            student=student,
            attempts=_attempts(site, student.id, work),
            closed=closed,
            released=bool(site.hand_ins.release),
            is_preparing=bool(site.hand_ins.release) and not work,
            grade=work.grade if work and _has_feedback(work) else None,
            regrades=regrades,
            answered={flag.detail for flag in work.grade.flags if flag.seen} if work else set(),
            limits=limits,
            show=show,
            advice=early_advice,
        )

    @app.get("/page.js")
    def script() -> Response:
        return Response((packaged("templates") / "online" / "page.js").read_bytes(), mimetype="text/javascript")

    @app.get("/sheet")
    def sheet() -> Response:
        path = site.course.last.sheet(visit().person.id)
        if not path:
            raise Refusal(404, "no_sheet")
        return send_file(path.resolve(), "application/x-ipynb+json", as_attachment=True)

    @app.post("/upload")
    def upload() -> dict[str, Any] | wrappers.Response:
        course, student, files = site.course.last, visit().person.id, request.files.getlist("file")
        if len(files) != 1:
            raise Refusal(400, "no_file")
        saved = site.hand_ins.accept(course, student, files[0].read(), visit().arrived)
        site.checker.request(saved)
        return _receipt(saved) if _wants_json() else redirect(url_for("page"), 303)

    @app.get("/status")
    def status() -> dict[str, Any]:
        student, listed = visit().person.id, []
        for attempt in _attempts(site, student, _released_work(site, student)):
            entry = _receipt(attempt.upload) | {"state": "done" if attempt.is_done else "waiting"}
            listed.append(entry | {"verdicts": attempt.verdicts} if attempt.verdicts else entry)
        return {"attempts": listed, "released": bool(site.hand_ins.release)}

    @app.get("/feedback")
    def feedback() -> Response:
        return Response(site.grades.feedback_page(_required_work(site)), mimetype="text/html")

    @app.post("/regrade")
    def regrade() -> dict[str, Any] | wrappers.Response:
        work, part = _required_work(site), request.form.get("part", "")
        if part not in work.grade.questions:
            raise Refusal(400, "no_part")
        site.hand_ins.ask_regrade(site.course.last, work.student.id, part, request.form.get("text", ""))
        site.grades.current()
        return {"part": part} if _wants_json() else redirect(url_for("page", _anchor="regrade"), 303)

    @app.errorhandler(Exception)
    def refuse(error: Exception) -> tuple[dict[str, str] | str, int]:
        """The text of any other error is for the log alone, since it may quote the exam's files."""
        if isinstance(error, Refusal):
            refusal = error
        elif isinstance(error, HTTPException):
            refusal = Refusal(error.code or 400, "no_page")
        else:
            log.error("A page of %s failed: %s", visit().person.id, error, exc_info=not isinstance(error, GraderError))
            refusal = Refusal(503, "failed")
        wording = site.course.last.wording
        message = refusal.said(wording)
        if _wants_json():
            return {"error": message}, refusal.status
        return wording.render("online/refused.html.j2", message=message, back=request.script_root), refusal.status

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    return app


def _attempts(site: Site, student: str, released: GradedWork | None) -> list[_Attempt]:
    """After the release, the attempt that counts has the verdicts of its grade."""
    attempts = []
    for upload in site.hand_ins.uploads(student):
        site.checker.request(upload)
        checked = site.checker.result(upload)
        attempt = _Attempt(upload, checked, checked.shown.verdicts if checked else {})
        if released and released.grade.file == upload.label and released.grade.status == "graded":
            attempt = replace(attempt, verdicts={name: part.verdict for name, part in released.grade.questions.items()})
        attempts.append(attempt)
    return attempts


def _released_work(site: Site, student: str) -> GradedWork | None:
    """None before the release, and until the student's last upload has been graded."""
    backend = site.grades.current(_WAIT_FOR_GRADES) if site.hand_ins.release else None
    if not backend:
        return None
    view = backend.view()
    work, uploads = view.graded.works.get(student), site.hand_ins.uploads(student)
    if not work or any(handle(upload.label, upload.sha256) not in view.scored.files for upload in uploads):
        return None
    if _has_feedback(work):
        site.hand_ins.note_opened(student)
    return work


def _required_work(site: Site) -> GradedWork:
    if not site.hand_ins.release:
        raise Refusal(403, "not_released")
    work = _released_work(site, visit().person.id)
    if not work:
        raise Refusal(503, "preparing")
    if not _has_feedback(work):
        raise Refusal(404, "no_feedback")
    return work


def _has_feedback(work: GradedWork) -> bool:
    return work.grade.status in ("graded", "unreadable")


def _receipt(upload: StoredUpload) -> dict[str, Any]:
    return {"attempt": upload.number, "sha256": upload.sha256, "time": upload.time.isoformat()}


def _wants_json() -> bool:
    return "application/json" in request.headers.get("Accept", "")
