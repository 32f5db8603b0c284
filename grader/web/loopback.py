"""A server for one person on this machine. Its address holds a random token, which is all the signing in."""

import hmac
import logging
import secrets
import socket
import threading
from collections.abc import Callable
from typing import Self

from flask import Blueprint, Flask, abort, request
from werkzeug.serving import make_server

from grader.errors import GraderError


class LoopbackServer:
    def __init__(self, command: str, port: int, make_pages: Callable[[], Blueprint]) -> None:
        """`make_pages` is called once the port is ours."""
        token = secrets.token_urlsafe(24)
        logging.getLogger("werkzeug").setLevel(logging.ERROR)  # each line of its log would show the token
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except (OSError, OverflowError) as error:
            raise GraderError(f"--port {port}: {error}. Choose another, or leave the option out.") from None
        with listener:
            app = _app(command, token, make_pages())
            self._server = make_server("127.0.0.1", port, app, threaded=True, fd=listener.fileno())
            self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True)
        self._thread.start()

    def wait(self) -> None:
        self._thread.join()

    def close(self) -> None:
        self._server.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _app(command: str, token: str, pages: Blueprint) -> Flask:
    """The token is in the path, not in a cookie: browsers share cookies among all ports of 127.0.0.1."""
    app = Flask(__name__, static_folder=None)
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"])
    app.register_blueprint(pages, url_prefix=f"/{token}")

    @app.before_request
    def sign_in() -> None:
        if not hmac.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, f"Open the whole address that `grader {command}` printed.")

    return app
