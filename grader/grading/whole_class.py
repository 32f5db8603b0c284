"""From the inbox to grades: whose each file is, its run, its score."""

import logging
from collections import Counter, defaultdict
from functools import partial

from grader.folder import ExamFolder
from grader.grading.asked import Asked
from grader.grading.explanations import Ran, find_repairs
from grader.grading.followed_keys import Request, followed_keys
from grader.grading.inbox import Inbox
from grader.grading.papers import Papers
from grader.grading.runs import Runs, Work
from grader.grading.similar import flag_similar_code
from grader.intake.claims import claim_for
from grader.intake.directory import Directory
from grader.intake.owners import Ownership, Sheets, find_owners
from grader.issuing.issuer import Issuer
from grader.keys.pools import common_maximum
from grader.portable.records import Point, question_of
from grader.records.grades import Grades
from grader.records.run import Run
from grader.records.submission import Claim
from grader.scoring.copying import flag_copies
from grader.scoring.follow_through import Followed, estimates_to_follow, unless_copied
from grader.scoring.graded import GradedClass, GradedWork
from grader.scoring.holds import Evidence
from grader.scoring.part import needs_run_as_written
from grader.scoring.scheme import Keyed
from grader.scoring.student import Rules, score_student

log = logging.getLogger(__name__)


class ClassGrader:
    def __init__(self, folder: ExamFolder, issuer: Issuer, inbox: Inbox, runs: Runs) -> None:
        self.folder, self.issuer, self.inbox, self.runs = folder, issuer, inbox, runs
        self.decisions, self.papers = folder.book.decisions.history().standing, Papers(folder, issuer)
        settings = folder.exam.settings
        self.rules = Rules(common_maximum(folder.exam), settings.mode == "exam")
        self._prompts = "\n".join(
            keys.prompt or "" for question in folder.exam.questions for keys in [question, *question.part]
        )

    def grade(self) -> GradedClass:
        """Marks and totals are left to `scoring.totals`."""
        folder = self.folder
        ownership, claims = self.claims()
        papers = {student: self.papers.paper_of(claim) for student, claim in claims.items()}
        keyed = {student: self.papers.keyed(paper) for student, paper in papers.items()}
        works = {
            student: Work(claim.chosen, claim.data_of, self.papers.revisions(papers[student]))
            for student, claim in claims.items()
            if claim.chosen and not claim.chosen.summary.unreadable
        }
        runs = self.runs.obtain(works)
        doubted = {
            id_: work for id_, work in works.items() if self._needs_run_as_written(work, runs[id_][1], keyed[id_])
        }
        runs |= self.runs.obtain(doubted, as_written=True)
        expected = _expected_numbers(keyed)
        followed = self._followed(works, {student: run for student, (_, run) in runs.items()}, keyed, expected)
        ran_works = {
            id_: Ran(works[id_], run_id, self._evidence(works[id_], run, keyed[id_]), keyed[id_], followed[id_])
            for id_, (run_id, run) in runs.items()
        }
        find_repairs(folder, self.issuer.sources, self.runs, ran_works)
        graded_works, asked = {}, Asked(folder)
        for student in folder.roster:
            id_, (run_id, run) = student.id, runs.get(student.id, (None, None))
            evidence = ran_works[id_].evidence if run else None
            grade = score_student(student, claims[id_], evidence, keyed[id_], followed[id_], self.rules)
            revisions = self.papers.revisions(papers[id_])
            grade.options = asked.options(keyed[id_], revisions, papers[id_].student)
            about = asked.about(keyed[id_], revisions)
            versions = evidence.versions() if evidence else ""
            graded_works[id_] = GradedWork(student, grade, claims[id_], run_id, about, keyed[id_], versions)
        students = [graded.grade for graded in graded_works.values()]
        flag_copies(students, expected)
        flag_similar_code(folder, students, claims)
        packages = Counter(package for _, run in runs.values() for package in run.missing_packages)
        grades = Grades(folder.exam.settings.title, students, ownership.unmatched, dict(sorted(packages.items())))
        grades.parts = asked.parts
        ran, removed = len(self.runs.made), self.inbox.removed
        return GradedClass(folder.exam, grades, graded_works, ownership.links, ran, removed, notes=self.issuer.notes)

    def claims(self) -> tuple[Ownership, dict[str, Claim]]:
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
        return ownership, claims

    def _followed(
        self,
        works: dict[str, Work],
        runs: dict[str, Run],
        keyed: dict[str, Keyed],
        expected: dict[str, dict[str, Point]],
    ) -> dict[str, dict[str, Followed]]:
        """By student and part."""
        requests, askers = [], []
        for student, work in works.items():
            try:
                wanted = estimates_to_follow(keyed[student], runs[student].answers)
            except Exception:
                # Scoring judges the same answers, and reports the failure as this student's error.
                log.debug("Could not judge %s for follow-through", work.attempt.file, exc_info=True)
                continue
            for name, (estimate, reason) in wanted.items():
                requests.append(Request(work.revisions[question_of(name)], name, work.data_of, estimate))
                askers.append((student, name, reason))
        followed: dict[str, dict[str, Followed]] = defaultdict(dict)
        keys = followed_keys(self.folder, self.issuer.sources, requests)
        for (student, name, reason), key in zip(askers, keys, strict=True):
            followed[student][name] = Followed(key, reason)
        for student, own in followed.items():
            followed[student] = unless_copied(own, keyed[student], runs[student].answers, expected)
        return followed

    def _evidence(self, work: Work, run: Run, keyed: Keyed) -> Evidence:
        cells = partial(self.folder.book.returned.cells, work.attempt.digest)
        return Evidence(work.attempt.summary, run, cells, [scheme.name for scheme, _ in keyed], self._prompts)

    def _needs_run_as_written(self, work: Work, run: Run, keyed: Keyed) -> bool:
        """Compiled code must never change a grade, so at any sign that it did the notebook is run without it."""
        if not run.compiled:
            return False
        if any(failure.cause in ("crash", "memory") for failure in run.failures):
            return True
        evidence = self._evidence(work, run, keyed)
        try:
            return any(needs_run_as_written(scheme, key, evidence) for scheme, key in keyed)
        except Exception:
            # If scoring fails on the second run too, that is reported as this student's error.
            log.debug("Could not judge the compiled run of %s", work.attempt.file, exc_info=True)
            return True


def _expected_numbers(keyed: dict[str, Keyed]) -> dict[str, dict[str, Point]]:
    """By part and student, where a part asks for nothing but numbers."""
    expected: dict[str, dict[str, Point]] = defaultdict(dict)
    for student, paper in keyed.items():
        for scheme, key in paper:
            if all(field.type == "number" for field in scheme.part.fields):
                expected[scheme.name][student] = key.expected
    return expected
