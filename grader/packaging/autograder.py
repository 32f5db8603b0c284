"""Runs in Gradescope's container: grades the one submission that is there, as `grade` would, and writes the results."""

import argparse
import json
import logging
import sys
from dataclasses import replace
from pathlib import Path

from grader.errors import GraderError
from grader.files import write
from grader.folder import ExamFolder, open_folder
from grader.grading.inbox import Inbox
from grader.grading.runs import RunOptions, Runs
from grader.grading.scan import scan
from grader.grading.whole_class import ClassGrader
from grader.intake.directory import Directory, identity
from grader.intake.owners import Sheets
from grader.issuing.issuer import Issuer
from grader.packaging.metadata import Metadata
from grader.packaging.results import Results, scored, unscored
from grader.records.submission import Attempt, Upload
from grader.runner import sandbox
from grader.scoring.graded import GradedClass, GradedWork
from grader.scoring.totals import with_totals


def grade_submission(root: Path) -> Results:
    metadata = Metadata.model_validate_json((root / "submission_metadata.json").read_bytes())
    sandbox.require_hidden([root / name for name in ("source", "submission", "results", "submission_metadata.json")])
    with open_folder(root / "source" / "exam") as folder:
        say, issuer = folder.wording.messages["gradescope"], Issuer(folder)
        issuer.settle(may_issue=False)
        files = scan(folder, root / "submission", ()).handed_in
        if not files:
            return unscored(say["no_file"])
        uploader = _uploader(folder, metadata.uploads, files)
        # Gradescope says who sent them, whatever their names claim.
        inbox = Inbox([replace(attempt, upload=uploader) for attempt in files])
        graded = ClassGrader(folder, issuer, inbox, Runs(folder, RunOptions(jobs=1))).grade()
        works = [work for work in graded.works.values() if work.claim.attempts]
        if len(works) != 1:
            return unscored(say["unknown"], [f"{file.file}: {file.why}." for file in graded.grades.unmatched])
        run = folder.book.returned.run(works[0].run_id) if works[0].run_id else None
        return scored(folder, _with_total(folder, graded, works[0]), run, metadata)


def _with_total(folder: ExamFolder, automatic: GradedClass, work: GradedWork) -> GradedWork:
    """With its holds and the TA's marks. Written parts do not count, since Gradescope adds its own marks for them."""
    counted = replace(work, keyed=[(scheme, key) for scheme, key in work.keyed if scheme.part.ask != "written"])
    alone = replace(automatic, works={work.student.id: counted})
    decided = with_totals(alone, folder.book.decisions.history().standing).works[work.student.id]
    return replace(decided, keyed=work.keyed)


def _uploader(folder: ExamFolder, members: list[Upload], files: list[Attempt]) -> Upload | None:
    """In a group, the one whose sheet it is."""
    directory, secret = Directory(folder.roster), folder.secret
    sheets = Sheets(directory, {secret.token(student.id): student.id for student in folder.roster}, secret.shared_token)
    made_for, links = {student for file in files for student in sheets.students(file)}, directory.link(members)
    owners = [member for member in members if links.get(identity(member)) in made_for]
    return next(iter(owners or members), None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("--open-only", action="store_true", help="only see that the exam opens")
    options = parser.parse_args()
    root = options.root.resolve()
    # Only staff see this output.
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("grader").setLevel(logging.INFO)
    try:
        if options.open_only:
            with open_folder(root / "source" / "exam") as folder:
                Issuer(folder).settle(may_issue=False)
        else:
            write(root / "results" / "results.json", json.dumps(grade_submission(root), indent=1, allow_nan=False))
    except GraderError as error:
        sys.exit(f"grader: {error}")


if __name__ == "__main__":
    main()
