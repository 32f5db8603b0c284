"""From the inbox to grades: whose each file is, its run, its score."""

import logging
from collections import Counter, defaultdict
from functools import partial

from grader.folder import ExamFolder
from grader.grading.inbox import Inbox
from grader.grading.runs import Runs, Work
from grader.intake.claims import claim_for
from grader.intake.directory import Directory, identity
from grader.intake.owners import Ownership, Sheets, find_owners
from grader.issuing.issuer import Issuer
from grader.portable import kinds
from grader.portable.records import Point
from grader.records.decisions import Standing
from grader.records.grades import Flag, Grades
from grader.records.issue import Revision
from grader.records.run import Run
from grader.records.submission import Claim
from grader.scoring.copying import flag_copies
from grader.scoring.graded import GradedClass, GradedWork
from grader.scoring.holds import Evidence
from grader.scoring.question import Scheme, needs_run_as_written
from grader.scoring.student import Keyed, note_seen, score_student

log = logging.getLogger(__name__)


class ClassGrader:
    def __init__(self, folder: ExamFolder, issuer: Issuer, inbox: Inbox, runs: Runs) -> None:
        self.folder, self.issuer, self.inbox, self.runs = folder, issuer, inbox, runs
        tables = folder.book.issued
        self.decisions, self.editions = Standing(folder.book.decisions.standing()), tables.editions()
        revisions = [revision for history in issuer.history.values() for revision in history]
        self.issued_to = {(revision.task.id, revision.number): set(tables.stamps(revision)) for revision in revisions}
        cures = folder.wording.messages["notebook"]["cure"]
        self.schemes = {
            (question.id, revision.number): Scheme(
                question,
                revision.task,
                kinds.named(revision.task.ask).fields(revision.task),
                issuer.settings(question, revision),
                cures,
            )
            for question in folder.exam.questions
            for revision in issuer.history[question.id]
        }

    def grade(self) -> GradedClass:
        folder = self.folder
        ownership, claims = self._claims()
        revisions = {student: self._revisions(claim) for student, claim in claims.items()}
        works = {
            student: Work(claim.chosen, claim.data_of, revisions[student])
            for student, claim in claims.items()
            if claim.chosen and not claim.chosen.summary.unreadable
        }
        runs = self.runs.obtain(works)
        doubted = {
            student: work for student, work in works.items() if self._needs_run_as_written(work, runs[student][1])
        }
        runs |= self.runs.obtain(doubted, as_written=True)
        graded_works, expected = {}, defaultdict[str, dict[str, Point]](dict)
        for student in folder.roster:
            claim, (run_id, run) = claims[student.id], runs.get(student.id, (None, None))
            keyed = self._keyed(claim.data_of, revisions[student.id])
            evidence = self._evidence(works[student.id], run) if run else None
            grade = score_student(student, claim, evidence, keyed, folder.exam.settings.late, self.decisions)
            se = {scheme.question.id: key.se for scheme, key in keyed}
            versions = evidence.versions() if evidence else ""
            graded_works[student.id] = GradedWork(student, grade, claim, run_id, se, keyed, versions)
            for scheme, key in keyed:
                if all(field.type == "number" for field in scheme.fields):
                    expected[scheme.question.id][student.id] = key.expected
        students = [graded.grade for graded in graded_works.values()]
        flag_copies(students, expected)
        for grade in students:
            note_seen(grade, self.decisions)
        packages = Counter(package for _, run in runs.values() for package in run.missing_packages)
        grades = Grades(folder.exam.settings.title, students, ownership.unmatched, dict(sorted(packages.items())))
        return GradedClass(folder.exam, grades, graded_works, ownership.links, len(self.runs.made), self.inbox.removed)

    def _claims(self) -> tuple[Ownership, dict[str, Claim]]:
        roster, secret, inbox = self.folder.roster, self.folder.secret, self.inbox
        sheets = Sheets(
            Directory(roster), {secret.token(student.id): student.id for student in roster}, secret.shared_token
        )
        ownership = find_owners(inbox.attempts, inbox.enrolled, sheets, self.decisions)
        for student, attempts in ownership.files.items():
            # A file whose path has gone still counts, until the student has one that is there.
            present = [attempt for attempt in attempts if (attempt.file, attempt.digest) not in inbox.remembered]
            ownership.files[student] = present or attempts
        claims = {student.id: claim_for(student.id, ownership, sheets, self.decisions) for student in roster}
        times = {identity(upload): upload.time for upload in inbox.enrolled if upload.time}
        for claim in claims.values():
            # Moodle gives the time in its grade file only.
            if claim.chosen and claim.chosen.upload and not claim.time:
                claim.time = times.get(identity(claim.chosen.upload))
        return ownership, claims

    def _revisions(self, claim: Claim) -> dict[str, Revision]:
        """Each question as it stood on the student's sheet, those that the exam has since dropped included."""
        history, current = self.issuer.history, self.issuer.current
        edition = self.editions.get(claim.edition or "")
        if edition is None:
            reissued = [
                id_
                for id_, revision in current.items()
                if claim.data_of in self.issued_to.get((id_, revision.number - 1), ())
            ]
            if reissued and claim.chosen and not claim.chosen.summary.unreadable:
                detail = f"It does not show which issue of {', '.join(reissued)} it answers. Graded on the latest."
                claim.flags.append(Flag("unknown_edition", detail))
            edition = {id_: revisions[-1].number for id_, revisions in history.items()}
        if added := [
            question.id for question in self.folder.exam.questions if question.id not in edition and not question.void
        ]:
            claim.flags.append(Flag("old_sheet", f"The sheet was issued before {', '.join(added)} was added."))
        return current | {
            id_: history[id_][number] for id_, number in edition.items() if claim.data_of in self.issued_to[id_, number]
        }

    def _keyed(self, student: str, revisions: dict[str, Revision]) -> Keyed:
        asked = [revisions[question.id] for question in self.folder.exam.questions]
        return [(self.schemes[r.task.id, r.number], self.folder.book.issued.key(r, student)) for r in asked]

    def _evidence(self, work: Work, run: Run) -> Evidence:
        questions = self.folder.exam.questions
        cells = partial(self.folder.book.returned.cells, work.attempt.digest)
        prompts = "\n".join(question.prompt or "" for question in questions)
        return Evidence(work.attempt.summary, run, cells, [question.id for question in questions], prompts)

    def _needs_run_as_written(self, work: Work, run: Run) -> bool:
        """Compiled code must never change a grade, so at any sign that it did the notebook is run without it."""
        if not run.compiled:
            return False
        if any(failure.cause in ("crash", "memory") for failure in run.failures):
            return True
        evidence, keyed = self._evidence(work, run), self._keyed(work.data_of, work.revisions)
        try:
            return any(needs_run_as_written(scheme, key, evidence) for scheme, key in keyed)
        except Exception:
            # If scoring fails on the second run too, that is reported as this student's error.
            log.debug("Could not judge the compiled run of %s", work.attempt.file, exc_info=True)
            return True
