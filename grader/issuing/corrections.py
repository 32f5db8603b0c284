"""Carries today's marking, and any correction of a key, to the sheets of an earlier revision.

A reissue may also turn a question into another one. Its new key would then be wrong for the old sheets, so a change
reaches them only on evidence that they ask the same.
"""

from dataclasses import replace

import numpy as np

from grader import kinds
from grader.issuing.key_maker import KeyMaker
from grader.issuing.revisions import Reviser
from grader.keys.drawing import Drawing
from grader.keys.trials import Trials
from grader.kinds.batch import Batch
from grader.portable.capture import result_numbers
from grader.portable.keys import Key
from grader.records.issue import Part, Revision

_TRIED = 5  # samples. Code that fails on all of them was written for another question.


class Corrector:
    def __init__(self, reviser: Reviser, maker: KeyMaker, old: Revision, before: Revision, now: Revision) -> None:
        """`before` is the latest revision as it was stored, and `now` as exam.toml has it."""
        self.reviser, self.maker, self.old, self.now = reviser, maker, old, now
        self.before = before if before.number == now.number else None  # None if this command reissues it
        self.drawing = Drawing(old.dataset, [], maker.sources, None)
        self.same_problem = old.dataset.problem == now.dataset.problem

    def correct(self, is_void: bool) -> Revision:
        parts = [self._corrected(self._with_marking(part, is_void)) for part in self.old.parts]
        revision = replace(self.old, parts=parts)
        self.maker.rebuild(revision, [part for part in parts if not part.withdrawn], self.drawing)
        return revision

    def _counterpart(self, part: Part, later: Revision | None) -> Part | None:
        """What became of the part in a later revision. A reissue that inserts a part gives the others new letters."""
        if not later:
            return None
        named = later.part(part.name)
        if part.name == self.old.dataset.id:
            of_its_kind = [other for other in later.parts if other.ask == part.ask]
            return named or (of_its_kind[0] if len(of_its_kind) == 1 else None)
        if named and _asks(named) == _asks(part):
            return named
        asked_before = [_asks(other) for other in self.old.parts]
        moved = [other for other in later.parts if _asks(other) == _asks(part)]
        if len(moved) == asked_before.count(_asks(part)) == 1:
            return moved[0]
        is_reworded = named and named.ask == part.ask and _asks(named) not in asked_before
        return named if is_reworded else None

    def _same_wording(self, part: Part, latest: Part | None) -> bool:
        return bool(latest and self.same_problem and (part.story, part.prompt) == (latest.story, latest.prompt))

    def _with_marking(self, part: Part, is_void: bool) -> Part:
        latest = self._counterpart(part, self.now)
        if not latest:
            return replace(part, marking=replace(part.marking, void=is_void))
        marking = latest.marking
        if part.name == self.old.dataset.id and latest.name != part.name:
            # It was the whole question, and is now one part of it.
            marking = replace(marking, points=part.marking.points)
        if latest.ask != part.ask or not self.same_problem:
            # A tolerance that was chosen for another question may not suit this one.
            marking = replace(marking, se=part.marking.se, atol=part.marking.atol, rtol=part.marking.rtol)
        return replace(part, marking=marking, withdrawn=latest.withdrawn)

    def _corrected(self, part: Part) -> Part:
        if part.withdrawn:
            return part
        candidate = self._with_right_answer(part)
        sources = self.maker.own_files(kinds.of(candidate, self.old.dataset))
        if sources is None:
            return part
        if sources != part.sources and (sources == part.declined or not self._same_question(part, candidate)):
            self._note(part, "the exam's files now describe another question")
            return replace(part, declined=sources)
        if (candidate.spec, sources) == (part.spec, part.sources):
            return self.maker.fresh(self.old, part, part, Trials(self.drawing, ""))
        samples = self._issued_samples(Trials(self.drawing, "").count)
        return self.maker.fresh(self.old, candidate, part, Trials(self.drawing, "", samples))

    def _with_right_answer(self, part: Part) -> Part:
        latest, earlier = self._counterpart(part, self.now), self._counterpart(part, self.before)
        if not latest or latest.ask != part.ask:
            return part
        kind = kinds.of(part, self.old.dataset)
        spec = kind.corrected_by(kinds.of(latest, self.now.dataset))
        was_in_step = earlier and kind.corrected_by(kinds.of(earlier, self.now.dataset)) == part.spec
        if spec is None:
            self._note(part, "they lack the option that is now correct")
        elif self._same_wording(part, latest) or (was_in_step and self.same_problem):
            return replace(part, spec=spec)
        elif spec != part.spec:
            self._note(part, "both the question and the answer changed when it was reissued")
        return part

    def _same_question(self, part: Part, candidate: Part) -> bool:
        """After an edit of a problem file or a key function."""
        dataset, kind = self.old.dataset, kinds.of(candidate, self.old.dataset)
        problem = self.drawing.problem
        if problem and (problem.domains != dataset.domains or list(problem.columns) != dataset.columns):
            return False
        latest, earlier = self._counterpart(part, self.now), self._counterpart(part, self.before)
        students = self.maker.issued.students(self.old)
        if not students or any(not self.maker.sources.has(reference) for reference in kind.files()):
            return not students
        keys = kind.keys(self._issued_samples(_TRIED))
        if not any(isinstance(key, Key) for key in keys):
            return False
        if earlier and self.same_problem and (earlier.sources, earlier.ask) == (part.sources, part.ask):
            return True
        if (not kind.files() or self._same_wording(part, latest)) and self.reviser.repeats_draws(self.old):
            return True
        # The edit may not touch this part at all.
        return isinstance(keys[0], Key) and _alike(keys[0], self.maker.issued.key(self.old, part.name, students[0]))

    def _issued_samples(self, count: int) -> Batch:
        students = self.maker.issued.students(self.old)[:count]
        return self.drawing.batch([self.maker.issued.sample(self.old, student) for student in students])

    def _note(self, part: Part, why: str) -> None:
        self.maker.notes.append(f"{part.name}: the sheets of issue {self.old.number + 1} keep their own key: {why}.")


def _asks(part: Part) -> tuple[str, str]:
    return part.ask, part.prompt


def _alike(key: Key, stored: Key) -> bool:
    new, old = (result_numbers(each.expected, []) for each in (key, stored))
    return len(new) == len(old) and np.allclose(new, old, rtol=1e-6, atol=0)
