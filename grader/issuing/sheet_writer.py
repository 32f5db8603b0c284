"""Writes sheets/ and solutions/ for the whole roster."""

from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from grader.errors import GraderError
from grader.files import write
from grader.folder import ExamFolder
from grader.issuing.handout import write_handout
from grader.issuing.issuer import Issuer
from grader.keys.class_table import ClassTable
from grader.keys.drawing import Unfair
from grader.records.issue import Watermark
from grader.sheets.blocks import Document
from grader.sheets.compose import Composer, Posed
from grader.sheets.formats import Formats
from grader.sheets.ipynb import to_notebook


@dataclass
class Generated:
    folder: Path
    sheets: list[Path] = field(default_factory=list)
    solutions: list[Path] = field(default_factory=list)
    extras: list[Path] = field(default_factory=list)  # for printing, mail merge and Moodle
    changed: list[Path] = field(default_factory=list)  # sheets that replaced a different one


class SheetWriter:
    def __init__(self, folder: ExamFolder, issuer: Issuer, formats: list[str]) -> None:
        self.folder, self.issuer, self.formats = folder, issuer, formats
        self.drawers = {question.id: issuer.trials(question).drawer for question in folder.exam.questions}
        posed = [
            Posed(
                issuer.current[question.id].task,
                self.drawers[question.id].problem,
                0 if question.void else question.points,
                question.method,
                issuer.settings(question, issuer.current[question.id]),
                issuer.recipe(question),
            )
            for question in folder.exam.questions
        ]
        self.composer = Composer(folder.exam, folder.wording, posed, pictures=formats != ["ipynb"])
        self.renderer = Formats(folder.wording)
        self.edition = folder.book.issued.save_edition(
            {id_: revision.number for id_, revision in issuer.current.items()}
        )
        self.done = Generated(folder.path)

    def run(self, shared: bool, with_shared: bool, progress: bool) -> Generated:
        folder, tables, current = self.folder, self.folder.book.issued, self.issuer.current
        if with_shared:
            self._shared_sheet()
        to_print = []
        for student in tqdm(folder.roster, "Writing", unit="student", leave=False, disable=None if progress else True):
            data = {id_: tables.sample(revision, student.id).data for id_, revision in current.items()}
            keys = {id_: tables.key(revision, student.id) for id_, revision in current.items()}
            sheet, solution = self.composer.pair(
                student, Watermark(folder.secret.token(student.id), self.edition), data, keys
            )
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

    def _shared_sheet(self) -> None:
        folder = self.folder
        table = ClassTable(folder.secret, self.drawers)
        try:
            for student in folder.roster:
                table.add(
                    student.id,
                    {id_: folder.book.issued.sample(r, student.id) for id_, r in self.issuer.current.items()},
                )
        except Unfair as unfair:
            raise GraderError(str(unfair)) from None
        fixed = {id_: drawer.fixed for id_, drawer in self.drawers.items() if drawer.fixed}
        document = self.composer.shared(Watermark(folder.secret.shared_token, self.edition), table.content(), fixed)
        self._write(folder.path / "sheets" / "exam.ipynb", to_notebook(document), self.done.sheets)
