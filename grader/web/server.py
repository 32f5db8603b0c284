"""Serves the staff's pages to one TA on this machine."""

from collections.abc import Callable

from flask import Blueprint, g

from grader.web.backend import Backend
from grader.web.loopback import LoopbackServer
from grader.web.staff import staff_pages


class ReviewServer(LoopbackServer):
    def __init__(self, open_backend: Callable[[], Backend], port: int, marker: str) -> None:
        def name_marker() -> None:
            g.marker = marker

        def make_pages() -> Blueprint:
            self.backend = open_backend()
            pages = staff_pages(self.backend)
            pages.before_request(name_marker)
            return pages

        super().__init__("review", port, make_pages)

    def close(self) -> None:
        """Returns once results/ has the last marks."""
        super().close()
        self.backend.close()
