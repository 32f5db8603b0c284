"""The author's page: a draft's sheet and solution, and what is wrong with them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from flask import Blueprint, Response, request

from grader.config.text import read_text
from grader.errors import GraderError
from grader.files import packaged
from grader.issuing.draft import Draft
from grader.issuing.live_draft import LiveDraft, State
from grader.sheets.blocks import Document
from grader.sheets.formats import Formats
from grader.web.loopback import LoopbackServer
from grader.wording import Wording

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; "
    "img-src data:; font-src data:; form-action 'none'; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_WAIT_SECONDS = 30
_LINES_AROUND = 2


@dataclass(frozen=True)
class Fault:
    message: str
    line: int
    excerpt: dict[int, str]  # the author's lines around it, by number


class PreviewServer(LoopbackServer):
    def __init__(self, folder: Path, question: str | None, port: int) -> None:
        def make_pages() -> Blueprint:
            self._live = LiveDraft(folder, question, _try_to_render)
            return _pages(self._live)

        super().__init__("preview", port, make_pages)

    def close(self) -> None:
        super().close()
        self._live.close()


def _pages(live: LiveDraft) -> Blueprint:
    routes = Blueprint("preview", __name__)

    @routes.get("/", defaults={"view": "sheet"})
    @routes.get("/<any(solution):view>")
    def page(view: str) -> str | Response:
        """With `after`, it is answered when there is something newer to show."""
        after = request.args.get("after", type=int)
        state = live.current(_WAIT_SECONDS) if after is None else live.after(after, _WAIT_SECONDS)
        return Response(status=204) if state.number == after else _render(state, view)

    @routes.get("/follow.js")
    def script() -> Response:
        return Response((packaged("templates") / "preview" / "follow.js").read_bytes(), mimetype="text/javascript")

    @routes.after_request
    def harden(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    return routes


def _try_to_render(draft: Draft) -> None:
    """The author may have replaced the page's own templates too."""
    _render(State(draft=draft), "sheet")


def _render(state: State, view: str) -> str:
    draft = state.draft
    if draft:
        wording, document = draft.wording, draft.solution if view == "solution" else draft.sheet
    else:
        wording, document = Wording("en"), Document("Preview", "", [])
    messages = []
    # After an edit, the lines that a message names may have moved.
    if not state.is_redrafting:
        messages = draft.faults if draft and not state.error else [state.error]
    faults = [_fault(message, list(state.files)) for message in messages]
    return Formats(wording).page(document, "preview/page.html.j2", state=state, view=view, faults=faults)


def _fault(message: str, files: list[Path]) -> Fault:
    for path in files:
        if found := re.match(rf"{re.escape(str(path))}(?:, |: .*?\(at )line (\d+)", message):
            with suppress(GraderError, OSError):
                line, lines = int(found[1]), enumerate(read_text(path).split("\n"), 1)
                return Fault(message, line, {at: text for at, text in lines if abs(at - line) <= _LINES_AROUND})
    return Fault(message, 0, {})
