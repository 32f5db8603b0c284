"""What the forms post. Each becomes one action in the log, under the name in `flask.g.marker`."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from flask import Blueprint, g, request

from grader.config.text import fold
from grader.errors import GraderError
from grader.records.decisions import Accept, Assign, Decision, ItemEdit, Pick, Seen, Take, Unassign
from grader.records.history import Action, Verb
from grader.web.backend import Backend
from grader.web.marking import Edit, Shown, decide_marks, filled, read_points
from grader.web.rendering import words_for
from grader.web.view import View, handle
from grader.web.words import author

MAX_ITEM = 300  # characters
Reply = dict[str, Any]


def add_actions(routes: Blueprint, backend: Backend) -> None:
    def save(decide: Callable[[View], list[Decision]]) -> tuple[View, Reply]:
        def make(view: View) -> Action | None:
            decisions = decide(view)
            return Action(g.marker, "decide", tuple(decisions)) if decisions else None

        view, action = backend.act(make)
        if view.pending:
            backend.refresher.refresh()
        return view, {"said": words_for(view).report(action), "undo": action.key} if action else {}

    def simple(name: str, decide: Callable[[View], Decision]) -> None:
        routes.add_url_rule(
            f"/{name}", name, lambda: save(lambda view: _checked(view, decide(view)))[1], methods=["POST"]
        )

    for name, decide in (("pick", _pick), ("accept", _accept), ("assign", _assign), ("item", _item), ("take", _take)):
        simple(name, decide)

    @routes.post("/mark")
    def mark() -> Reply:
        form, part = request.form, request.form["question"]
        shown = list({seen.student: seen for seen in map(Shown.read, form.getlist("student"))}.values())
        if not shown:
            raise GraderError("The form names no student.")
        ticks = dict.fromkeys(form.getlist("untick"), False) | dict.fromkeys(form.getlist("tick"), True)
        edit = Edit(form.get("points"), form.get("comment"), ticks)
        view, reply = save(lambda view: decide_marks(words_for(view), g.marker, part, shown, edit))
        students = [str(Shown.now(view, seen.student, part)) for seen in shown]
        return reply | asdict(filled(view, view.work(shown[0].student), part)) | {"students": students}

    @routes.post("/seen")
    def seen() -> Reply:
        def decide(view: View) -> list[Decision]:
            flags = zip(request.form.getlist("student"), request.form.getlist("flag"), strict=False)
            decisions = [Seen(flag.replace("\r\n", "\n")).on(view.work(id_).student.id) for id_, flag in flags]
            return [decision for decision in decisions if decision.slot not in view.decisions.stored]

        return save(decide)[1]

    @routes.post("/<any(undo, redo):verb>")
    def reverse(verb: Verb) -> Reply:
        view, action = backend.act(lambda view: _reversal(view, verb, request.form.get("action")))
        if not action:
            return {"said": f"That was {'undone' if verb == 'undo' else 'redone'} already."}
        if view.pending:
            backend.refresher.refresh()
        return {"said": words_for(view).report(action), "redo" if verb == "undo" else "undo": action.target}


def _reversal(view: View, verb: Verb, key: str | None) -> Action | None:
    """Without a key, of the marker's own last action, and never of somebody else's."""
    history = view.history
    own = history.to_undo if verb == "undo" else history.to_redo
    target = history.actions.get(key) if key else own(g.marker)
    if not target or target.verb != "decide":
        raise GraderError(f"You have nothing to {verb}.")
    if (target.key in history.undone) == (verb == "undo"):
        return None
    return Action(g.marker, verb, target=target.key)


def _checked(view: View, decision: Decision) -> list[Decision]:
    """Nothing if it stands already. It is refused if it would replace a decision that the page did not show."""
    if view.decisions.stored.get(decision.slot) == decision.value:
        return []
    last = view.history.latest.get(decision.slot)
    if last and decision.kind != "take" and request.form.get("version", "") != last.key:
        raise GraderError(
            f"Not saved, because {author(last.author)} changed this at {last.time[11:16]}. "
            f"{words_for(view).action(last)}. Look at it again, and save again if you still mean to."
        )
    return [decision]


def _pick(view: View) -> Decision:
    work, digest = view.work(request.form["student"]), request.form["digest"]
    files = {attempt.digest: attempt.file for attempt in work.claim.attempts}
    if digest not in files:
        raise GraderError("That file is no longer among the student's attempts.")
    if set(files) - set(request.form.get("among", "").split() or files):
        raise GraderError("Not saved, because another file of theirs has come. Look at it, and then pick.")
    return Pick(digest, files[digest], list(files)).on(work.student.id)


def _accept(view: View) -> Decision:
    return Accept(request.form["digest"]).on(view.work(request.form["student"]).student.id)


def _assign(view: View) -> Decision:
    file, digest, how = request.form["file"], request.form["digest"], request.form.get("how")
    if handle(file, digest) not in view.scored.files:
        raise GraderError(f"{file} has gone, or has been replaced.")
    if how == "ignore":
        return Assign(None).on(file, digest)
    if how == "restore":
        before = [
            made for made in view.history.in_force(("assign", file, digest)) if made.value != asdict(Assign(None))
        ]
        return before[-1] if before else Unassign().on(file, digest)
    if how == "unassign":
        return Unassign().on(file, digest)
    return Assign(_student_called(view, request.form["student"].strip())).on(file, digest)


def _student_called(view: View, typed: str) -> str:
    if typed in view.graded.works:
        return typed
    students = [work.student for work in view.graded.works.values()]
    found = [student.id for student in students if typed and fold(typed) in (fold(student.id), fold(student.name))]
    if len(found) > 1:
        raise GraderError(f"'{typed}' could be any of {', '.join(found[:5])}. Give the id.")
    if not found:
        raise GraderError(f"No student on the roster has the id or name '{typed}'.")
    return found[0]


def _item(view: View) -> Decision:
    part, text = request.form["question"], " ".join(request.form["text"].split())
    rubric = view.rubric(part)
    if not 0 < len(text) <= MAX_ITEM:
        raise GraderError(f"Say what the item is for, in up to {MAX_ITEM} characters.")
    edit = ItemEdit(text, read_points(request.form["points"], -rubric.max, rubric.max), rubric.max)
    twin = next((item for item in rubric.offered if item.text == text), None)
    id_ = request.form.get("item")
    if twin and twin.id != id_ and (id_ or twin.points != edit.points or twin.in_exam is not None):
        raise GraderError("The rubric has an item with that text already.")
    if not id_:
        # The same form, sent twice, gives the same item.
        return edit.on(part, twin.id if twin else handle(text, str(len(view.history.actions))))
    if id_ not in rubric.items:
        raise GraderError("That item is no longer in the rubric.")
    return replace(edit, replaces=rubric.items[id_].in_exam, removed="remove" in request.form).on(part, id_)


def _take(view: View) -> Decision:
    view.rubric(part := request.form["question"])
    return Take(request.form["taken"] == "yes").on(part, g.marker)
