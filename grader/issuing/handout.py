"""Writes handout/: the ways to get each student their own sheet and, once the exam is served, their link."""

import zipfile
from datetime import UTC, datetime
from pathlib import Path

from grader.files import replacing, spreadsheet, write
from grader.folder import ExamFolder
from grader.gradebook.online import OnlineStore
from grader.intake.directory import Directory, identity
from grader.issuing.enrolled import enrolled_in
from grader.lms import moodle


def write_handout(folder: ExamFolder, formats: list[str]) -> list[Path]:
    sheets = {
        s.id: [folder.path.resolve() / "sheets" / f"{s.id}.{suffix}" for suffix in formats] for s in folder.roster
    }
    table, archive_path = folder.path / "handout" / "mail-merge.csv", folder.path / "handout" / "moodle.zip"
    rows = [[student.id, student.name, student.email, *map(str, sheets[student.id])] for student in folder.roster]
    header, addresses = ["id", "name", "email", *formats], OnlineStore(folder.path / "private").links()
    if addresses:
        header, rows = [*header, "link"], [[*row, addresses.get(row[0], "")] for row in rows]
    write(table, spreadsheet([header, *rows]))
    participants = {identity(upload): upload for upload in enrolled_in(folder) if upload.lms == moodle.NAME}
    links = Directory(folder.roster).link(participants.values())
    if not links:
        return [table]
    # Moodle shows these files at once, so before the exam opens it gets the links alone.
    opens = folder.exam.settings.online.opens
    with_sheets = not (addresses and opens and datetime.now(UTC) < opens)
    with (
        replacing(archive_path) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for who, student in links.items():
            place = moodle.folder(participants[who])
            for sheet in sheets[student]:
                if with_sheets and sheet.exists():
                    archive.write(sheet, f"{place}/{sheet.name}")
            if student in addresses:
                title = folder.exam.settings.title
                page = folder.wording.render("online/link.html.j2", title=title, link=addresses[student])
                archive.writestr(f"{place}/link.html", page)
    return [table, archive_path]
