"""A synthetic student's sheet and solution, made as `generate` would make them but kept nowhere."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from grader.config.exam import ExamConfig
from grader.config.roster import Student
from grader.config.schema import Question
from grader.config.tables import Table
from grader.errors import GraderError, suggest
from grader.folder import ExamFolder
from grader.gradebook.scratch import ScratchBook
from grader.issuing.densities import is_settled, objections
from grader.issuing.formulas import formula_notes
from grader.issuing.issuer import Issuer
from grader.issuing.own_files import named_in, versions
from grader.issuing.posing import pose, recipe_notes, wanting_recipe
from grader.issuing.proof import Failure, Proof
from grader.keys.pools import common_maximum
from grader.keys.secret import Secret, read_secret
from grader.model.bank import Bank
from grader.records.issue import Part, Recipe, Watermark
from grader.sheets.blocks import Document
from grader.sheets.compose import Composer, Issued
from grader.wording import Wording, wording_of

_STUDENT = Student("preview", "Synthetic Student")
_NO_WATERMARK = Watermark("preview", "00000000")
# Keys of exam.toml that change no sample and no key.
_WORDING = {
    "title",
    "prompt",
    "solution",
    "options",
    "rubric",
    "points",
    "credit",
    "method",
    "recipe",
    "describe_model",
}


class _NobodysSecret(Secret):
    """Trial draws, and so tolerances and recipes, are the exam's own. The seed is one that no id leads to."""

    def seed(self, student_id: str) -> str:
        return self.derive("preview")[:32]


class _Objections(dict[str, str]):
    """Jobs run in a thread of their own, which may not use the scratch gradebook."""

    def put(self, name: str, value: str) -> None:
        self[name] = value


@dataclass(frozen=True)
class Job:
    """Work that takes seconds. The next draft has its result."""

    doing: str
    run: Callable[[], object]


@dataclass
class Draft:
    wording: Wording
    sheet: Document
    solution: Document
    notes: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # for which `generate` would refuse the exam
    jobs: list[Job] = field(default_factory=list)


class Drafter:
    """Remembers samples, keys, recipes and proofs from draft to draft, and redoes only a question that changed."""

    def __init__(self, book: ScratchBook, question: str | None) -> None:
        self.book, self.question = book, question
        self._substance: dict[str, str] = {}
        self._settled: dict[str, Question] = {}
        self._notes: dict[str, list[str]] = {}
        self._recipes: dict[tuple[str, ...], Recipe | GraderError | None] = {}
        self._proofs: dict[str, Failure | None] = {}
        self._objections = _Objections()

    def draft(self, exam: ExamConfig) -> Draft:
        questions, wording = chosen(exam, self.question), wording_of(exam)
        folder = ExamFolder(exam.folder, exam, Table(Path(), [], 0), [_STUDENT], wording, _secret(exam), self.book)
        issuer = self._settle(folder, questions)
        jobs = _density_jobs(issuer, self._objections)
        recipes = {question.id: self._known_recipes(issuer, question, jobs) for question in questions}
        posed = [pose(issuer, question, recipes[question.id]) for question in questions]
        composer, issued = Composer(exam, wording, issuer.sources, posed, pictures=True), self._issued(issuer)
        points = None if self.question else common_maximum(exam)
        draft = Draft(wording, *composer.pair(issued, _NO_WATERMARK, points), jobs=jobs)
        draft.notes += [*issuer.notes, *self._pool_notes(exam)]
        earlier: list[Proof] = []
        for question, each in zip(questions, posed, strict=True):
            id_, sample = question.id, issued.samples[question.id]
            draft.notes += recipe_notes(recipes[id_])
            draft.notes += formula_notes(exam, id_, composer.solved(each, sample, issued.keys))
            proof = Proof(composer, issuer.sources, each, sample, issued.keys)
            draft.faults += filter(None, [other.check_names(proof) for other in earlier])
            earlier.append(proof)
            if fault := proof.check_redraw(issuer.drawing(id_), folder.secret, folder.secret.seed(_STUDENT.id)):
                draft.notes.append(f"{fault} Until then, `generate --shared` is refused.")
            # The solution follows the recipe, so it waits for that.
            if len(recipes[id_]) == len(wanting_recipe(issuer, question)):
                self._add_proof(proof, draft)
        draft.notes = list(dict.fromkeys(draft.notes))
        return draft

    def _settle(self, folder: ExamFolder, questions: list[Question]) -> Issuer:
        for question in questions:
            substance = _substance(folder, question)
            if self._substance.get(question.id) != substance:
                self._forget(question.id)
                self._substance[question.id] = substance
        try:
            issuer = _settled(folder, questions, self._objections)
        except GraderError:
            # Some changes of wording, such as options that swap places, are refused in an issued question.
            reworded = [q.id for q in questions if self._settled.get(q.id, q) != q]
            if not reworded:
                raise
            for id_ in reworded:
                self._forget(id_)
            issuer = _settled(folder, questions, self._objections)
        self._settled |= {question.id: question for question in questions}
        # What is noted while a question is worked out holds until it is worked out again.
        for id_ in issuer.new:
            self._notes[id_] = [note for note in issuer.notes if note.startswith((f"{id_}:", f"{id_}."))]
        issuer.notes += [note for question in questions for note in self._notes.get(question.id, [])]
        return issuer

    def _forget(self, id_: str) -> None:
        self.book.forget(id_)
        self._settled.pop(id_, None)

    def _issued(self, issuer: Issuer) -> Issued:
        stored, revisions = self.book.issued, issuer.current
        samples = {id_: stored.sample(revision, _STUDENT.id) for id_, revision in revisions.items()}
        keys = {part.name: stored.key(r, part.name, _STUDENT.id) for r in revisions.values() for part in r.asked}
        return Issued(_STUDENT, samples, keys, {})

    def _known_recipes(self, issuer: Issuer, question: Question, jobs: list[Job]) -> dict[str, Recipe | None]:
        """Adds a job for each of the others."""
        known = {}
        for part in wanting_recipe(issuer, question):
            name = (self._substance[question.id], part.name, part.stamp)
            if name not in self._recipes:
                search = partial(self._search, name, issuer, question.id, part)
                jobs.append(Job(f"looking for the recipe of {part.name}", search))
            elif isinstance(found := self._recipes[name], GraderError):
                raise found
            else:
                known[part.name] = found
        return known

    def _search(self, name: tuple[str, ...], issuer: Issuer, id_: str, part: Part) -> None:
        try:
            self._recipes[name] = issuer.search_recipe(id_, part)
        except GraderError as error:
            self._recipes[name] = error

    def _add_proof(self, proof: Proof, draft: Draft) -> None:
        def run() -> None:
            self._proofs[stamp] = proof.run()

        stamp = proof.stamp
        if stamp not in self._proofs:
            draft.jobs.append(Job(f"running the solution of {proof.posed.question.id}", run))
        elif failure := self._proofs[stamp]:
            draft.faults.append(proof.explain(failure))

    def _pool_notes(self, exam: ExamConfig) -> list[str]:
        pools = [] if self.question else exam.settings.pool
        return [f"Each student gets {pool.pick} of {', '.join(pool.questions)}. All are shown here." for pool in pools]


