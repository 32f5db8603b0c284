"""Which paper a submission answers, and the scheme and key of each part on it."""

from functools import cache

from grader import kinds
from grader.folder import ExamFolder
from grader.issuing.issuer import Issuer
from grader.keys.tolerance import settings_for
from grader.portable.records import question_of
from grader.records.grades import Flag
from grader.records.issue import Paper, Revision
from grader.records.submission import Claim
from grader.scoring.scheme import Keyed, Scheme


class Papers:
    def __init__(self, folder: ExamFolder, issuer: Issuer) -> None:
        self.folder, self.issuer, self.issued = folder, issuer, folder.book.issued
        self.editions, self.history = self.issued.editions(), issuer.history
        self._order = {question.id: place for place, question in enumerate(folder.exam.questions)}
        self._scheme, self._students = cache(self._make_scheme), cache(self._students_with)

    def paper_of(self, claim: Claim) -> Paper:
        """As it stood on the student's sheet, with what the exam has since dropped. Notes any doubt on the claim."""
        student, edition = claim.data_of, self.editions.get(claim.edition or "")
        latest = self.issuer.paper(student)
        if not edition:
            self._doubt_edition(claim, latest)
            return self._guess(latest, {id_: revisions[-1].number for id_, revisions in self.history.items()})
        paper = self.issued.paper(claim.edition or "", student) or self._guess(latest, edition.revisions)
        # Once the exam is set again, an old exam sheet is no better than the practice sheet that had its data.
        keys_are_out = any(revision.key_given for revision in self.revisions(paper).values())
        claim.is_practice = edition.is_practice or (keys_are_out and paper.parts != latest.parts)
        on_sheet = set(map(question_of, paper.parts))
        added = [
            name
            for name, number in latest.parts.items()
            if name not in paper.parts
            and (question_of(name) in on_sheet or question_of(name) not in edition.revisions)
            and not self._scheme(name, number).void
        ]
        if added:
            detail = f"The sheet was issued before {', '.join(added)} was added. It is judged by what it asks."
            claim.flags.append(Flag("old_sheet", detail))
        return paper

    def revisions(self, paper: Paper) -> dict[str, Revision]:
        return {question_of(name): self.history[question_of(name)][number] for name, number in paper.parts.items()}

    def keyed(self, paper: Paper) -> Keyed:
        """The parts that count today, in the exam's order of questions."""
        names = [name for name in paper.parts if question_of(name) in self._order]
        names.sort(key=lambda name: self._order[question_of(name)])
        schemes, revisions = [self._scheme(name, paper.parts[name]) for name in names], self.revisions(paper)
        return [
            (scheme, self.issued.key(revisions[question_of(scheme.name)], scheme.name, paper.student))
            for scheme in schemes
            if not scheme.part.withdrawn
        ]

    def _guess(self, latest: Paper, numbers: dict[str, int]) -> Paper:
        """Where no paper was stored: today's questions and the dropped ones, in these revisions where possible."""
        chosen = {question_of(name): number for name, number in latest.parts.items()}
        for id_, number in numbers.items():
            if (id_ in chosen or id_ not in self._order) and latest.student in self._students(id_, number):
                chosen[id_] = number
        parts = {part.name: number for id_, number in chosen.items() for part in self.history[id_][number].asked}
        return Paper(latest.student, parts)

    def _doubt_edition(self, claim: Claim, latest: Paper) -> None:
        if not claim.chosen or claim.chosen.summary.unreadable:
            return
        numbers = {question_of(name): number for name, number in latest.parts.items()}
        if reissued := [id_ for id_, n in numbers.items() if n and claim.data_of in self._students(id_, n - 1)]:
            detail = f"It does not show which issue of {', '.join(reissued)} it answers. Graded on the latest."
            claim.flags.append(Flag("unknown_edition", detail))

    def _students_with(self, id_: str, number: int) -> set[str]:
        return set(self.issued.students(self.history[id_][number]))

    def _make_scheme(self, name: str, number: int) -> Scheme:
        revision = self.history[question_of(name)][number]
        part = revision.part(name)
        assert part
        settings = settings_for(kinds.of(part, revision.dataset))
        in_cells = part.ask == "written" and self.folder.exam.is_format_2(name)
        return Scheme(part, settings, self.folder.wording.messages["notebook"]["cure"], in_cells)
