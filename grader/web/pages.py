"""The pages: the queue, a part across the class, students, files and the log."""

import io
from collections.abc import Callable, Sequence
from functools import partial

from flask import Blueprint, Response, abort, g, redirect, request, send_file, url_for
from werkzeug import wrappers

from grader.config.text import fold
from grader.portable.records import question_of
from grader.records.submission import Attempt
from grader.web import notebooks
from grader.web.backend import Backend
from grader.web.groups import Group, alike
from grader.web.queue import progress, queue
from grader.web.rendering import render, words_for
from grader.web.view import View, handle

PAGE_LENGTH = 200  # rows of the students, the files or the log


def add_pages(routes: Blueprint, backend: Backend) -> None:
    draw: Callable[..., str] = partial(render, backend)

    @routes.get("/", endpoint="queue")
    def overview() -> str:
        view = backend.view()
        return draw(view, "queue", queue=queue(view))

    @routes.get("/question/<name>")
    def part(name: str) -> str | wrappers.Response:
        view = backend.view()
        scheme = view.scored.schemes.get(name) or abort(404, f"The exam has no question '{name}'.")
        groups, at = alike(view, name), view.scored.students.get(request.args.get("at", ""))
        place = next(
            (index for index, group in enumerate(groups) if any(w.student.id == at for w in group.works)), None
        )
        if groups and (place is None or "go" in request.args):
            place = _step(groups, place, request.args.get("go", ""), view.decisions.takers(name))
            return redirect(url_for(".part", name=name, at=groups[place].handle))
        if place is not None:
            # The form keeps its first student, and so its id, when a save joins its group to another.
            groups[place].works.sort(key=lambda work: work.student.id != at)
        question = next(question for question in view.graded.exam.questions if question.id == question_of(name))
        return draw(
            view,
            "part",
            scheme=scheme,
            question=question,
            keys=question.named_parts().get(name),
            groups=groups,
            place=place,
            progress=progress(view, name),
            written=partial(notebooks.written_answer, view),
            as_it_ran=partial(notebooks.as_it_ran, view),
        )

    @routes.get("/students")
    def students() -> str:
        view = backend.view()
        words, works = words_for(view), view.graded.works
        ids = view.scored.students.values() if words.hides_names else works
        people = [works[id_].student for id_ in ids]
        found = [works[one.id] for one in people if _matches(words.name(one.id), one.name, one.id, *one.aliases)]
        return draw(view, "students", **_paged(found))

    @routes.get("/student/<id_>")
    def student(id_: str) -> str:
        view = backend.view()
        work = view.graded.works.get(view.scored.students.get(id_, id_)) or abort(
            404, "No such student is on the roster."
        )
        cells, written = notebooks.as_it_ran(view, work), partial(notebooks.written_answer, view)
        return draw(view, "student", work=work, cells=cells, written=written)

    @routes.get("/files")
    def files() -> str:
        view = backend.view()
        owners, words = view.scored.owners, words_for(view)
        owned = [(attempt, owners.get((attempt.file, attempt.digest))) for attempt in view.scored.attempts]
        found = [
            (attempt, owner) for attempt, owner in owned if _matches(attempt.file, words.name(owner) if owner else "")
        ]
        return draw(view, "files", **_paged(sorted(found, key=lambda pair: pair[1] is not None)))

    @routes.get("/file/<ref>")
    def file(ref: str) -> str:
        view = backend.view()
        attempt = _attempt(view, ref)
        text = notebooks.as_text(notebooks.original(view, attempt)) if attempt.summary.unreadable else ""
        return draw(view, "file", attempt=attempt, cells=notebooks.as_saved(view, attempt), text=text)

    @routes.get("/download/<ref>")
    def download(ref: str) -> Response:
        view = backend.view()
        attempt = _attempt(view, ref)
        content = notebooks.original(view, attempt)
        if content is None:
            abort(404, f"{attempt.file} is no longer where it was found, or is past the limit on size.")
        name = attempt.file.rpartition("/")[2]
        return send_file(io.BytesIO(content), "application/octet-stream", as_attachment=True, download_name=name)

    @routes.get("/compare")
    def compare() -> str:
        view = backend.view()
        pair = [_attempt(view, request.args.get(side, "").strip()) for side in ("a", "b")]
        left, right = (notebooks.lines_of(view, attempt) for attempt in pair)
        cut_at = notebooks.MAX_COMPARED if max(len(left), len(right)) > notebooks.MAX_COMPARED else None
        return draw(view, "compare", pair=pair, stretches=notebooks.side_by_side(left, right), cut_at=cut_at)

    @routes.get("/log")
    def log() -> str:
        view = backend.view()
        words, actions = words_for(view), list(reversed(view.history.actions.values()))
        if request.args.get("q"):
            decided = view.history.decisions_of
            actions = [
                a for a in actions if _matches(a.author, words.action(a), *(words.name(d.subject) for d in decided(a)))
            ]
        return draw(view, "log", **_paged(actions))

    @routes.get("/status")
    def status() -> dict[str, str]:
        """An open page asks every few seconds, and redraws its counts when the answer changes."""
        backend.view()
        return {"revision": f"{backend.revision} {backend.refresher.state}"}


def _step(groups: list[Group], place: int | None, go: str, takers: list[str]) -> int:
    if place is not None and go in ("next", "previous"):
        return min(max(place + (1 if go == "next" else -1), 0), len(groups) - 1)
    if place is not None:
        start = place + 1
    else:
        # TAs who share a part start far apart, so that they meet only when it is done.
        start = takers.index(g.marker) * len(groups) // len(takers) if g.marker in takers else 0
    around = [index % len(groups) for index in range(start, start + len(groups))]
    return next((index for index in around if groups[index].grade.waits), place or 0)


def _attempt(view: View, ref: str) -> Attempt:
    """By a file's handle or name, or the one that counts for the student with this handle or id."""
    work = view.graded.works.get(view.scored.students.get(ref, ref))
    if work and work.claim.attempts:
        return work.claim.chosen or work.claim.attempts[0]
    named = next((handle(attempt.file, attempt.digest) for attempt in view.scored.attempts if attempt.file == ref), ref)
    return view.scored.files.get(named) or abort(
        404, f"No file is called '{ref}', or counts for a student with that id."
    )


def _matches(*texts: str) -> bool:
    """Every word that was searched for, in any order and case."""
    wanted = request.args.get("q", "").split()
    found = " ".join(map(fold, texts)) if wanted else ""
    return all(fold(word) in found for word in wanted)


def _paged(rows: Sequence[object]) -> dict[str, object]:
    start = max(request.args.get("from", 0, type=int), 0)
    end = start + PAGE_LENGTH
    return {
        "rows": rows[start:end],
        "found": len(rows),
        "more": end if end < len(rows) else None,
        "query": request.args.get("q", ""),
    }
