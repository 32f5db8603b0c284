"""`grader generate`: sheets and solutions for the roster."""

import zipfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from grader.api.folder import AnyPath, Folder, open_folder
from grader.api.inbox import enrolled_in
from grader.api.issuer import Issuer
from grader.errors import GraderError, suggest
from grader.files import replacing, spreadsheet, write
from grader.intake.directory import Directory, identity
from grader.keys.class_table import ClassTable
from grader.keys.dealer import Unfair
from grader.lms import moodle
from grader.model.issue import Mark
from grader.sheets.blocks import Document
from grader.sheets.compose import Composer, Posed
from grader.sheets.formats import FORMATS, Formats
from grader.sheets.ipynb import to_notebook


@dataclass
class Generated:
    folder: Path
    sheets: list[Path] = field(default_factory=list)
    solutions: list[Path] = field(default_factory=list)
    extras: list[Path] = field(default_factory=list)  # for printing, mail merge and Moodle
    changed: list[Path] = field(default_factory=list)  # sheets that replaced a different one


def generate(
    directory: AnyPath,
    format: str | Sequence[str] = "ipynb",
    shared: bool = False,
    reissue: Collection[str] = (),
    progress: bool = False,
) -> Generated:
    """Write sheets/ and solutions/. `reissue` names the questions whose data may be drawn anew."""
    formats = list(
        dict.fromkeys(name.strip().lower() for name in (format.split(",") if isinstance(format, str) else format))
    )
    for name in set(formats) - set(FORMATS):
        raise GraderError(f"--format: there is no format '{name}'. {suggest(name, FORMATS)}")
    with open_folder(directory, first_use=True) as folder:
        if shared and folder.exam.settings.mode == "practice":
            raise folder.exam.error(
                ("mode",), "A practice sheet holds its own key, so it cannot be shared. Drop --shared."
            )
        issuer = Issuer(folder)
        issuer.settle(may_issue=True, reissue=[reissue] if isinstance(reissue, str) else reissue)
        # Sheets that are already there in another format must not keep an outdated wording.
        formats += [name for name in FORMATS if name not in formats and any(folder.path.glob(f"solutions/*.{name}"))]
        return _Press(folder, issuer, formats).run(shared, progress)


class _Press:
    def __init__(self, folder: Folder, issuer: Issuer, formats: list[str]) -> None:
        self.folder, self.issuer, self.formats = folder, issuer, formats
        self.dealers = {question.id: issuer.pilot(question).dealer for question in folder.exam.questions}
        posed = [
            Posed(
                issuer.current[question.id].task,
                self.dealers[question.id].problem,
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

    def run(self, shared: bool, progress: bool) -> Generated:
        folder, tables, current = self.folder, self.folder.book.issued, self.issuer.current
        if shared or (folder.path / "sheets" / "exam.ipynb").exists():
            self._shared_sheet()
        to_print = []
        for student in tqdm(folder.roster, "Writing", unit="student", leave=False, disable=None if progress else True):
            data = {id_: tables.hand(revision, student.id).data for id_, revision in current.items()}
            keys = {id_: tables.key(revision, student.id) for id_, revision in current.items()}
            sheet, solution = self.composer.pair(
                student, Mark(folder.secret.token(student.id), self.edition), data, keys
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
            self._mail_merge()
            self._moodle_zip()
        return self.done

    def _write(self, path: Path, content: str | bytes, listing: list[Path]) -> None:
        # Data count as issued from the first sheet on, and not when a template fails before it.
        self.folder.book.commit()
        if write(path, content) and listing is self.done.sheets:
            self.done.changed.append(path)
        listing.append(path)

    def _shared_sheet(self) -> None:
        folder = self.folder
        table = ClassTable(folder.secret, self.dealers)
        try:
            for student in folder.roster:
                table.add(
                    student.id, {id_: folder.book.issued.hand(r, student.id) for id_, r in self.issuer.current.items()}
                )
        except Unfair as unfair:
            raise GraderError(str(unfair)) from None
        fixed = {id_: dealer.fixed for id_, dealer in self.dealers.items() if dealer.fixed}
        document = self.composer.shared(Mark(folder.secret.shared_token, self.edition), table.content(), fixed)
        self._write(folder.path / "sheets" / "exam.ipynb", to_notebook(document), self.done.sheets)

    def _mail_merge(self) -> None:
        sheets = self.folder.path.resolve() / "sheets"
        rows = [
            [
                student.id,
                student.name,
                student.email,
                *(str(sheets / f"{student.id}.{suffix}") for suffix in self.formats),
            ]
            for student in self.folder.roster
        ]
        table = spreadsheet([["id", "name", "email", *self.formats], *rows])
        self._write(self.folder.path / "handout" / "mail-merge.csv", table, self.done.extras)

    def _moodle_zip(self) -> None:
        participants = [upload for upload in enrolled_in(self.folder) if upload.lms == moodle.NAME]
        links = Directory(self.folder.roster).link(participants)
        if not links:
            return
        path = self.folder.path / "handout" / "moodle.zip"
        with (
            replacing(path) as partial,
            zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            for participant in {identity(upload): upload for upload in participants}.values():
                for suffix in self.formats if identity(participant) in links else ():
                    name = f"{links[identity(participant)]}.{suffix}"
                    archive.write(self.folder.path / "sheets" / name, f"{moodle.folder(participant)}/{name}")
        self.done.extras.append(path)
