"""Gradescope's results.json for one graded submission."""

from collections.abc import Sequence
from typing import Any, Literal

from grader.folder import ExamFolder
from grader.packaging.metadata import Metadata
from grader.portable.table import show
from grader.records.grades import QuestionGrade, StudentGrade
from grader.records.run import Run
from grader.scoring.disclosure import Shown, ShownPart, disclose, level_for
from grader.scoring.graded import GradedWork

Results = dict[str, Any]
Messages = dict[str, Any]

# Stands for the score of held work while the student may still submit. Leaving the score out would show them an error
# exactly when a part is held, and whether a part is held depends on its key.
HELD = -999


def unscored(message: str, for_staff: Sequence[str] = ()) -> Results:
    """With no score anywhere, Gradescope reports that the autograder failed."""
    return _results([_test("For staff", for_staff, "hidden")] if for_staff else []) | {
        "output": message,
        "visibility": "visible",
    }


def scored(folder: ExamFolder, work: GradedWork, run: Run | None, metadata: Metadata) -> Results:
    """The total of `work` leaves out the written parts."""
    messages, grade = folder.wording.messages, work.grade
    say, notes = messages["gradescope"], [f"Graded as {grade.id}.", *(flag.label for flag in grade.flags)]
    if grade.status == "unreadable":
        return unscored(say["unreadable"].format(cause=folder.wording.cause(grade.cause or "")), notes)
    if grade.status != "graded":
        return unscored(say["failed"], notes)
    if not run and grade.total is None:
        return unscored(say["several_files"], notes)
    parts = {scheme.name: grade.questions[scheme.name] for scheme, _ in work.keyed if scheme.part.ask != "written"}
    earned = [f"{name}: {_points(part)} {part.reason or ''}".strip() for name, part in parts.items()]
    if any(flag.kind == "unconfirmed_uploader" and not flag.seen for flag in grade.flags):
        return unscored(say["unknown"], [*notes, *earned])
    if grade.total is None and metadata.is_closed:
        return unscored(say["waiting"], [*notes, *earned])
    tests = [
        _before_publishing(folder, work, run, metadata),
        *(_part(messages, name, part) for name, part in parts.items()),
        _test(
            say["total"],
            _about_total(say, grade, [name for name in grade.questions if name not in parts]),
            "after_published",
        ),
        _test("For staff", notes, "hidden"),
    ]
    return _results(tests) | {"score": HELD if grade.total is None else grade.total}


def _results(tests: list[Results]) -> Results:
    """As plain text, since some of it is the student's."""
    formats = dict.fromkeys(["output_format", "test_output_format", "test_name_format"], "text")
    return formats | {"visibility": "after_published", "stdout_visibility": "hidden", "tests": tests}


def _test(name: str, lines: Sequence[str], visibility: Literal["visible", "after_published", "hidden"]) -> Results:
    return {"name": name, "output": "\n".join(filter(None, lines)), "visibility": visibility}


def _points(part: QuestionGrade) -> str:
    return f"{'held' if part.points is None else format(part.points, 'g')} / {part.max:g}"


def _about_total(say: Messages, grade: StudentGrade, written: list[str]) -> list[str]:
    lines = [say["waiting"] if grade.total is None else say["earned"].format(points=f"{grade.total:g}")]
    if grade.scaled_from:
        lines.append(say["scaled"].format(own=f"{grade.scaled_from:g}", max=f"{grade.max:g}"))
    if grade.late_penalty:
        lines.append(say["late"].format(points=f"{grade.late_penalty:g}"))
    if written:
        lines.append(say["by_hand"].format(parts=", ".join(written)))
    return lines


def _before_publishing(folder: ExamFolder, work: GradedWork, run: Run | None, metadata: Metadata) -> Results:
    """The only test that a student sees at once. All of it comes through `disclose`."""
    messages, online = folder.wording.messages, folder.exam.settings.online
    say = messages["gradescope"]
    shown = disclose(work.grade, work.keyed, run, level_for(online, metadata.attempt, released=False))
    if shown.level != "form":
        lead = say["with_verdicts"].format(attempt=metadata.attempt, attempts=online.attempts)
    elif online.feedback != "form":
        lead = say["no_more_verdicts"].format(attempts=online.attempts)
    else:
        lead = messages["notebook"]["form_only"]
    troubles = _troubles(messages, shown)
    if any(flag.kind == "wrong_sheet" and not flag.seen for flag in work.grade.flags):  # no key decides this one
        troubles.append(say["wrong_sheet"])
    lines = [lead, *troubles, *(_recorded(messages, name, part) for name, part in shown.parts.items())]
    # Without a status, Gradescope would colour it by a score that it does not have.
    is_whole = not troubles and not any(part.cure or part.lacks for part in shown.parts.values())
    return _test(say["received"], lines, "visible") | {"status": "passed" if is_whole else "failed"}


def _troubles(messages: Messages, shown: Shown) -> list[str]:
    say, stopped = messages["gradescope"], messages["notebook"]["stopped"]
    lines = [
        say["cell_failed"].format(cell=failure.cell, error=failure.summary or stopped.get(failure.cause, ""))
        for failure in shown.failures
    ]
    return lines if shown.finished else [*lines, say["unfinished"]]


def _recorded(messages: Messages, name: str, part: ShownPart) -> str:
    notebook = messages["notebook"]
    state = notebook["states"][part.verdict or ("answered" if part.answer else "missing")]
    details = [show(part.answer), part.cure]
    if part.answer and part.lacks:
        details.append(notebook["absent"].format(names=", ".join(part.lacks)))
    if part.mistake:
        details.append(messages["hints"].get(part.mistake, part.mistake))
    if part.line:
        details.append(messages["gradescope"]["line"].format(cell=part.line.cell, line=part.line.text.strip()))
    return "\n    ".join([f"{name}: {state}", *filter(None, details)])


def _part(messages: Messages, name: str, part: QuestionGrade) -> Results:
    say = messages["gradescope"]
    lines = [say["held"] if part.waits else messages["notebook"]["states"][part.verdict]]
    for label, values in (("answer", part.answer), ("reference", part.reference), ("tolerance", part.tolerance)):
        if values:
            lines.append(f"{say[label]}: {show(values)}")
    lines.append(part.cure or messages["hints"].get(part.reason, ""))
    if repair := part.repair:
        line = say["line"].format(cell=repair.cell, line=repair.line.strip())
        lines += [repair.why, line, say["becomes"].format(line=repair.becomes.strip())]
    test = _test(name, [*lines, part.comment], "after_published") | {"max_score": part.max}
    return test if part.points is None else test | {"score": part.points}
