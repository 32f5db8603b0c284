"""Writes handout/: the ways to get each student their own sheet."""

import zipfile
from pathlib import Path

from grader.files import replacing, spreadsheet, write
from grader.folder import ExamFolder
from grader.intake.directory import Directory, identity
from grader.issuing.enrolled import enrolled_in
from grader.lms import moodle


def write_handout(folder: ExamFolder, formats: list[str]) -> list[Path]:
    sheets = {
        s.id: [folder.path.resolve() / "sheets" / f"{s.id}.{suffix}" for suffix in formats] for s in folder.roster
    }
    table, archive_path = folder.path / "handout" / "mail-merge.csv", folder.path / "handout" / "moodle.zip"
    rows = [[student.id, student.name, student.email, *map(str, sheets[student.id])] for student in folder.roster]
    write(table, spreadsheet([["id", "name", "email", *formats], *rows]))
    participants = {identity(upload): upload for upload in enrolled_in(folder) if upload.lms == moodle.NAME}
    links = Directory(folder.roster).link(participants.values())
    if not links:
        return [table]
    with (
        replacing(archive_path) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for who, student in links.items():
            for sheet in sheets[student]:
                archive.write(sheet, f"{moodle.folder(participants[who])}/{sheet.name}")
    return [table, archive_path]
