"""Gradescope's results.json for one graded submission."""

from collections.abc import Sequence
from typing import Any, Literal

from grader.folder import ExamFolder
from grader.packaging.metadata import Metadata
from grader.portable.table import show
from grader.records.grades import QuestionGrade
from grader.records.run import Run
from grader.scoring.disclosure import Shown, ShownPart, disclose, level_for
from grader.scoring.graded import GradedWork
from grader.scoring.lateness import lateness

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
    messages, grade = folder.wording.messages, work.grade
    say, notes = messages["gradescope"], [f"Graded as {grade.id}.", *(flag.label for flag in grade.flags)]
    if grade.status == "unreadable":
        return unscored(say["unreadable"].format(cause=grade.cause), notes)
    if grade.status != "graded":
        return unscored(say["failed"], notes)
    if not run:
        return unscored(say["several_files"], notes)
    parts = {scheme.name: grade.questions[scheme.name] for scheme, _ in work.keyed if scheme.part.ask != "written"}
    earned = [f"{name}: {_points(part)} {part.reason or ''}".strip() for name, part in parts.items()]
    if any(flag.kind == "unconfirmed_uploader" and not flag.seen for flag in grade.flags):
        return unscored(say["unknown"], [*notes, *earned])
    total, summary = _total(folder, work, parts)
    if total is None and metadata.is_closed:
        return unscored(say["waiting"], [*notes, *earned])
    tests = [
        _before_publishing(folder, work, run, metadata),
        *(_part(messages, name, part) for name, part in parts.items()),
        _test(say["total"], summary, "after_published"),
        _test("For staff", notes, "hidden"),
    ]
    return _results(tests) | {"score": HELD if total is None else total}


def _results(tests: list[Results]) -> Results:
    """As plain text, since some of it is the student's."""
    formats = dict.fromkeys(["output_format", "test_output_format", "test_name_format"], "text")
    return formats | {"visibility": "after_published", "stdout_visibility": "hidden", "tests": tests}


def _test(name: str, lines: Sequence[str], visibility: Literal["visible", "after_published", "hidden"]) -> Results:
    return {"name": name, "output": "\n".join(filter(None, lines)), "visibility": visibility}


def _points(part: QuestionGrade) -> str:
    return f"{'held' if part.points is None else format(part.points, 'g')} / {part.max:g}"


def _total(folder: ExamFolder, work: GradedWork, parts: dict[str, QuestionGrade]) -> tuple[float | None, list[str]]:
    """Of all but the written parts, and what the student should know about it."""
    messages, grade = folder.wording.messages, work.grade
    say, written = messages["gradescope"], [name for name in grade.questions if name not in parts]
    lines = [say["by_hand"].format(parts=", ".join(written))] if written else []
    share_lost, _ = lateness(grade.id, work.claim, folder.exam.settings.late)
    if share_lost is None or grade.scaled_from == 0 or any(part.points is None for part in parts.values()):
        return None, [say["waiting"], *lines]
    earned = sum(part.points or 0.0 for part in parts.values())
    if grade.scaled_from:
        earned *= grade.max / grade.scaled_from
        lines.append(say["scaled"].format(own=f"{grade.scaled_from:g}", max=f"{grade.max:g}"))
    if penalty := round(earned * share_lost, 4):
        lines.append(say["late"].format(points=f"{penalty:g}"))
    total = round(earned - penalty, 4)
    return total, [say["earned"].format(points=f"{total:g}"), *lines]


def _before_publishing(folder: ExamFolder, work: GradedWork, run: Run, metadata: Metadata) -> Results:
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
