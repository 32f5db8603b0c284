"""What every staff page is drawn with."""

from typing import Any

from flask import g, request, url_for

from grader.portable.table import show
from grader.scoring.student import work_of
from grader.sheets.markdown import to_html
from grader.web.backend import Backend
from grader.web.groups import chosen, comments, pieces
from grader.web.marking import MAX_COMMENT, Shown, filled
from grader.web.queue import holds, may_dismiss
from grader.web.view import View, handle
from grader.web.words import Words, author, count, for_anyone, number

_HELPERS = (
    author,
    chosen,
    comments,
    count,
    filled,
    for_anyone,
    handle,
    holds,
    may_dismiss,
    number,
    pieces,
    show,
    work_of,
)


def words_for(view: View) -> Words:
    return Words(view, hides_names=request.cookies.get("names") == "hidden")


def render(backend: Backend, view: View, name: str, **context: Any) -> str:
    return view.scored.wording.render(
        f"review/{name}.html.j2",
        page=name,
        base=url_for(".queue"),
        marker=g.marker,
        more_pages=g.get("more_pages", []),
        view=view,
        words=words_for(view),
        refresher=backend.refresher,
        markdown=to_html,
        shown=Shown.now,
        max_comment=MAX_COMMENT,
        **{helper.__name__: helper for helper in _HELPERS},
        **context,
    )
