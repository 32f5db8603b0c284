"""All that a student's feedback shows of each part, before it has a format."""

from dataclasses import dataclass
from typing import Literal

from grader.portable.follow import FOLLOW_THROUGH
from grader.portable.keys import Key, Verdict
from grader.portable.records import question_of
from grader.portable.shapes import flatten, nest
from grader.portable.table import show
from grader.records.asked import About
from grader.records.grades import QuestionGrade
from grader.reports.advice import Advice, advise, lost_points
from grader.reports.rows import OptionRow, Row, number_rows, option_rows, shown
from grader.scoring.dependence import Dependence
from grader.scoring.graded import GradedWork, RanCell
from grader.scoring.scheme import Scheme
from grader.scoring.written import written_text
from grader.sheets import plots
from grader.wording import Wording

_MOST_PLOTS = 4  # for one part

Badge = Verdict | Literal["void", "failed", "followed"]


@dataclass(frozen=True)
class PartFeedback:
    name: str
    title: str
    grade: QuestionGrade
    badge: Badge
    advice: Advice
    notes: list[str]
    rows: list[Row]
    options: list[OptionRow]
    failed: RanCell | None  # the first failed cell that the answer depends on
    text: str  # a written answer that was given as `text=`
    written: list[RanCell]
    plots: list[plots.Plot]
    caption: str

    @property
    def lost(self) -> bool:
        return lost_points(self.grade)

    @property
    def score(self) -> str:
        return _out_of(self.grade.points, self.grade.max)


@dataclass(frozen=True)
class QuestionFeedback:
    id: str
    title: str
    parts: list[PartFeedback]

    @property
    def has_parts(self) -> bool:
        return self.parts[0].name != self.id

    @property
    def score(self) -> str:
        points = [part.grade.points for part in self.parts]
        return _out_of(None if None in points else sum(filter(None, points)), sum(p.grade.max for p in self.parts))


def by_question(wording: Wording, work: GradedWork, cells: list[RanCell]) -> list[QuestionFeedback]:
    if work.grade.status != "graded":
        return []
    questions: dict[str, QuestionFeedback] = {}
    failed = _failed_cells(work, cells)
    for scheme, key in work.keyed:
        id_, about = question_of(scheme.name), work.about[scheme.name]
        question = questions.setdefault(id_, QuestionFeedback(id_, about.question_title or "", []))
        question.parts.append(_part(wording, work, scheme, key, cells, failed.get(scheme.name)))
    return list(questions.values())


def part_title(wording: Wording, about: About) -> str:
    return about.title or wording.messages["feedback"]["asks"].get(about.ask, "")


def _part(
    wording: Wording, work: GradedWork, scheme: Scheme, key: Key, cells: list[RanCell], failed: RanCell | None
) -> PartFeedback:
    name, say = scheme.name, wording.messages["feedback"]
    grade, about = work.grade.questions[name], work.about[name]
    advice, rows = advise(wording, grade, about.ask), number_rows(grade, scheme, key)
    notes = []
    if source := _followed_part(work, scheme, key):
        estimate = show(work.grade.questions[source].answer)
        notes.append(say["followed_partly" if lost_points(grade) else "followed"].format(part=source, values=estimate))
    if any(row.state == "uncounted" for row in rows):
        notes.append(say["uncounted"][about.ask])
    elif about.ask == "select" and "scores" in grade.answer:
        notes.append(say["shifted"])
    if grade.verdict == "missing" and lost_points(grade) and not failed and not advice.repair:
        notes.append(say["no_writing" if scheme.in_cells else "no_answer"].format(part=name))
    text, written = _written(work, name, cells) if about.ask == "written" else ("", [])
    pictures, caption = _plots(wording, grade, advice, key, rows)
    own_title = about.question_title if name == question_of(name) else None
    return PartFeedback(
        name,
        own_title or part_title(wording, about),
        grade,
        _badge(grade, failed),
        Advice() if failed and advice.checks else advice,
        notes,
        rows,
        option_rows(grade, work.grade.options.get(name, [])) if grade.reference else [],
        failed,
        text,
        written,
        pictures,
        caption,
    )


def _out_of(points: float | None, most: float) -> str:
    return f"{shown(points, 6)} / {most:g}"


def _badge(grade: QuestionGrade, failed: RanCell | None) -> Badge:
    if grade.reason == "void":
        return "void"
    if grade.verdict == "missing" and failed:
        return "failed"
    return "followed" if grade.reason == FOLLOW_THROUGH and grade.verdict == "correct" else grade.verdict


def _failed_cells(work: GradedWork, cells: list[RanCell]) -> dict[str, RanCell]:
    """By part, for those that lack their full points."""
    short = {name for name, grade in work.grade.questions.items() if lost_points(grade) or grade.waits}
    failures = [ran.failure for ran in cells if ran.failure]
    if not (short and failures):
        return {}
    dependence, found = Dependence([ran.cell for ran in cells], failures, work.grade.questions), dict[str, RanCell]()
    for ran in cells:
        if ran.failure and short - found.keys():
            found = dict.fromkeys(dependence.on_failure(ran.failure) & short, ran) | found
    return found


def _followed_part(work: GradedWork, scheme: Scheme, key: Key) -> str | None:
    """The part whose answer the reference was worked out from."""
    grade = work.grade.questions[scheme.name]
    if not scheme.part.follows or not grade.reference or scheme.void:
        return None
    # An answer that follows only in part may have a named mistake as its reason.
    if grade.reason != FOLLOW_THROUGH and grade.reference in map(nest, [key.expected, *key.alternatives]):
        return None
    source = scheme.part.estimate_among([other.part for other, _ in work.keyed])
    return source.name if source else None


def _written(work: GradedWork, name: str, cells: list[RanCell]) -> tuple[str, list[RanCell]]:
    numbers = work.claim.chosen.summary.written.get(name, []) if work.claim.chosen else []
    own = [ran for ran in cells if ran.cell.number in numbers]
    whole = work.grade.questions[name].answer.get("text", "")
    # The grade holds `text=` and then the cells, which are shown here with their outputs.
    first_line = written_text(None, [ran.cell for ran in own]).partition("\n")[0]
    return whole[: max(whole.find(first_line), 0)].strip() if own else whole, own


def _plots(
    wording: Wording, grade: QuestionGrade, advice: Advice, key: Key, rows: list[Row]
) -> tuple[list[plots.Plot], str]:
    """Of the values that are wrong: the optimiser's path where it is known, or else their distance from the peak."""
    wrong, say = [row.name for row in rows if row.state == "wrong"], wording.messages["feedback"]
    if not wrong or not grade.answer:
        return [], ""
    reference, answer = flatten(grade.reference), flatten(grade.answer)
    if advice.repair and advice.repair.path:
        steps = [(step, flatten(values)) for step, values in advice.repair.path]
        paths = {name: [(step, point[name]) for step, point in steps if name in point] for name in wrong[:_MOST_PLOTS]}
        drawn = [plots.path(f"{name}, {say['by_step']}", path, reference[name]) for name, path in paths.items()]
        if any(drawn):
            return [plot for plot in drawn if plot], say["path"]
    names = [name for name in wrong if name in answer and key.se.get(name)][:_MOST_PLOTS]
    return [plots.peak(name, reference[name], key.se[name], answer[name]) for name in names], say["picture"]
