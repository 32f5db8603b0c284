"""Starts and stops the whole server. Uvicorn speaks HTTP and TLS."""

import threading
from contextlib import ExitStack
from pathlib import Path

import uvicorn
from flask import Flask

from grader.gradebook.online import Role
from grader.grading.runs import RunOptions
from grader.server.address import Address
from grader.server.gate import Gate
from grader.server.site import Site
from grader.server.staff import staff_app
from grader.server.student import student_pages

_CLOSING = 10  # seconds for which requests that are under way may go on


class CourseServer:
    def __init__(self, path: Path, address: Address, options: RunOptions, new_links: list[str]) -> None:
        with ExitStack() as undo:
            listener = undo.enter_context(address.listen())
            self.url = address.public_url(listener.getsockname()[1])
            self.site = Site(path, self.url, options, new_links)
            undo.callback(self.site.close)
            pages: dict[Role, Flask] = {"student": student_pages(self.site), "staff": staff_app(self.site)}
            config = uvicorn.Config(
                Gate(self.site, pages, address.trusts_proxy),
                interface="asgi3",
                lifespan="off",
                # Its log of requests, and of WebSocket handshakes, would hold every link.
                access_log=False,
                ws="none",
                log_config=None,
                log_level="error",
                proxy_headers=False,
                server_header=False,
                timeout_graceful_shutdown=_CLOSING,
                ssl_certfile=address.cert,
                ssl_keyfile=address.key,
            )
            config.load()
            server = uvicorn.Server(config)
            self._thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
            self._thread.start()
            undo.callback(self._thread.join)
            undo.callback(setattr, server, "should_exit", True)
            self._undo = undo.pop_all()

    @property
    def links(self) -> Path:
        return self.site.links.path

    def wait(self) -> None:
        self._thread.join()

    def close(self) -> None:
        self._undo.close()

    def __enter__(self) -> "CourseServer":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
