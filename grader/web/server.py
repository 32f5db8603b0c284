"""Serves the page on loopback. Its address holds a random token, and no other origin may use it."""

import hmac
import logging
import secrets
import socket
import threading

from flask import Flask, Response, abort, request
from werkzeug.serving import make_server

from grader.errors import GraderError
from grader.web.actions import actions
from grader.web.backend import Backend
from grader.web.pages import pages

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; img-src data:; "
    "font-src data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class ReviewServer:
    def __init__(self, backend: Backend, port: int) -> None:
        self.backend = backend
        token = secrets.token_urlsafe(24)
        logging.getLogger("werkzeug").setLevel(logging.ERROR)  # each line of its log would show the token
        try:
            with socket.create_server(("127.0.0.1", port)) as listener:
                self._server = make_server("127.0.0.1", port, _app(backend, token), threaded=True, fd=listener.fileno())
                self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/"
        except (OSError, OverflowError) as error:
            raise GraderError(f"--port {port}: {error}. Choose another, or leave the option out.") from None
        self._thread = threading.Thread(target=self._server.serve_forever, daemon=True)
        self._thread.start()

    def wait(self) -> None:
        self._thread.join()

    def close(self) -> None:
        self._server.shutdown()

    def __enter__(self) -> "ReviewServer":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _app(backend: Backend, token: str) -> Flask:
    """The token is in the path, not in a cookie: browsers share cookies among all ports of 127.0.0.1."""
    app = Flask(__name__, static_folder=None)
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=2**22, MAX_FORM_MEMORY_SIZE=2**22)
    for blueprint in (pages(backend), actions(backend)):
        app.register_blueprint(blueprint, url_prefix=f"/{token}")

    @app.before_request
    def guard() -> None:
        if not hmac.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "Open the whole address that `grader review` printed.")
        if request.method == "POST" and request.origin not in (None, request.host_url.rstrip("/")):
            abort(403, "Only the review page itself may change a grade.")

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(GraderError)
    def explain(error: GraderError) -> tuple[str, int]:
        return backend.wording.render("review/error.html.j2", base=f"/{token}/", message=str(error)), 400

    return app
