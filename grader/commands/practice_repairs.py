"""The repairs that `grader check` shows for a practice sheet."""

import logging
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any

from grader.portable.keys import Key, Settings
from grader.portable.practice import judge_sheet
from grader.portable.records import Answer, Field, question_of
from grader.records.repair import Repair, TrialJob
from grader.records.run import Job, Run
from grader.repairs.cases import Judge, explain, is_only_typed, may_be_repaired
from grader.repairs.scope import programs_for
from grader.repairs.slips import Asked
from grader.runner.trusted.process import RunnerFault
from grader.runner.trusted.trials import TrialRunner
from grader.wording import Wording

log = logging.getLogger(__name__)

# A sheet holds one sample only. To rule out luck, an edit must come this much nearer to the key.
_STRICTER = 10


def practice_repairs(job: Job, run: Run, trials: Callable[[TrialJob], TrialRunner]) -> list[str]:
    """A note for each wrong part whose code was searched."""
    parts, notes = job.sheet["questions"], list[str]()
    if any(failure.cause != "exception" for failure in run.failures):
        return notes
    for name, judgement in judge_sheet(parts, run.answers).items():
        spec, answer = parts[name], run.answers.get(name, Answer())
        fields, settings = [Field(**field) for field in spec["fields"]], Settings(**spec["settings"])
        programs = (
            programs_for(name, job.cells, run.failures, parts) if may_be_repaired(fields, settings, judgement) else []
        )
        if not programs or is_only_typed(programs, answer, settings):
            continue
        columns = job.sheet["data"].get(question_of(name), {}).values()
        rows = next((shape[0] for _, shape, _ in columns), 0)
        # Only steps of descent are to be taken exactly as the question says.
        fitted = "off_by_one/more" not in spec["key"]["mistakes"] and all(field.type != "function" for field in fields)
        asked = Asked(name, question_of(name), [field.name for field in fields], rows, fitted)
        judge = Judge(fields, [Key(**spec["key"])], _stricter(settings))
        code = "\n".join(programs[-1].sources)
        try:
            with closing(
                trials(TrialJob(name, _without_keys(job.sheet), [], rows, code, job.cell_seconds, job.memory_mb))
            ) as runner:
                notes.append(_note(job.sheet, name, explain(asked, answer, programs, judge, runner.run).repair))
        except RunnerFault as fault:
            log.info("%s: no repair could be tried: %s", name, fault)
    return notes


def _stricter(settings: Settings) -> Settings:
    atol, rtol = ({name: value / _STRICTER for name, value in own.items()} for own in (settings.atol, settings.rtol))
    return replace(settings, atol=atol, rtol=rtol)


def _without_keys(sheet: dict[str, Any]) -> dict[str, Any]:
    parts = {name: {"columns": spec["columns"], "fields": spec["fields"]} for name, spec in sheet["questions"].items()}
    return sheet | {"practice": False, "questions": parts}


def _note(sheet: dict[str, Any], part: str, repair: Repair | None) -> str:
    say = sheet["messages"]["repairs"]
    if not repair:
        return say["none"].format(question=part)
    why = Wording(say["language"]).messages["repairs"][repair.edit]
    lines = [say["found"].format(question=part, cell=repair.cell, line=repair.line_number, why=why)]
    lines += [f"- {line}" for line in repair.line.splitlines()]
    lines += [f"+ {line}" for line in repair.becomes.splitlines()]
    return "\n    ".join(lines)
