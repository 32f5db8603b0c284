"""Serves the staff's pages to one TA on loopback. The address holds a random token, which is all the signing in."""

import hmac
import logging
import secrets
import socket
import threading
from collections.abc import Callable

from flask import Flask, abort, g, request
from werkzeug.serving import make_server

from grader.errors import GraderError
from grader.web.backend import Backend
from grader.web.staff import staff_pages


class ReviewServer:
    def __init__(self, open_backend: Callable[[], Backend], port: int, marker: str) -> None:
        token = secrets.token_urlsafe(24)
        logging.getLogger("werkzeug").setLevel(logging.ERROR)  # each line of its log would show the token
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except (OSError, OverflowError) as error:
            raise GraderError(f"--port {port}: {error}. Choose another, or leave the option out.") from None
        with listener:
            self.backend = open_backend()
            app = _app(self.backend, token, marker)
            self._server = make_server("127.0.0.1", port, app, threaded=True, fd=listener.fileno())
            self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True)
        self._thread.start()

    def wait(self) -> None:
        self._thread.join()

    def close(self) -> None:
        """Returns once results/ has the last marks."""
        self._server.shutdown()
        self.backend.close()

    def __enter__(self) -> "ReviewServer":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _app(backend: Backend, token: str, marker: str) -> Flask:
    """The token is in the path, not in a cookie: browsers share cookies among all ports of 127.0.0.1."""
    app = Flask(__name__, static_folder=None)
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"])
    app.register_blueprint(staff_pages(backend), url_prefix=f"/{token}")

    @app.before_request
    def sign_in() -> None:
        if not hmac.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "Open the whole address that `grader review` printed.")
        g.marker = marker

    return app
