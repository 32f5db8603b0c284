"""Signs each request in, applies its link's limits, and waits for its whole body before a thread is spent on it.

The pages behind it get the link as their root and never as part of their path, so no error that they log can hold it.
"""

import asyncio
import json
import logging
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, MutableMapping
from dataclasses import dataclass
from datetime import datetime
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from urllib.parse import urlsplit

from a2wsgi import WSGIMiddleware
from flask import Flask, request

from grader.gradebook.online import Role
from grader.server import limits
from grader.server.course import now
from grader.server.limits import Allowance, Refusal
from grader.server.links import Person
from grader.server.site import Site

log = logging.getLogger(__name__)

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; "
    "img-src data:; font-src data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
_THREADS = 2 * limits.REQUESTS_AT_ONCE  # for each role, so that one link never has them all
_FORM_BYTES: dict[Role, int] = {"student": 2**16, "staff": 4 * limits.MB}
_ENVELOPE = 2**14  # the bytes of an upload that are not the file


@dataclass(frozen=True)
class Visit:
    person: Person
    arrived: datetime  # its last byte, so that opening a connection early keeps no place


def visit() -> Visit:
    """Of the request that a page is answering."""
    return request.environ["asgi.scope"]["visit"]


class Gate:
    """An ASGI application. It runs on one thread, so its counts need no lock."""

    def __init__(self, site: Site, pages: dict[Role, Flask], trusts_proxy: bool) -> None:
        self._site, self._trusts_proxy, self._public = site, trusts_proxy, urlsplit(site.links.url)
        self._pages: dict[Role, Any] = {role: WSGIMiddleware(app, _THREADS) for role, app in pages.items()}  # type: ignore[arg-type]
        self._requests = defaultdict[Person, Allowance](lambda: Allowance(limits.REQUESTS_A_MINUTE))
        self._uploads = defaultdict[Person, Allowance](lambda: Allowance(limits.UPLOADS_A_MINUTE))
        self._under_way = Counter[Person]()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        try:
            await self._pass(scope, headers, receive, send)
        except Refusal as refusal:
            log.info("Refused a request: %s", refusal.reason)
            await self._refuse(refusal, "application/json" in headers.get("accept", ""), send)
        except ConnectionError:
            log.info("A request was given up before its end")

    async def _pass(self, scope: Message, headers: dict[str, str], receive: Receive, send: Send) -> None:
        if self._trusts_proxy and headers.get("x-forwarded-proto") != "https":
            raise Refusal(403, "needs_tls")
        # A proxy may or may not have taken off the path of the public address.
        token, _, page = scope["path"].removeprefix(f"{self._public.path}/").removeprefix("/").partition("/")
        course, person = self._site.course.now(), self._site.links.person(token)
        if not person:
            raise Refusal(404, "no_link")
        if self._under_way[person] >= limits.REQUESTS_AT_ONCE or not self._requests[person].take():
            raise Refusal(429, "too_fast")
        most = _FORM_BYTES[person.role]
        if person.role == "student":
            if (opens := course.settings.online.opens) and now() < opens:
                raise Refusal(403, "not_open", time=course.clock(opens))
            if (scope["method"], page) == ("POST", "upload"):
                most = self._admit_upload(person) + _ENVELOPE
        self._under_way[person] += 1
        try:
            with SpooledTemporaryFile(limits.MB) as body:
                size = await _read(receive, body, int(headers.get("content-length", 0)), most)
                headers |= {"content-length": str(size), "host": self._public.netloc}
                headers.pop("transfer-encoding", None)
                root = f"{self._public.path}/{token}"
                signed_in = {
                    **scope,
                    "visit": Visit(person, now()),
                    "scheme": self._public.scheme,
                    "root_path": root,
                    "path": f"{root}/{page}",
                    "headers": [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers.items()],
                }
                await self._pages[person.role](signed_in, _replay(body, size), send)
        finally:
            self._under_way[person] -= 1

    def _admit_upload(self, person: Person) -> int:
        """Returns the most bytes that the file may have."""
        site, course = self._site, self._site.course.last
        site.hand_ins.require_open(course, person.id, now())
        if site.checker.waiting(person.id) >= limits.UPLOADS_WAITING:
            raise Refusal(429, "queue_full", most=limits.UPLOADS_WAITING)
        if not self._uploads[person].take():
            raise Refusal(429, "too_fast")
        return course.largest_upload(person.id)

    async def _refuse(self, refusal: Refusal, as_json: bool, send: Send) -> None:
        wording = self._site.course.last.wording
        message = refusal.said(wording)
        if as_json:
            body, kind = json.dumps({"error": message}), "application/json"
        else:
            body, kind = wording.render("online/refused.html.j2", message=message, back=""), "text/html; charset=utf-8"
        headers = HEADERS | {"Content-Type": kind, "Content-Length": str(len(body.encode()))}
        if refusal.status == 429:
            headers["Retry-After"] = "5"
        encoded = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
        await send({"type": "http.response.start", "status": refusal.status, "headers": encoded})
        await send({"type": "http.response.body", "body": body.encode()})


async def _read(receive: Receive, body: IO[bytes], announced: int, most: int) -> int:
    size, has_more = 0, True
    try:
        async with asyncio.timeout(limits.SECONDS_TO_SEND):
            while has_more and max(size, announced) <= most:
                message = await receive()
                if message["type"] == "http.disconnect":
                    raise ConnectionAbortedError
                size, has_more = size + body.write(message["body"]), message["more_body"]
        body.seek(0)
    except TimeoutError:
        raise Refusal(408, "too_slow") from None
    except ConnectionError:
        raise
    except OSError as error:
        log.error("A request was refused, because there was no room for it in the temporary folder: %s", error)
        raise Refusal(507, "not_saved") from None
    if max(size, announced) > most:
        raise Refusal(413, "too_large", megabytes=round(most / limits.MB, 1 if most >= limits.MB else 2))
    return size


def _replay(body: IO[bytes], size: int) -> Receive:
    async def receive() -> Message:
        return {"type": "http.request", "body": body.read(limits.MB), "more_body": body.tell() < size}

    return receive
