"""All that the TAs have done, in order. The log only grows: an undo or a redo is one more action."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from grader.records.decisions import Decision, Slot, Standing, combined

Verb = Literal["decide", "undo", "redo"]


def _now() -> str:
    return datetime.now().astimezone().isoformat(" ", "seconds")


@dataclass(frozen=True)
class Action:
    """One save. It has a decision for each student of a group, and is undone as a whole."""

    author: str  # empty in what the first release stored
    verb: Verb
    decisions: tuple[Decision, ...] = ()
    target: str = ""  # the key of the action that is undone or redone
    key: str = field(default_factory=lambda: secrets.token_hex(8))
    time: str = field(default_factory=_now)


@dataclass(frozen=True)
class History:
    """Never changed, so that threads can share one."""

    actions: dict[str, Action] = field(default_factory=dict)  # by key
    undone: dict[str, Action] = field(default_factory=dict)  # by key, the action that undid it
    by_slot: dict[Slot, tuple[tuple[str, Decision], ...]] = field(default_factory=dict)  # with their actions' keys
    latest: dict[Slot, Action] = field(default_factory=dict)  # the last to touch each slot, undo and redo included
    standing: Standing = field(default_factory=lambda: Standing({}))

    def after(self, actions: Iterable[Action]) -> "History":
        standing = Standing(dict(self.standing.stored), dict(self.standing.topics))
        history = History(dict(self.actions), dict(self.undone), dict(self.by_slot), dict(self.latest), standing)
        touched = {slot for action in actions for slot in history._add(action)}
        for slot in touched:
            if decisions := history.in_force(slot):
                standing.stored[slot] = combined(decisions)
            else:
                standing.stored.pop(slot, None)
        return history

    def decisions_of(self, action: Action) -> tuple[Decision, ...]:
        """Those that it made, undid or redid."""
        return self.actions.get(action.target, action).decisions

    def in_force(self, slot: Slot) -> list[Decision]:
        return [decision for key, decision in self.by_slot.get(slot, ()) if key not in self.undone]

    def authors(self, slot: Slot) -> list[str]:
        """Of the decisions in force, the latest first."""
        keys = [key for key, _ in reversed(self.by_slot.get(slot, ())) if key not in self.undone]
        return list(dict.fromkeys(self.actions[key].author for key in keys))

    def version(self, slot: Slot) -> str:
        """A page sends this back with a save, which shows whether it was out of date."""
        return self.latest[slot].key if slot in self.latest else ""

    def to_undo(self, author: str) -> Action | None:
        own = (action for action in reversed(self.actions.values()) if action.author == author)
        return next((action for action in own if action.verb == "decide" and action.key not in self.undone), None)

    def to_redo(self, author: str) -> Action | None:
        return next((self.actions[key] for key, undo in reversed(self.undone.items()) if undo.author == author), None)

    def _add(self, action: Action) -> list[Slot]:
        if action.key in self.actions:
            return []
        self.actions[action.key] = action
        self.undone.pop(action.target, None)
        if action.verb == "undo" and action.target in self.actions:
            self.undone[action.target] = action
        for decision in action.decisions:
            if decision.kind in ("item", "take") and decision.slot not in self.by_slot:
                topics, part = self.standing.topics, (decision.kind, decision.subject)
                topics[part] = [*topics.get(part, []), decision.topic]
            self.by_slot[decision.slot] = (*self.by_slot.get(decision.slot, ()), (action.key, decision))
        slots = [decision.slot for decision in self.decisions_of(action)]
        self.latest.update(dict.fromkeys(slots, action))
        return slots
