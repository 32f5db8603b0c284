"""`grader export`: the scores in the form of the LMS's grade file, and the feedback packed as that LMS takes it."""

import io
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

from grader.errors import GraderError
from grader.files import AnyPath, replacing, write
from grader.folder import open_folder
from grader.grading.changes import take_changes
from grader.grading.runs import RunOptions
from grader.grading.update import bring_up_to_date
from grader.intake.directory import identity
from grader.lms.grade_file import GradeFile, read_grade_file
from grader.lms.interface import Column, Format
from grader.records.submission import Upload
from grader.scoring.graded import Change, GradedWork


@dataclass
class Exported:
    grade_file: Path
    column: str
    advice: str
    feedback: Path | None = None
    scores: dict[str, float] = field(default_factory=dict)  # by student
    left_out: dict[str, str] = field(default_factory=dict)  # who, and why
    without_feedback: list[str] = field(default_factory=list)
    unreviewed: list[str] = field(default_factory=list)  # flags on exported scores, and files that are nobody's
    changes: list[Change] = field(default_factory=list)  # since the last export, in the exam's own points
    errors: list[str] = field(default_factory=list)  # our own failures


def export(
    directory: AnyPath, into: AnyPath, column: str | None = None, points: str | None = None, sandbox: bool = True
) -> Exported:
    """Grades are brought up to date first. `points` is "raw" or "scaled", for a column with another maximum."""
    if points not in (None, "raw", "scaled"):
        raise GraderError("--points: use raw or scaled.")
    source = read_grade_file(Path(into))
    with open_folder(directory) as folder:
        target = source.column(column, folder.exam.settings.title)
        path = folder.path / "results" / "export" / source.table.path.name
        if path.resolve() == source.table.path.resolve():
            raise GraderError(f"{path} is an earlier export. Give the file that you downloaded from the LMS.")
        rows = source.enrolments()
        # The file may identify uploaders whom only their sheets did so far.
        graded = bring_up_to_date(folder, RunOptions(sandbox=sandbox), enrolled=[row.upload for row in rows])[0]
        ours = graded.grades.students[0].max
        factor = _factor(source, target, ours, points)
        done = Exported(path, source.table.header[target.index], source.lms.ADVICE)
        if target.maximum is None and not points:
            done.advice = (
                f"The file gives no maximum, so check that '{target.title}' is out of {ours:g}.\n{done.advice}"
            )
        scores, reached, listed = {}, [], set()
        for row in rows:
            work = graded.works.get(graded.links.get(identity(row.upload), ""))
            if not work:
                done.left_out[f"{row.upload.name or row.upload.key} (row {row.row})"] = "not on the roster"
                continue
            listed.add(id_ := work.student.id)
            if source.cell(row.row, target).upper() == "EX":
                done.left_out[id_] = f"excused in {source.lms.NAME}"
            elif work.grade.total is None:
                done.left_out[id_] = work.grade.withheld_because or ""
            else:
                scores[row.row] = done.scores[id_] = round(work.grade.total * factor, 2)
                reached.append((row.upload, work))
                done.unreviewed += [f"{id_}: {flag.kind}" for flag in work.grade.flags if not flag.seen]
        if not listed:
            raise GraderError(f"{source.table.path}: none of its students is on the roster. Is it this course's file?")
        done.left_out |= {id_: "not in the LMS's file" for id_ in graded.works if id_ not in listed}
        done.unreviewed += [f"{entry.file}: unmatched" for entry in graded.grades.unmatched]
        write(path, source.filled(target, scores))
        _pack(source, reached, done)
        done.changes, done.errors = take_changes(folder, graded, "export"), graded.errors
    return done


def _factor(source: GradeFile, column: Column, ours: float, points: str | None) -> float:
    theirs = column.points
    if points == "raw" or (not points and column.maximum is None):
        return 1.0
    if theirs is None and column.maximum is not None:
        raise GraderError(
            f"{source.table.path}: the maximum of '{column.title}' cannot be read from '{column.maximum}'. "
            f"Download the file again or, if the column is out of {ours:g} points, add --points raw."
        )
    if theirs is None or (points == "scaled" and not (theirs and ours)):
        raise GraderError(f"{source.table.path}: '{column.title}' has no maximum to scale to. Use --points raw.")
    if not points and abs(theirs - ours) > 0.005:
        raise GraderError(
            f"{source.table.path}: '{column.title}' is out of {theirs:g} points, but the exam is out of {ours:g}. "
            "Add --points scaled or --points raw."
        )
    return theirs / ours if points == "scaled" else 1.0


def _pack(source: GradeFile, reached: list[tuple[Upload, GradedWork]], done: Exported) -> None:
    results, done.feedback = done.grade_file.parents[1], done.grade_file.with_name("feedback.zip")
    with replacing(done.feedback) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        for enrolled, work in reached:
            attempts = [work.claim.chosen, *work.claim.attempts]
            uploaded = next((a.upload for a in attempts if a and a.upload and a.upload.lms == source.lms.NAME), None)
            if place := source.lms.feedback_name(enrolled, uploaded):
                name, kind = place
                archive.writestr(name, _feedback(results / "feedback", work.student.id, kind))
            else:
                done.without_feedback.append(work.student.id)


def _feedback(folder: Path, student: str, kind: Format) -> bytes:
    if kind != "zip":
        return (folder / f"{student}.{kind}").read_bytes()
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for suffix in ("html", "ipynb"):
            archive.write(folder / f"{student}.{suffix}", f"feedback.{suffix}")
    return content.getvalue()
