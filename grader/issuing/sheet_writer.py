"""Writes sheets/ and solutions/ for the whole roster."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tqdm import tqdm

from grader.config.roster import Student
from grader.config.schema import Question
from grader.errors import GraderError
from grader.files import write
from grader.folder import ExamFolder
from grader.gradebook.issued import Edition
from grader.issuing.handout import write_handout
from grader.issuing.issuer import Issuer
from grader.issuing.posing import pose, recipe_notes, wanting_recipe
from grader.issuing.practice_keys import follow_data
from grader.issuing.proving import prove
from grader.keys.class_table import ClassTable
from grader.keys.drawing import Unfair
from grader.keys.pools import common_maximum
from grader.portable.keys import Key
from grader.portable.records import question_of
from grader.records.issue import Sample, Watermark
from grader.sheets.blocks import Document
from grader.sheets.compose import Composer, Issued
from grader.sheets.formats import Formats
from grader.sheets.ipynb import to_notebook
from grader.sheets.posed import Posed


@dataclass
class Generated:
    folder: Path
    sheets: list[Path] = field(default_factory=list)
    solutions: list[Path] = field(default_factory=list)
    extras: list[Path] = field(default_factory=list)  # for printing, mail merge and Moodle
    changed: list[Path] = field(default_factory=list)  # sheets that replaced a different one
    notes: list[str] = field(default_factory=list)  # what the instructor should know


class SheetWriter:
    def __init__(self, folder: ExamFolder, issuer: Issuer, formats: list[str]) -> None:
        self.folder, self.issuer, self.formats = folder, issuer, formats
        self.done = Generated(folder.path, notes=list(issuer.notes))
        self.is_practice = folder.exam.settings.mode == "practice"
        posed = [self._posed(question) for question in folder.exam.questions]
        self.composer = Composer(folder.exam, folder.wording, issuer.sources, posed, pictures=formats != ["ipynb"])
        self.renderer = Formats(folder.wording)
        edition = Edition({id_: revision.number for id_, revision in issuer.current.items()}, self.is_practice)
        layout = [sorted(part.name for question in posed for part in question.parts)]
        layout += [[*sorted(pool.questions), str(pool.pick)] for pool in folder.exam.settings.pool]
        self.edition = folder.book.issued.save_edition(edition, layout)
        for student in folder.roster:
            folder.book.issued.save_paper(self.edition, issuer.paper(student.id))

    def run(self, shared: bool, with_shared: bool, progress: bool) -> Generated:
        folder = self.folder
        self.done.notes += prove(self.issuer, self.composer, with_shared)
        if with_shared:
            self._shared_sheet()
        to_print = []
        for student in tqdm(folder.roster, "Writing", unit="student", leave=False, disable=None if progress else True):
            watermark = Watermark(folder.secret.token(student.id), self.edition)
            sheet, solution = self.composer.pair(self._issued(student), watermark)
            for suffix in self.formats:
                path = folder.path / "sheets" / f"{student.id}.{suffix}"
                if not shared or suffix != "ipynb" or path.exists():
                    self._write(path, self.renderer.render(sheet, suffix), self.done.sheets)
                path = folder.path / "solutions" / f"SOLUTION-{student.id}.{suffix}"
                self._write(path, self.renderer.render(solution, suffix), self.done.solutions)
            if "pdf" in self.formats:
                to_print.append(Document(sheet.title, sheet.owner, [b for b in sheet.blocks if b.kind != "setup"]))
        if to_print:
            self._write(
                folder.path / "sheets" / "all-sheets.pdf", self.renderer.printer.pdf(to_print), self.done.extras
            )
        if not shared:
            self.done.extras += write_handout(folder, self.formats)
        return self.done

    def _write(self, path: Path, content: str | bytes, listing: list[Path]) -> None:
        # Data count as issued from the first sheet on, and not when a template fails before it.
        self.folder.book.commit()
        if write(path, content) and listing is self.done.sheets:
            self.done.changed.append(path)
        listing.append(path)

    def _posed(self, question: Question) -> Posed:
        recipes = {part.name: self.issuer.recipe(question.id, part) for part in wanting_recipe(self.issuer, question)}
        self.done.notes += recipe_notes(recipes)
        return pose(self.issuer, question, recipes)

    def _samples(self, student: Student) -> dict[str, Sample]:
        ids = dict.fromkeys(map(question_of, self.issuer.paper(student.id).parts))
        return {id_: self.folder.book.issued.sample(self.issuer.current[id_], student.id) for id_ in ids}

    def _issued(self, student: Student) -> Issued:
        samples = self._samples(student)
        keys: dict[str, Key] = {}
        follows: dict[str, Any] = {}
        for id_, sample in samples.items():
            revision = self.issuer.current[id_]
            keys |= {part.name: self.folder.book.issued.key(revision, part.name, student.id) for part in revision.asked}
            if self.is_practice:
                follows |= follow_data(revision, self.issuer.sources, sample, keys)
        return Issued(student, samples, keys, follows)

    def _shared_sheet(self) -> None:
        folder, composer, facts = self.folder, self.composer, self.folder.book.facts
        drawings = {id_: self.issuer.drawing(id_) for id_ in self.issuer.current}
        examples = {id_: drawing.sample(folder.secret.derive("example"), 0) for id_, drawing in drawings.items()}
        personal = {id_ for pool in folder.exam.settings.pool for id_ in pool.questions}
        for student in folder.roster:
            samples = self._samples(student).items()
            personal |= {id_ for id_, s in samples if composer.texts(id_, s) != composer.texts(id_, examples[id_])}

        def texts(samples: dict[str, Sample]) -> dict[str, str]:
            worded = [composer.texts(id_, sample) for id_, sample in samples.items()]
            return {name: text for question in worded for name, text in question.items()}

        table = ClassTable(folder.secret, drawings, texts(examples))
        keys = table.entry_keys((s.id for s in folder.roster), json.loads(facts.get("entry keys") or "{}"))
        facts.put("entry keys", json.dumps(keys))
        try:
            for student in folder.roster:
                own = self._samples(student)
                table.add(student.id, student.name, keys[student.id], own, texts(own))
        except Unfair as unfair:
            raise GraderError(str(unfair)) from None
        watermark = Watermark(folder.secret.shared_token, self.edition)
        document = composer.shared(watermark, table.content(), examples, personal, common_maximum(folder.exam))
        self._write(folder.path / "sheets" / "exam.ipynb", to_notebook(document), self.done.sheets)