def chosen(exam: ExamConfig, id_: str | None) -> list[Question]:
    """The whole exam, or one question. A part's name stands for its question."""
    questions = [question for question in exam.questions if id_ in (None, question.id, *question.named_parts())]
    if not questions:
        cure = suggest(id_ or "", [question.id for question in exam.questions])
        raise GraderError(f"{exam.folder / 'exam.toml'} has no question '{id_}'. {cure}")
    return questions


def _settled(folder: ExamFolder, questions: list[Question], facts: _Objections) -> Issuer:
    issuer, ids = Issuer(folder), [question.id for question in questions]
    try:
        issuer.settle(may_issue=True, only=ids, is_draft=True)
    except GraderError:
        # Where a density is at fault, its proof names the cause better than the failure that followed.
        for revision in issuer.current.values():
            if found := objections(revision, issuer.sources, facts):
                raise GraderError(found[0]) from None
        raise
    return issuer


def _density_jobs(issuer: Issuer, facts: _Objections) -> list[Job]:
    """Proving a density takes seconds, so the page is shown first."""
    jobs = []
    for id_, revision in issuer.current.items():
        if not is_settled(revision, issuer.sources, facts):
            jobs.append(Job(f"proving the problem of {id_}", partial(objections, revision, issuer.sources, facts)))
        elif found := objections(revision, issuer.sources, facts):
            raise GraderError(found[0])
    return jobs


def _secret(exam: ExamConfig) -> Secret:
    private = exam.folder / "private"
    return _NobodysSecret(read_secret(private).text if (private / "secret").exists() else "preview")


def _substance(folder: ExamFolder, question: Question) -> str:
    """All that a question's sample and keys are made from."""
    keys = [each.model_dump(exclude=_WORDING | {"part"}) for each in [question, *question.part]]
    text, settings = json.dumps(keys, default=str), folder.exam.settings
    paths = [path for name, path in Bank(folder.path).paths.items() if f'"{name}"' in text]
    paths += [folder.path / name for name in named_in(folder.exam) if f'"{json.dumps(name)[1:-1]}' in text]
    return repr([text, versions(paths), settings.mode, settings.limits.cell_seconds, folder.secret.derive("check")])
