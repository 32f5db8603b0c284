"""Keeps the gradebook's questions, data and keys in step with exam.toml, without changing what was handed out."""

import hashlib
import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from grader.config.schema import Question
from grader.errors import GraderError, suggest
from grader.folder import ExamFolder
from grader.keys.drawing import Drawer, Unfair
from grader.keys.tasks import changes, fixed_sample, kind_of, mistake_names, resolve
from grader.keys.tolerance import settings_for
from grader.keys.trials import Trials
from grader.model.bank import Bank
from grader.model.problem import Outline
from grader.portable import kinds
from grader.portable.keys import Settings
from grader.portable.kinds import Unusable
from grader.records.codec import dump
from grader.records.issue import Calibration, Recipe, Revision

log = logging.getLogger(__name__)

KEY_FORMAT = 1  # raising it rebuilds every current key from the stored data


class Issuer:
    def __init__(self, folder: ExamFolder) -> None:
        self.folder, self.exam, self.tables = folder, folder.exam, folder.book.issued
        self.bank = Bank(folder.path)
        self.history = self.tables.revisions()
        self.current: dict[str, Revision] = {}
        self.notes: list[str] = []  # what the instructor should know
        self._trials: dict[str, Trials] = {}

    def settle(self, may_issue: bool, reissue: Collection[str] = ()) -> None:
        """After this, every student on the roster has data and a fresh key for every question."""
        ids = [question.id for question in self.exam.questions]
        for id_ in set(reissue) - set(ids):
            raise GraderError(f"--reissue: the exam has no question '{id_}'. {suggest(id_, ids)}")
        # Every question is checked before any slow work begins.
        for question in self.exam.questions:
            self.current[question.id] = self._revision(question, may_issue, question.id in reissue)
        self._check_credit()
        for question in self.exam.questions:
            with self.blaming(question):
                self._make_keys(question)
                for old in self.history.get(question.id, [])[: self.current[question.id].number]:
                    self._correct(question, old)
        self.history = self.tables.revisions()

    def settings(self, question: Question, revision: Revision) -> Settings:
        return settings_for(self.exam, question, revision.task, revision.calibration)

    def trials(self, question: Question) -> Trials:
        if question.id not in self._trials:
            self._trials[question.id] = Trials(
                self._drawer(question, self.current[question.id]), self.folder.secret.derive("pilot")
            )
        return self._trials[question.id]

    def recipe(self, question: Question) -> Recipe | None:
        revision = self.current[question.id]
        if kinds.named(question.ask).USES != "fit":
            return None
        of_estimates = self.settings(question, replace(revision, task=replace(revision.task, ask="estimate")))
        with self.blaming(question):
            return self.trials(question).recipe(of_estimates, self.exam.settings.limits.cell_seconds)

    @contextmanager
    def blaming(self, question: Question) -> Iterator[None]:
        try:
            with self.bank.blaming(question.problem):
                yield
        except Unfair as unfair:
            raise self.exam.question_error(question, "", str(unfair)) from None

    def _drawer(self, question: Question, revision: Revision) -> Drawer:
        if not revision.outline:
            return Drawer(revision.task, None, None)
        return Drawer(
            revision.task, self.bank.load(revision.outline.name), fixed_sample(self.exam, question, revision.outline)
        )

    def _revision(self, question: Question, may_issue: bool, reissue: bool) -> Revision:
        kind_of(self.exam, question)
        issued = self.history[question.id][-1] if question.id in self.history else None
        if not issued and not may_issue:
            cure = f"Run `grader generate {self.folder.path}`, or take it out."
            raise self.exam.question_error(question, "", f"No sheet has this question. {cure}")
        outline, digest = self._outline(question, None if reissue else issued)
        task = resolve(self.exam, question, outline)
        practice = may_issue and self.exam.settings.mode == "practice"
        if issued and issued.key_given and may_issue and not practice and not reissue:
            if not task.truth:
                raise self.exam.question_error(
                    question,
                    "",
                    "Practice sheets gave this question's key away, and it has no data to draw anew. Change the "
                    f"question, and confirm that with --reissue {question.id}.",
                )
            reissue = True
        if not issued or reissue:
            return Revision(issued.number + 1 if issued else 0, task, outline, digest, key_given=practice)
        revision = replace(issued, task=task, outline=outline, problem_digest=digest)
        if practice and not issued.key_given:
            self.tables.save_revision(revision := replace(revision, key_given=True))
        changed = changes(issued.task, task)
        if (
            not changed
            and digest != issued.problem_digest
            and self._is_own(question)
            and not self._same_draws(question, revision)
        ):
            changed = ["the sampler"]
        if changed:
            raise self.exam.question_error(
                question,
                changed[0] if changed[0] in question.model_fields_set else "",
                f"Sheets were already issued, and {' and '.join(changed)} changed since. Undo the change, or issue new "
                f"sheets with `grader generate {self.folder.path} --reissue {question.id}`. Old sheets stay valid.",
            )
        return revision

    def _outline(self, question: Question, issued: Revision | None) -> tuple[Outline | None, str]:
        name = question.problem
        if name is None:
            return None, ""
        stored = issued if issued and issued.task.problem == name else None
        if name not in self.bank.paths:
            if stored:
                return stored.outline, stored.problem_digest
            raise self.exam.question_error(
                question, "problem", f"There is no such problem. {suggest(name, self.bank.paths)}"
            )
        digest = self.bank.digest(name)
        # An upgrade may change a built-in problem's defaults, but not those of a question that was handed out.
        if stored and (digest == stored.problem_digest or not self._is_own(question)):
            return stored.outline, digest
        return self.bank.load(name).outline(), digest

    def _is_own(self, question: Question) -> bool:
        return self.bank.path(question.problem or "").parent == self.folder.path / "problems"

    def _same_draws(self, question: Question, revision: Revision) -> bool:
        student = next(iter(self.tables.stamps(revision)))
        with self.blaming(question):
            return self._drawer(question, revision).repeats(
                self.folder.secret.seed(student), self.tables.sample(revision, student)
            )

    def _check_credit(self) -> None:
        valid = {
            name: None for revision in self.current.values() for name in mistake_names(revision.task, revision.outline)
        }
        for name in self.exam.settings.credit:
            if name not in valid and name not in self.folder.wording.messages["hints"]:
                raise self.exam.error(("credit", name), f"No question has this mistake. {suggest(name, valid)}")

    def _correct(self, question: Question, old: Revision) -> None:
        """Carry a correction of `correct`, or of the problem's file, to the sheets of an earlier revision."""
        before, now = self.history[question.id][-1], self.current[question.id]
        edited = before.number == now.number  # and not reissued by this command
        corrected = old
        if old.task.ask == now.task.ask == "choice":
            same_prompt = old.task.asked["prompt"] == now.task.asked["prompt"]
            if same_prompt or (edited and _right_option(old) == _right_option(before)):
                options = old.task.asked["options"]
                if (right := _right_option(now)) in (options or [True, False]):
                    asked = old.task.asked | {"correct": options.index(right) + 1 if options else right}
                    corrected = replace(old, task=replace(old.task, asked=asked))
        elif old.task.problem in self.bank.paths and old.outline:
            digest, problem = self.bank.digest(old.outline.name), old.outline.name
            in_step = edited and old.problem_digest == before.problem_digest
            if digest != old.problem_digest and self.bank.load(problem).domains == old.outline.domains:
                same_model = in_step or not old.task.truth or self._same_draws(question, old)
                corrected = replace(old, problem_digest=digest) if same_model else old
        if corrected != old:
            drawer = Drawer(corrected.task, self.bank.load(old.outline.name) if old.outline else None, None)
            corrected = replace(corrected, stamp=_stamp(corrected))
            students = list(self.tables.stamps(old))
            keys = drawer.keys([self.tables.sample(old, student) for student in students])
            for student, key in zip(students, keys, strict=True):
                if not isinstance(key, Unusable):
                    self.tables.save_key(corrected, student, key)
            self.tables.save_revision(corrected)

    def _make_keys(self, question: Question) -> None:
        revision = self.current[question.id]
        stamp = _stamp(revision)
        if stamp != revision.stamp:
            calibration = (
                self.trials(question).calibrate() if kinds.named(question.ask).USES == "fit" else Calibration()
            )
            revision = replace(revision, stamp=stamp, calibration=calibration)
            revision = self.current[question.id] = replace(
                revision, dealt_with=revision.dealt_with or self.settings(question, revision)
            )
            self.tables.save_revision(revision)
        stamps = self.tables.stamps(revision)
        stale = [student for student, old in stamps.items() if old != stamp]
        seeds = {
            student.id: self.folder.secret.seed(student.id)
            for student in self.folder.roster
            if student.id not in stamps
        }
        if not (stale or seeds):
            return
        log.info("%s: rebuilding %d keys, and drawing data for %d students", question.id, len(stale), len(seeds))
        drawer = self.trials(question).drawer
        for first in range(0, len(stale), drawer.batch_size):
            students = stale[first : first + drawer.batch_size]
            keys = drawer.keys([self.tables.sample(revision, student) for student in students])
            for student, key in zip(students, keys, strict=True):
                if isinstance(key, Unusable):
                    raise Unfair(f"On the data issued to {student}, {key.why}, with --reissue {question.id}.")
                self.tables.save_key(revision, student, key)
        assert revision.dealt_with
        for student, sample, key in drawer.draw_fair(seeds, revision.number, revision.dealt_with):
            self.tables.save_sample(revision, student, sample)
            self.tables.save_key(revision, student, key)


def _stamp(revision: Revision) -> str:
    return hashlib.sha256(f"{KEY_FORMAT} {revision.problem_digest} {dump(revision.task)}".encode()).hexdigest()[:16]


def _right_option(revision: Revision) -> str | bool:
    options, correct = revision.task.asked.get("options"), revision.task.asked.get("correct")
    return options[correct - 1] if options and correct else bool(correct)
