"""Lists the totals that changed since a command last ran, and why.

Each command keeps a snapshot of its own in the gradebook, so a mark made in `review` is listed by both.
"""

import hashlib
import json
import logging
from typing import Any, Literal

from grader.errors import GraderError
from grader.folder import ExamFolder
from grader.scoring.graded import Change, GradedClass, GradedWork
from grader.scoring.student import work_of

log = logging.getLogger(__name__)

SNAPSHOT_FORMAT = 1
Command = Literal["grade", "export"]
Basis = dict[str, Any]  # what one total rested on; its keys are a stored format

# By key of a question's basis, what a difference in it means.
_QUESTION_CAUSES = {
    "max": "its points changed",
    "key": "its key changed",
    "tolerance": "its tolerance changed",
    "credit": "its partial credit changed",
}


def start_snapshots(folder: ExamFolder) -> None:
    """An exam graded before snapshots were kept has its last totals only in results/, which is about to change."""
    facts, results = folder.book.facts, folder.path / "results"
    if facts.get(_name("grade")) is not None:
        return
    try:
        students = json.loads((results / "grades.json").read_bytes())["students"]
        totals = {student["id"]: {"total": student["total"]} for student in students}
    except (OSError, ValueError, LookupError, TypeError) as error:
        log.debug("No earlier totals to compare with: %s", error)
        totals = {}
    _store(folder, "grade", totals)
    _store(folder, "export", totals if (results / "export").exists() else {})


def take_changes(folder: ExamFolder, graded: GradedClass, command: Command) -> list[Change]:
    """Also makes these totals the ones to compare with next time. A command's first run has no changes."""
    before = _load(folder, command)
    now = {id_: _basis(work) for id_, work in graded.works.items()}
    changes = []
    for id_ in now | before if before else ():
        old, new = before.get(id_, {}), now.get(id_, {})
        if old.get("total") != new.get("total"):
            changes.append(Change(id_, old.get("total"), new.get("total"), _causes(old, new)))
    _store(folder, command, now)
    folder.book.commit()
    return changes


def _name(command: Command) -> str:
    return f"totals at the last {command}"


def _store(folder: ExamFolder, command: Command, students: dict[str, Basis]) -> None:
    folder.book.facts.put(_name(command), json.dumps({"format": SNAPSHOT_FORMAT, "students": students}))


def _load(folder: ExamFolder, command: Command) -> dict[str, Basis]:
    text = folder.book.facts.get(_name(command))
    if text is None:
        return {}
    snapshot = json.loads(text)
    if snapshot["format"] > SNAPSHOT_FORMAT:
        raise GraderError(f"{folder.path} was last graded by a newer mle-grader. Upgrade to grade it.")
    return snapshot["students"]


def _basis(work: GradedWork) -> Basis:
    grade, claim, questions = work.grade, work.claim, {}
    for scheme, key in work.keyed:
        scored, settings = grade.questions[scheme.name], scheme.settings
        questions[scheme.name] = {
            "points": scored.points,
            "max": scored.max,
            "void": scheme.void,
            "marked": scored.overridden,
            "waits_for": (scored.reason or "a mark") if scored.waits else None,
            "answer": _digest(scored.answer),
            "key": _digest([key.expected, key.alternatives]),
            "tolerance": _digest([settings.atol, settings.rtol]),
            "credit": _digest(settings.credit),
        }
    return {
        "total": grade.total,
        "scale": [grade.scaled_from, grade.max] if grade.scaled_from else None,
        "status": grade.status,
        "cause": grade.cause,
        "file": grade.file,
        "files": len(claim.attempts),
        "work": work_of(claim),
        "data_of": claim.data_of,
        "late": [flag.detail for flag in grade.flags if flag.kind == "late"],
        "questions": questions,
    }


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def _causes(old: Basis, new: Basis) -> list[str]:
    if not new:
        return ["no longer on the roster"]
    if not old:
        return ["new on the roster"]
    if "work" not in old:
        return ["the earlier total is from before an upgrade of the grader, which kept no record of its grounds"]
    causes = []
    if old["work"] != new["work"]:
        causes.append(_file_cause(old, new))
    elif old["status"] == "error" and new["status"] != "error":
        causes.append("the grader no longer fails on it")
    if new["status"] in ("error", "unreadable"):
        causes.append(f"{new['file']}: {new['cause']}")
    if old["data_of"] != new["data_of"]:
        causes.append(f"now graded on {new['data_of']}'s data")
    same_work = not causes
    if new["status"] == "graded" or same_work:
        for id_ in old["questions"] | new["questions"]:
            found = _question_causes(old["questions"].get(id_), new["questions"].get(id_), same_work)
            causes += [f"{id_}: {cause}" for cause in found]
    if old.get("scale") != new["scale"]:
        causes.append("scaled from {:g} to {:g} points".format(*new["scale"]) if new["scale"] else "no longer scaled")
    if old["late"] != new["late"] and new["total"] is not None:
        causes.append(f"late penalty: {new['late'][0].rstrip('.')}" if new["late"] else "no late penalty any more")
    return causes or ["the grader scores the same answers differently, as after an upgrade"]


def _file_cause(old: Basis, new: Basis) -> str:
    if not new["work"]:
        if new["files"]:
            return "several files, of which one must be picked"
        return f"{old['file']} is gone, or no longer counts as theirs"
    if not old["work"]:
        return f"{new['file']} now counts" if old["files"] else f"a new file, {new['file']}"
    if old["file"] == new["file"]:
        return f"another file under the same name, {new['file']}"
    return f"another file, {new['file']}, in place of {old['file']}"


def _question_causes(old: Basis | None, new: Basis | None, same_work: bool) -> list[str]:
    """Where the work itself changed, other answers and keys go without saying."""
    if not old or not new:
        return ["added to the exam" if new else "dropped from the exam"]
    if old["points"] == new["points"]:
        return []
    if old["void"] != new["void"]:
        return ["made void" if new["void"] else "no longer void"]
    causes = [_QUESTION_CAUSES["max"]] if old["max"] != new["max"] else []
    if new["marked"]:
        rescaled = old["marked"] and abs(old["points"] * new["max"] - new["points"] * old["max"]) < 0.01
        return causes if causes and rescaled else [*causes, f"a TA's mark of {new['points']:g}"]
    if same_work:
        causes = [cause for name, cause in _QUESTION_CAUSES.items() if old[name] != new[name]]
        if old["marked"]:
            causes.append("a TA's mark was taken back")
        if old["answer"] != new["answer"]:
            causes.append("a new run gave another answer")
        if old["waits_for"] and not new["waits_for"] and not causes:
            causes.append(f"no longer held for {old['waits_for']}")
    if new["waits_for"]:
        causes.append(f"waits for the TA ({new['waits_for']})")
    return causes
