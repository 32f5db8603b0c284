"""Writes results/ from a graded class."""

from collections.abc import Collection

from grader.files import write
from grader.folder import ExamFolder
from grader.gradebook.returned import ReturnedTables
from grader.reports.as_it_ran import as_it_ran
from grader.reports.class_report import class_report
from grader.reports.feedback import feedback
from grader.reports.tables import write_tables
from grader.scoring.graded import GradedClass, GradedWork, RanCell
from grader.scoring.isolation import isolated


def write_results(
    folder: ExamFolder, graded: GradedClass, before: GradedClass | None = None, touched: Collection[str] = ()
) -> None:
    """Feedback that is the same as in `before` is not rendered again, but for the students in `touched`."""
    results = folder.path / "results"
    # Feedback comes first, because a failure there changes the student's row in the tables.
    for id_, work in graded.works.items():
        if _gets_feedback(work) and (not before or id_ in touched or _has_changed(before.works.get(id_), work)):
            folder.book.give_way()
            with isolated(work.grade, "writing feedback on"):
                pages = feedback(
                    folder.wording, graded.grades.title, work, ran_cells(folder.book.returned, graded, work)
                )
                for suffix, content in pages.items():
                    write(results / "feedback" / f"{id_}.{suffix}", content)
    current = {id_ for id_, work in graded.works.items() if _gets_feedback(work)}
    for path in results.glob("feedback/*"):
        if path.suffix in (".html", ".ipynb", ".partial") and path.stem not in current and path.is_file():
            path.unlink()
    write_tables(results, graded.grades, graded.parts)
    write(results / "report.html", class_report(folder.wording, graded.grades, graded.parts))


def _has_changed(before: GradedWork | None, work: GradedWork) -> bool:
    return before is not work and before != work


def _gets_feedback(work: GradedWork) -> bool:
    """Feedback shows the key, so a student who may still sit the exam gets none."""
    return work.grade.status in ("graded", "unreadable")


def ran_cells(returned: ReturnedTables, graded: GradedClass, work: GradedWork) -> list[RanCell]:
    chosen = work.claim.chosen
    if not chosen or not work.run_id:
        return []
    run, others = returned.run(work.run_id), [graded.works[id_].student for id_ in work.claim.sheet_of]
    return as_it_ran(returned.cells(chosen.digest), returned.outputs(work.run_id), run.failures if run else [], others)
