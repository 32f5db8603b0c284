"""The staff's pages, as a blueprint that works under any prefix.

It signs nobody in. The application that mounts it refuses whoever is not staff, and sets `flask.g.marker` to the name
that decisions are logged under. A prefix with a variable in it needs that application's `url_value_preprocessor` and
`url_defaults`, as usual in Flask.
"""

from typing import Any

from flask import Blueprint, Response, abort, g, request
from werkzeug.exceptions import HTTPException

from grader.errors import GraderError
from grader.files import packaged
from grader.web.actions import add_actions
from grader.web.backend import Backend
from grader.web.marking import OutOfDate
from grader.web.pages import add_pages
from grader.web.rendering import render

MAX_FORM = 2**22  # bytes

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; "
    "style-src 'self' 'unsafe-inline'; font-src data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_ASSETS = {
    "base.css": "pages/style.css",
    "math.css": "fonts/math-full.css",
    **{name: f"review/{name}" for name in ("review.css", "keys.js", "marks.js", "page.js", "drafts.js")},
}


def staff_pages(backend: Backend) -> Blueprint:
    routes = Blueprint("staff", __name__)
    add_pages(routes, backend)
    add_actions(routes, backend)

    @routes.get("/assets/<name>")
    def asset(name: str) -> Response:
        path = packaged("templates") / (_ASSETS.get(name) or abort(404))
        return Response(path.read_bytes(), mimetype="text/css" if path.suffix == ".css" else "text/javascript")

    @routes.before_request
    def guard() -> None:
        request.max_content_length = request.max_form_memory_size = MAX_FORM
        if request.method != "POST":
            return
        # The browser's own word holds behind a proxy too, where we may not know our address.
        site = request.headers.get("Sec-Fetch-Site")
        is_ours = site == "same-origin" if site else request.origin in (None, request.host_url.rstrip("/"))
        if not is_ours:
            abort(403, "Only the review page itself may change a grade.")

    @routes.after_request
    def harden(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @routes.errorhandler(OutOfDate)
    def show_changes(error: OutOfDate) -> tuple[dict[str, Any], int]:
        unchanged, current = list(map(str, error.unchanged)), list(map(str, error.current))
        return {"changes": error.changes, "unchanged": unchanged, "current": current}, 409

    @routes.errorhandler(GraderError)
    @routes.errorhandler(404)
    def explain(error: Exception) -> tuple[dict[str, str] | str, int]:
        message, code = (error.description, 404) if isinstance(error, HTTPException) else (str(error), 400)
        if request.method == "POST" or "marker" not in g:
            return {"error": str(message)}, code
        return render(backend, backend.last_view, "error", message=message), code

    return routes
