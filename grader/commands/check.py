"""`grader check`: run a saved notebook as the grader would, and say what the grader will see."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from grader.commands.practice_repairs import practice_repairs
from grader.config.text import read_bytes
from grader.errors import GraderError
from grader.files import AnyPath
from grader.intake.notebook import read_notebook, read_paper
from grader.intake.walk import Refused
from grader.portable.records import Answer
from grader.portable.shared import open_entry, own_parts
from grader.portable.table import self_check, show
from grader.records.repair import TrialJob
from grader.records.run import Job, Outputs, Run
from grader.records.submission import Cell, Summary
from grader.runner import sandbox
from grader.runner.libraries import needed_by
from grader.runner.trusted import plain
from grader.runner.trusted.supervisor import run_notebook
from grader.runner.trusted.trials import TrialRunner
from grader.scoring.written import written_text
from grader.sheets.earlier_formats import as_todays_format

log = logging.getLogger(__name__)

_SLOW = 0.25  # of the time limit
_SAME = 1e-4  # relative; machines differ by less


@dataclass(frozen=True)
class Checked:
    passed: bool
    states: dict[str, str]  # by question
    report: str  # in the sheet's language


def check(notebook: AnyPath) -> Checked:
    """Confines the notebook wherever the machine can. Where it cannot, the report says so."""
    path = Path(notebook)
    content = read_bytes(path)
    try:
        summary, cells = read_notebook(content)
        sheet = read_paper(content)
    except Refused as refusal:
        raise GraderError(f"{path}: {refusal}. Save the notebook again as .ipynb.") from None
    if not sheet:
        raise GraderError(f"{path}: the setup cell is missing or damaged. Copy it back from your original sheet.")
    sheet = as_todays_format(sheet)
    code, limits, say = [cell for cell in cells if cell.is_code], sheet["limits"], sheet["messages"]["check"]
    job, modules = Job(code, sheet, limits["cell_seconds"], limits["memory_mb"]), needed_by(c.source for c in code)
    with _runner(modules) as (run_job, trials, confined):
        run, _ = run_job(job)
        if run.compiled and _disagreements(summary, run):
            run, _ = run_job(replace(job, compile_loops=False))
        repairs = practice_repairs(job, run, trials) if sheet["practice"] and not run.error else []
    if run.error:
        return Checked(False, {}, say["broken"].format(error=run.error))
    parts, answers = _own_parts(sheet, summary), dict(run.answers)
    for name, numbers in summary.written.items():
        if numbers:
            answers[name] = Answer({"text": written_text(None, [cells[number - 1] for number in numbers])})
    states, table = self_check(sheet | {"questions": parts}, answers)
    passed = not run.failures and all(state in ("answered", "correct", "manual") for state in states.values())
    notes = [*repairs, *_notes(sheet, summary, code, run)]
    lost = [name for name in parts if sheet["questions"][name].get("in_cells") and name not in summary.written]
    notes += [say["lost_heading"].format(question=name) for name in lost if states[name] == "missing"]
    if not confined:
        notes.append(say["unconfined"])
    return Checked(passed, states, "\n\n".join([table, *notes, say["ready" if passed else "not_ready"]]))


@contextmanager
def _runner(
    modules: set[str],
) -> Iterator[tuple[Callable[[Job], tuple[Run, Outputs]], Callable[[TrialJob], TrialRunner], bool]]:
    """A function that runs a job, one that starts trials of edited code, and whether they are confined."""
    try:
        sandbox.require_support(confined=True)
        from grader.runner.trusted.pool import Pool  # which only a system with a sandbox can import

        pool = Pool(modules, confined=True)
    except GraderError as refusal:
        log.info("Checking without a sandbox: %s", refusal)
        pool = None
    if pool:
        with closing(pool):
            yield pool.run, pool.trials, True
    else:
        launch = partial(plain.launch, modules)
        yield partial(run_notebook, launch), partial(TrialRunner, launch), False


def _own_parts(sheet: dict[str, Any], summary: Summary) -> dict[str, Any]:
    """Those on the student's paper. Unlike a kernel, we can see whether a written one has cells."""
    parts = sheet["questions"]
    if "shared" in sheet:
        with suppress(ValueError):  # then the cell that signs in fails, and says why
            parts = own_parts(sheet, open_entry(sheet, summary.typed_id or ""))
    return {name: spec | {"in_cells": False} for name, spec in parts.items()}


def _notes(sheet: dict[str, Any], summary: Summary, cells: list[Cell], run: Run) -> list[str]:
    say, limit = sheet["messages"]["check"], sheet["limits"]["cell_seconds"]
    openings = {cell.number: cell.source.strip().partition("\n")[0][:50] for cell in cells}
    notes = []
    for failure in run.failures:
        detail = failure.traceback + failure.summary or sheet["messages"]["stopped"][failure.cause]
        lead = say["failed"].format(cell=failure.cell, opening=openings[failure.cell])
        notes.append("\n    ".join([lead, *detail.splitlines()[-12:]]))
    notes += [
        say["slow"].format(cell=cell, opening=openings[cell], seconds=f"{seconds:.0f}", limit=f"{limit:g}")
        for cell, seconds in run.seconds.items()
        if seconds > min(_SLOW * limit, 30)
    ]
    for question in _disagreements(summary, run):
        rerun = (
            show(run.answers[question].values) if question in run.answers else sheet["messages"]["states"]["missing"]
        )
        notes.append(say["differs"].format(question=question, saved=show(summary.receipts[question]), rerun=rerun))
    if summary.out_of_order and not sheet["practice"]:
        notes.append(say["out_of_order"])
    return notes


def _disagreements(summary: Summary, run: Run) -> list[str]:
    def same(saved: Any, rerun: Any) -> bool:
        if isinstance(saved, list) and isinstance(rerun, list):
            return len(saved) == len(rerun) and all(map(same, saved, rerun))
        numbers = isinstance(saved, int | float) and isinstance(rerun, int | float)
        return math.isclose(saved, rerun, rel_tol=_SAME, abs_tol=1e-5) if numbers else saved == rerun

    return [
        question
        for question, saved in summary.receipts.items()
        if question not in run.answers
        or not all(same(v, run.answers[question].values.get(n)) for n, v in saved.items())
    ]
