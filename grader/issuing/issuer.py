"""Keeps the gradebook's questions, samples and keys in step with exam.toml, without changing what was handed out."""

import hashlib
import json
import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from grader import kinds
from grader.config.schema import Question
from grader.errors import GraderError, suggest
from grader.folder import ExamFolder
from grader.issuing.corrections import Corrector
from grader.issuing.key_maker import KeyMaker
from grader.issuing.revisions import Reviser
from grader.keys.drawing import Drawing, Unfair
from grader.keys.pools import check_pools, questions_for
from grader.keys.questions import check_keys, check_tolerance, mistake_names, placing
from grader.keys.recipe import find_recipe
from grader.keys.tolerance import settings_for
from grader.keys.trials import Trials
from grader.kinds.sources import Sources
from grader.portable.keys import Settings
from grader.records.issue import Paper, Part, Recipe, Revision

log = logging.getLogger(__name__)


class Issuer:
    def __init__(self, folder: ExamFolder) -> None:
        self.folder, self.exam, self.issued = folder, folder.exam, folder.book.issued
        self.sources = Sources(folder.path)
        self.history = self.issued.revisions()
        self.current: dict[str, Revision] = {}
        self.new: set[str] = set()  # the questions whose current revision no sheet has had
        self.notes: list[str] = []  # what the instructor should know
        self._trials: dict[str, Trials] = {}

    def settle(
        self, may_issue: bool, reissue: Collection[str] = (), only: Collection[str] = (), is_draft: bool = False
    ) -> None:
        """After this, every student on the roster has a sample and fresh keys for every question on their paper.

        With `only`, the paper is those questions, whatever the pools say.

        A draft leaves the proof of the author's densities to its caller. It also works an edited question out afresh,
        so an edit of another question's problem need not set this one's tolerances again.
        """
        ids = [question.id for question in self.exam.questions]
        for id_ in set(reissue) - set(ids):
            raise GraderError(f"--reissue: the exam has no question '{id_}'. {suggest(id_, ids)}")
        self._reviser, maker = (
            Reviser(self.folder, self.sources, may_issue, proves=not is_draft),
            KeyMaker(self.folder, self.sources, recalibrates=not is_draft),
        )
        questions = [question for question in self.exam.questions if question.id in (only or ids)]
        # Every question is checked before any slow work begins.
        for question in questions:
            check_keys(self.exam, question)
            issued = self.history[question.id][-1] if question.id in self.history else None
            self.current[question.id] = self._reviser.revision(question, issued, question.id in reissue)
            self._check_files(self.current[question.id])
            if not issued or issued.number != self.current[question.id].number:
                self.new.add(question.id)
        if len(questions) == len(ids):
            check_pools(self.exam)
            self._check_credit()
        seeds = {student.id: self.folder.secret.seed(student.id) for student in self.folder.roster}
        self._asked = {student: list(only) or questions_for(self.exam, seed) for student, seed in seeds.items()}
        for question in questions:
            with self.blaming(question.id):
                self._make_keys(question, maker)
                self._correct_earlier(question, maker)
        self.notes += [*self._reviser.notes, *maker.notes]
        self.history = self.issued.revisions()

    def paper(self, student: str) -> Paper:
        """What a sheet that was written now would ask."""
        revisions = [self.current[id_] for id_ in self._asked[student]]
        return Paper(student, {part.name: revision.number for revision in revisions for part in revision.asked})

    def drawing(self, id_: str) -> Drawing:
        revision = self.current[id_]
        return Drawing(revision.dataset, revision.asked, self.sources, self._reviser.tables[id_])

    def trials(self, id_: str) -> Trials:
        if id_ not in self._trials:
            self._trials[id_] = Trials(self.drawing(id_), self.folder.secret.derive("pilot"))
        return self._trials[id_]

    def recipe(self, id_: str, part: Part) -> Recipe | None:
        """It takes seconds to find, so it is kept for as long as nothing that it depends on changes."""
        revision, cell_seconds = self.current[id_], self.exam.settings.limits.cell_seconds
        settings = self._estimate_settings(id_, part)
        inputs = json.dumps([revision.number, part.stamp, settings.atol, settings.rtol, cell_seconds])
        stamp, facts = hashlib.sha256(inputs.encode()).hexdigest()[:16], self.folder.book.facts
        stored = json.loads(facts.get(f"recipe of {part.name}") or "{}")
        if stamp not in stored:
            recipe = self.search_recipe(id_, part)
            stored = {stamp: [recipe.rate, recipe.steps] if recipe else None}
            facts.put(f"recipe of {part.name}", json.dumps(stored))
        return Recipe(*stored[stamp]) if stored[stamp] else None

    def search_recipe(self, id_: str, part: Part) -> Recipe | None:
        settings, cell_seconds = self._estimate_settings(id_, part), self.exam.settings.limits.cell_seconds
        with self.blaming(id_):
            return find_recipe(self.trials(id_), part.start, settings, cell_seconds)

    @contextmanager
    def blaming(self, id_: str) -> Iterator[None]:
        try:
            with self.sources.bank.blaming(self.current[id_].dataset.problem):
                yield
        except Unfair as unfair:
            raise self.exam.error_in(unfair.part or id_, "", str(unfair)) from None

    def _estimate_settings(self, id_: str, part: Part) -> Settings:
        return settings_for(kinds.of(replace(part, ask="estimate", spec={}), self.current[id_].dataset))

    def _check_files(self, revision: Revision) -> None:
        for part in revision.asked:
            kind, bank = kinds.of(part, revision.dataset), self.sources.bank
            for reference in kind.files():
                if not (path := self.sources.path(reference)).is_file():
                    raise self.exam.error_in(part.name, "key", f"There is no file {path}. Write it, or correct this.")
            for name in kind.other_problems():
                if name not in bank.paths and not part.stamp:
                    raise self.exam.error_in(
                        part.name, "models", f"There is no problem '{name}'. {suggest(name, bank.paths)}"
                    )

    def _check_credit(self) -> None:
        valid = [
            name
            for revision in self.current.values()
            for part in revision.parts
            for name in mistake_names(kinds.of(part, revision.dataset), revision.outline)
        ]
        for name in self.exam.settings.credit:
            if name not in valid and name not in self.folder.wording.messages["hints"]:
                raise self.exam.error(("credit", name), f"No question has this mistake. {suggest(name, set(valid))}")

    def _make_keys(self, question: Question, maker: KeyMaker) -> None:
        id_, revision = question.id, self.current[question.id]
        stored = next((old for old in self.history.get(id_, []) if old.number == revision.number), None)
        parts = []
        for part in revision.parts:
            if not part.withdrawn:
                with placing(self.exam, part.name):
                    part = maker.fresh(revision, part, stored.part(part.name) if stored else None, self.trials(id_))
                    check_tolerance(kinds.of(part, revision.dataset))
            parts.append(part)
        revision = self.current[id_] = replace(revision, parts=parts)
        if revision != stored:
            self.issued.save_revision(revision)
        drawing, have = self.drawing(id_), set(self.issued.students(revision))
        maker.rebuild(revision, revision.asked, drawing)
        new = [student for student, asked in self._asked.items() if id_ in asked and student not in have]
        if new:
            log.info("%s: drawing samples for %d students", id_, len(new))
        seeds = {student: self.folder.secret.seed(student) for student in new}
        for student, sample, keys in drawing.draw_fair(seeds, revision.number):
            self.issued.save_sample(revision, student, sample)
            for part in revision.asked:
                self.issued.save_key(revision, part, student, keys[part.name])
        self.notes += [f"{name}: on some samples {why}." for name, why in drawing.too_easy.items()]
        if drawing.faults:
            count = len(drawing.faults)
            self.notes.append(f"{id_}: {count} of the samples were drawn again, because of {drawing.faults[0]}.")

    def _correct_earlier(self, question: Question, maker: KeyMaker) -> None:
        history, now = self.history.get(question.id, []), self.current[question.id]
        for old in history[: now.number]:
            with self.sources.bank.blaming(old.dataset.problem):
                corrected = Corrector(self._reviser, maker, old, history[-1], now).correct(question.void)
            if corrected != old:
                self.issued.save_revision(corrected)
