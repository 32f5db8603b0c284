"""Writes results/ from a marked class."""

from grader.api.folder import Folder
from grader.files import write
from grader.reports.as_it_ran import as_it_ran
from grader.reports.class_report import class_report
from grader.reports.feedback import feedback
from grader.reports.tables import write_tables
from grader.scoring.marked import Marked, RanCell, Script


def write_results(folder: Folder, marked: Marked, before: Marked | None = None) -> None:
    """Feedback that is the same as in `before` is not rendered again."""
    results, current = folder.path / "results", set()
    write_tables(results, marked.grades)
    write(results / "report.html", class_report(folder.wording, marked.grades))
    for id_, script in marked.scripts.items():
        # Feedback shows the key, so a student who may still sit the exam gets none.
        if script.grade.status in ("graded", "unreadable"):
            current.add(id_)
            if not before or before.scripts.get(id_) != script or before.exam != marked.exam:
                pages = feedback(folder.wording, marked.grades.title, script, ran_cells(folder, marked, script))
                for suffix, content in pages.items():
                    write(results / "feedback" / f"{id_}.{suffix}", content)
    for path in results.glob("feedback/*"):
        if path.suffix in (".html", ".ipynb", ".partial") and path.stem not in current:
            path.unlink()


def ran_cells(folder: Folder, marked: Marked, script: Script) -> list[RanCell]:
    returned, chosen = folder.book.returned, script.claim.chosen
    if not chosen or not script.run_id:
        return []
    run, others = returned.run(script.run_id), [marked.scripts[id_].student for id_ in script.claim.sheet_of]
    return as_it_ran(
        returned.cells(chosen.digest), returned.outputs(script.run_id), run.failures if run else [], others
    )
