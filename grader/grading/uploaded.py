"""Brings what students sent to the course server into grading. No server needs to be running."""

from grader.folder import ExamFolder
from grader.gradebook.online import OnlineStore
from grader.gradebook.uploads import StoredUpload, UploadStore
from grader.intake.parser import parse
from grader.records.grades import Flag
from grader.records.submission import Attempt, Upload
from grader.scoring.graded import GradedClass

UPLOADS = "private/uploads"  # their origin in the gradebook


def uploaded_attempts(folder: ExamFolder) -> list[Attempt]:
    """One that the gradebook has taken in goes on counting, even if its file is lost."""
    returned, store = folder.book.returned, UploadStore(folder.path / "private")
    attempts = returned.attempts(UPLOADS)
    known = {(attempt.file, attempt.digest) for attempt in attempts}
    attempts += [as_attempt(folder, upload) for upload in store.all() if (upload.label, upload.sha256) not in known]
    returned.replace_attempts(UPLOADS, attempts)
    return attempts


def as_attempt(folder: ExamFolder, upload: StoredUpload) -> Attempt:
    files = folder.book.returned.files
    if not files.has_original(upload.sha256):
        content = UploadStore(folder.path / "private").read(upload)
        files.save(upload.sha256, content, parse(content))
    sender = Upload("", upload.student, aliases=[upload.student], time=upload.time)
    return Attempt(upload.label, upload.sha256, files.summary(upload.sha256), sender)


def flag_regrades(folder: ExamFolder, graded: GradedClass) -> None:
    """The flag names no part, since a mark that the part already has would count as having seen it."""
    for regrade in OnlineStore(folder.path / "private").regrades():
        if work := graded.works.get(regrade.student):
            work.grade.flags.append(Flag("regrade_request", regrade.detail))
