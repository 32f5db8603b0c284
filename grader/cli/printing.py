"""What each command prints. A function may return the exit code."""

from __future__ import annotations

import json
import signal
import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from grader.errors import quoted

if TYPE_CHECKING:
    from pathlib import Path

    from grader.commands.check import Checked
    from grader.commands.export import Exported
    from grader.issuing.sheet_writer import Generated
    from grader.model.problem import Problem
    from grader.packaging import Packaged
    from grader.scoring.graded import Change, GradedClass
    from grader.server.server import CourseServer
    from grader.solver.fits import Fit
    from grader.web.preview import PreviewServer
    from grader.web.server import ReviewServer

_MOST_LINES = 12


def init(folder: Path) -> None:
    print(f"Made {folder}. Edit exam.toml, and see each change with: grader preview {quoted(folder)}")
    print(f"Put your class in roster.csv, then run: grader generate {quoted(folder)}")
    print(f"Back up {folder / 'private'} and show it to no student: it holds the secret, and later the keys and marks.")


def problems(bank: dict[str, Problem]) -> None:
    _table([name, ", ".join(problem.parameters), problem.summary] for name, problem in bank.items())


def preview(server: PreviewServer) -> None:
    import webbrowser

    with server, suppress(KeyboardInterrupt):
        print(f"Open {server.url}\nIt follows your edits, shows the keys, and issues nothing. Stop with Ctrl-C.")
        if sys.stdout.isatty():
            webbrowser.open(server.url)
        server.wait()


def generate(done: Generated) -> None:
    print(f"{_count(len(done.sheets), 'file')} to hand out in {done.folder / 'sheets'}")
    print(f"{_count(len(done.solutions), 'file')} to keep to yourself in {done.folder / 'solutions'}")
    for path in done.extras:
        print(f"Also wrote {path}")
    _list("Notes", done.notes, most=None)
    if done.changed:
        names = ", ".join(path.name for path in done.changed[:3])
        if len(done.changed) > 3:
            names += ", ..."
        print(f"Changed {_count(len(done.changed), 'sheet')} ({names}). Copies already handed out stay valid.")


def fit(result: Fit) -> None:
    rows = [[name, f"{value:.10g}", f"{result.se[name]:.6g}"] for name, value in result.estimate.items()]
    _table([["parameter", "estimate", "standard error"], *rows])
    print(f"\nlog-likelihood {result.loglik:.10g}")


def fit_json(result: Fit) -> None:
    print(json.dumps(vars(result), indent=1))


def grade(graded: GradedClass) -> int:
    grades, folder = graded.grades, graded.exam.folder
    students = grades.students
    statuses = ", ".join(f"{count} {status}" for status, count in Counter(s.status for s in students).most_common())
    print(f"{_count(len(students), 'student')}: {statuses}. Ran {_count(graded.ran, 'notebook')}.")
    if totals := [student.total for student in students if student.total is not None]:
        print(f"Mean {sum(totals) / len(totals):.1f} of {students[0].max:g}, from {min(totals):g} to {max(totals):g}.")
    _list("Not graded", [f"{s.id}: {s.file}: {s.cause}" for s in students if s.cause], most=None)
    _list(
        "Unmatched",
        [
            f"{entry.file}: {entry.why}" + (f" (perhaps {', '.join(entry.likely)})" if entry.likely else "")
            for entry in grades.unmatched
        ],
    )
    _list("About the keys", graded.notes, most=None)
    _list("No longer there, so no longer counted", graded.removed)
    _changes("Totals that changed since the last `grader grade`", graded.changes)
    _list(
        "Not installed here; install what is no typo, and grade again",
        [f"{package}, imported by {_count(count, 'student')}" for package, count in grades.missing_packages.items()],
    )
    flags = Counter(flag.kind for student in students for flag in student.flags if not flag.seen)
    waiting = sum(student.status == "graded" and student.total is None for student in students)
    needs = [f"{_count(waiting, 'total')} waiting for a mark"] if waiting else []
    needs += [f"{count} flagged {kind}" for kind, count in flags.most_common()]
    print(f"Results are in {folder / 'results'}")
    if needs or grades.unmatched:
        print(f"For you to look at: {', '.join(needs) or 'unmatched files'}. Run: grader review {quoted(folder)}")
    return 1 if graded.errors else 0


