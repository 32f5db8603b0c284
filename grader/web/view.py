"""The class at one moment. A view is never changed, so a page is drawn from it without a lock."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from grader.errors import GraderError
from grader.records.decisions import ABOUT_FILES, Decisions, Mark, Slot, Standing
from grader.records.history import Action, History
from grader.records.submission import Attempt
from grader.scoring.graded import GradedClass, GradedWork
from grader.scoring.rubric import Rubric, rubric_of
from grader.scoring.scheme import Scheme
from grader.scoring.totals import rescored
from grader.wording import Wording


@cache
def handle(*names: str) -> str:
    """Stands for a student or a file in an address, and gives no name away."""
    return hashlib.sha256(repr(names).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Scored:
    """What the grader found when it last read the folder."""

    automatic: GradedClass  # before any mark
    attempts: list[Attempt]  # with those that are ignored or nobody's
    decisions: Decisions  # those that were in force, and so decided whose each file is
    wording: Wording

    @property
    def private(self) -> Path:
        return self.automatic.exam.folder / "private"

    @cached_property
    def schemes(self) -> dict[str, Scheme]:
        """By part, in the exam's order. A part's points and rubric are the same on every sheet."""
        found = {scheme.name: scheme for work in self.automatic.works.values() for scheme, _ in work.keyed}
        return {name: found[name] for name in self.automatic.parts}

    @cached_property
    def students(self) -> dict[str, str]:
        """Their ids by handle, in the order of marking, which is not that of the roster."""
        return dict(sorted((handle(id_), id_) for id_ in self.automatic.works))

    @cached_property
    def files(self) -> dict[str, Attempt]:
        return {handle(attempt.file, attempt.digest): attempt for attempt in self.attempts}

    @cached_property
    def owners(self) -> dict[tuple[str, str], str]:
        """By file and digest."""
        works = self.automatic.works.items()
        return {(attempt.file, attempt.digest): id_ for id_, work in works for attempt in work.claim.attempts}


@dataclass(frozen=True)
class View:
    scored: Scored
    graded: GradedClass
    history: History
    pending: frozenset[Slot] = frozenset()  # decisions about files that the grader has yet to act on

    @property
    def decisions(self) -> Standing:
        return self.history.standing

    def work(self, student: str) -> GradedWork:
        if student not in self.graded.works:
            raise GraderError(f"No student on the roster has the id '{student}'.")
        return self.graded.works[student]

    def rubric(self, part: str) -> Rubric:
        if part not in self.scored.schemes:
            raise GraderError(f"The exam has no question '{part}'.")
        return rubric_of(self.scored.schemes[part], self.decisions)

    def mark(self, student: str, part: str) -> Mark:
        """An empty one, where there is none."""
        return self.decisions.mark(student, part) or Mark("")

    def after(self, actions: Collection[Action]) -> tuple["View", set[str]]:
        """The next view, and the students whom these actions touch. Nobody else is scored again."""
        history, works = self.history.after(actions), self.graded.works
        slots = {decision.slot for action in actions for decision in history.decisions_of(action)}
        touched = {subject for kind, subject, _ in slots if kind in ("mark", "seen")}
        for _, part, item in (slot for slot in slots if slot[0] == "item"):
            touched.update(id_ for id_ in works if history.standing.has_ticked(id_, part, item))
        touched &= works.keys()
        graded = rescored(self.graded, self.scored.automatic, history.standing, touched)
        files = self.pending | {slot for slot in slots if slot[0] in ABOUT_FILES}
        pending = frozenset(s for s in files if history.standing.stored.get(s) != self.scored.decisions.get(s))
        return replace(self, graded=graded, history=history, pending=pending), touched
