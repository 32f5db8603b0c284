"""Decides whether a question is still the one that was issued, or becomes a new revision."""

from dataclasses import replace

from grader import kinds
from grader.config.schema import Question
from grader.errors import GraderError, quoted, suggest
from grader.folder import ExamFolder
from grader.issuing.densities import objections
from grader.keys.arrays import sized_for_question
from grader.keys.drawing import Drawing
from grader.keys.questions import dataset_changes, placing, read_real_data, resolve
from grader.kinds.sources import Sources
from grader.model.problem import Outline
from grader.portable.records import Data
from grader.records.issue import Part, Revision


class Reviser:
    def __init__(self, folder: ExamFolder, sources: Sources, may_issue: bool, proves: bool) -> None:
        self.folder, self.exam, self.sources, self.may_issue = folder, folder.exam, sources, may_issue
        self.proves = proves
        self.tables: dict[str, Data | None] = {}  # each question's real data
        self.notes: list[str] = []

    def revision(self, question: Question, issued: Revision | None, reissue: bool) -> Revision:
        """Its parts have today's marking, and the fields and stamps that they were stored with."""
        if not issued and not self.may_issue:
            cure = f"Run `grader generate {quoted(self.folder.path)}`, or take it out."
            raise self.exam.error_in(question.id, "", f"No sheet has this question. {cure}")
        is_practice = self.may_issue and self.exam.settings.mode == "practice"
        if issued and issued.key_given and self.may_issue and not is_practice and not reissue:
            reissue = self._needs_new_data(issued)
        outline, digest = self._outline(question, None if reissue else issued)
        table, gaps = read_real_data(self.exam, question, outline)
        self.tables[question.id] = table
        if gaps and self.may_issue:
            self.notes.append(f"{question.id}: left out {gaps} of the rows of {question.data}, for a gap in a column.")
        if outline and outline.shapes and outline.name in self.sources.bank.paths:
            outline = self._sized(question, outline, table)
        dataset, parts = resolve(self.exam, question, outline, table)
        if not issued or reissue:
            revision = Revision(issued.number + 1 if issued else 0, dataset, parts, outline, digest, is_practice)
            if found := self._objections(revision):
                raise GraderError(found[0])
            return revision
        self._refuse(question, question.id, dataset_changes(issued.dataset, dataset))
        parts = [self._as_issued(question, issued, part) for part in parts]
        names = {part.name for part in parts}
        parts += [replace(part, withdrawn=True) for part in issued.parts if part.name not in names]
        revision = Revision(issued.number, dataset, parts, outline, digest, issued.key_given or is_practice)
        is_edited = digest != issued.problem_digest and self.sources.is_own(question.problem or "")
        if is_edited and not self.repeats_draws(revision):
            self._refuse(question, question.id, ["the sampler"])
        for objection in self._objections(revision):
            self.notes.append(f"{question.id}: its keys may be wrong, and sheets are already out. {objection}")
        return revision

    def repeats_draws(self, revision: Revision) -> bool:
        """Does today's sampler still give the data that were issued?"""
        issued, dataset = self.folder.book.issued, revision.dataset
        students = issued.students(revision)
        if not dataset.truth or not students:
            return True
        with self.sources.bank.blaming(dataset.problem):
            drawing = Drawing(dataset, [], self.sources, None)
            return drawing.repeats(self.folder.secret.seed(students[0]), issued.sample(revision, students[0]))

    def _sized(self, question: Question, outline: Outline, table: Data | None) -> Outline:
        with placing(self.exam, question.id), self.sources.bank.blaming(outline.name):
            sized = sized_for_question(self.sources.problem(outline.name), question, table).outline()
        return outline if sized.shapes == outline.shapes else sized

    def _objections(self, revision: Revision) -> list[str]:
        return objections(revision, self.sources, self.folder.book.facts) if self.proves else []

    def _needs_new_data(self, issued: Revision) -> bool:
        """After practice sheets, which hold their keys."""
        keyed = [kinds.named(part.ask) for part in issued.parts if part.ask != "written"]
        id_ = issued.dataset.id
        if keyed and not (issued.dataset.varies and all(kind.key_varies for kind in keyed)):
            raise self.exam.error_in(
                id_,
                "",
                "Practice sheets gave this question's key away, and new data would not change it. Change the "
                f"question, and confirm that with --reissue {id_}.",
            )
        if keyed:
            self.notes.append(f"{id_}: drew new data, since the practice sheets hold the keys to the old.")
        return bool(keyed)

    def _as_issued(self, question: Question, issued: Revision, part: Part) -> Part:
        old = issued.part(part.name)
        if not old:
            self._refuse(question, part.name, ["its parts"])
        assert old
        if old.ask != part.ask:
            self._refuse(question, part.name, ["ask"])
        changed = kinds.of(part, issued.dataset).changes(kinds.of(old, issued.dataset))
        if old.start != part.start and kinds.named(part.ask).needs_problem:
            changed.append("start")
        self._refuse(question, part.name, changed)
        return replace(old, spec=part.spec, prompt=part.prompt, story=part.story, marking=part.marking, withdrawn=False)

    def _refuse(self, question: Question, name: str, changed: list[str]) -> None:
        if changed:
            command = f"grader generate {quoted(self.folder.path)} --reissue {question.id}"
            raise self.exam.error_in(
                name,
                changed[0] if changed[0].isidentifier() else "",
                f"Sheets were already issued, and {' and '.join(changed)} changed since. Undo the change, or issue new "
                f"sheets with `{command}`. Old sheets stay valid.",
            )

    def _outline(self, question: Question, issued: Revision | None) -> tuple[Outline | None, str]:
        name, bank = question.problem, self.sources.bank
        if name is None:
            return None, ""
        stored = issued if issued and issued.dataset.problem == name else None
        if name not in bank.paths:
            if stored:
                return stored.outline, stored.problem_digest
            raise self.exam.error_in(question.id, "problem", f"There is no such problem. {suggest(name, bank.paths)}")
        digest = bank.digest(name)
        # An upgrade may change a built-in problem's defaults, but not those of a question that was handed out.
        if stored and (digest == stored.problem_digest or not self.sources.is_own(name)):
            return stored.outline, digest
        return self.sources.problem(name).outline(), digest