def demo(graded: GradedClass) -> int:
    _table(
        [
            student.id,
            student.name,
            student.status if student.status != "graded" else "held" if student.total is None else f"{student.total:g}",
            ", ".join(f"{id_} {grade.reason}" for id_, grade in student.questions.items() if grade.reason),
        ]
        for student in graded.grades.students
    )
    print()
    code, folder = grade(graded), graded.exam.folder
    print("\nOpen these in a browser:")
    places = {"sheets/s001.html": "a sheet", "solutions/SOLUTION-s001.html": "its solution"}
    places |= {"results/feedback/s006.html": "feedback on named mistakes", "results/report.html": "the class report"}
    _table([f"  {folder / name}", what] for name, what in places.items())
    return code


def review(server: ReviewServer) -> int:
    import webbrowser

    with server:
        errors = server.backend.graded().errors
        print(f"Open {server.url}\nEvery change is saved at once. Stop with Ctrl-C.")
        _list("Not graded", errors, most=None)
        if sys.stdout.isatty():
            webbrowser.open(server.url)
        try:
            server.wait()
        except KeyboardInterrupt:
            print()
    return 1 if errors else 0


def serve(server: CourseServer) -> None:
    with server, suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # how a service manager asks it to stop
        print(f"Serving at {server.url}\nEverybody's link is in {server.links}. Stop with Ctrl-C.")
        if not server.site.course.last.settings.online.staff:
            print('For a link to the review page, add staff = ["your name"] under [online] in exam.toml.')
        server.wait()


def export(done: Exported) -> int:
    print(f"Wrote {_count(len(done.scores), 'score')} to the column '{done.column}' in {done.grade_file}")
    print(f"Packed the feedback in {done.feedback}")
    _list("Left out of the file", [f"{who}: {why}" for who, why in done.left_out.items()], most=None)
    _list("No feedback packed, since their file did not come from this LMS", done.without_feedback)
    _list("Not yet looked at in `grader review`", done.unreviewed)
    _changes("Totals that changed since the last `grader export`", done.changes)
    if vanished := [change.student for change in done.changes if change.after is None]:
        print(f"The LMS may still hold the earlier score of {', '.join(vanished)}. This file does not clear it.")
    print(done.advice)
    return 1 if done.errors else 0


def check(result: Checked) -> int:
    print(result.report)
    return 0 if result.passed else 1


def package(done: Packaged) -> None:
    print(f"Wrote {done.path}. It holds the keys, so show it to no student.", *done.steps, sep="\n")
    _list("Left out", [f"{part}: {why}" for part, why in done.unmarked.items()], most=None)
    _list("Notes", done.notes, most=None)


def practice(path: Path) -> None:
    print(f"Wrote {path}. Open it in Jupyter or Colab; exam.check() tells you whether you are right.")


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def _changes(heading: str, changes: list[Change]) -> None:
    def shown(total: float | None) -> str:
        return "no total" if total is None else f"{total:.10g}"

    lines = [f"{c.student}: {shown(c.before)} -> {shown(c.after)} ({'; '.join(c.causes)})" for c in changes]
    _list(heading, lines, most=None)


def _list(heading: str, lines: list[str], most: int | None = _MOST_LINES) -> None:
    if lines:
        shown = lines[:most]
        if len(shown) < len(lines):
            shown.append(f"and {len(lines) - len(shown)} more")
        # Students choose some of this text, and a terminal obeys control characters.
        print(f"{heading}:", *("".join(filter(str.isprintable, line)) for line in shown), sep="\n  ")


def _table(rows: Iterable[list[str]]) -> None:
    listed = list(rows)
    widths = [max(map(len, column)) for column in zip(*listed, strict=True)]
    for row in listed:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
