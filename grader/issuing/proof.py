"""Proves a question before it is issued: its solution earns full marks, and the shared notebook repeats its draw."""

import builtins
import hashlib
import json
import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from grader.config.exam import ExamConfig
from grader.issuing.as_notebook import Crash, away_from, crash_of, own_import, run_cell
from grader.issuing.blame import line_of_chance, line_of_code, line_of_text
from grader.keys.class_table import ClassTable
from grader.keys.drawing import Drawing
from grader.keys.secret import Secret
from grader.kinds.sources import Sources
from grader.portable.capture import record
from grader.portable.draws import fingerprint
from grader.portable.judge import judge
from grader.portable.keys import Key
from grader.portable.records import Answer
from grader.portable.shapes import base_name
from grader.portable.shared import redraw
from grader.records.issue import Sample
from grader.sheets.compose import Composer
from grader.sheets.posed import Posed, PosedPart

log = logging.getLogger(__name__)

_FILE_CURE = "A notebook has none of your files. Write what it needs into this file itself."
_CARRY_CURE = (
    "A notebook carries the function alone, with the imports, functions and plain assignments that it uses. "
    "Give each value that it needs one assignment at the top of the file."
)
_MAX_SHOWN = 200  # characters of an answer


@dataclass(frozen=True)
class Failure:
    """It names no line, so that it can be kept while lines move."""

    part: str
    crash: Crash | None = None
    shortfall: str = ""  # where the solution ran, what it handed in beside the key

    def to_json(self) -> list[Any]:
        return [self.part, vars(self.crash) if self.crash else None, self.shortfall]

    @classmethod
    def from_json(cls, stored: list[Any]) -> "Failure":
        return cls(stored[0], Crash(**stored[1]) if stored[1] else None, stored[2])


class Proof:
    """Of one question, on one sample."""

    def __init__(
        self, composer: Composer, sources: Sources, posed: Posed, sample: Sample, keys: dict[str, Key]
    ) -> None:
        self.exam: ExamConfig = composer.exam
        self.sources, self.posed, self.sample, self.keys = sources, posed, sample, keys
        self.parts = [part for part in posed.parts if not (keys[part.name].failure or part.kind.part.marking.void)]
        solution = composer.solution_code(posed, sample, keys)
        self.cells = solution if any(part.kind.part.ask != "written" for part in self.parts) else {}

    @property
    def stamp(self) -> str:
        """Of all that the outcome depends on. Wording is not among it."""
        parts = [[part.kind.part.stamp, part.settings.atol, part.settings.rtol] for part in self.parts]
        inputs = json.dumps([vars(self.posed.dataset), parts, self.cells], sort_keys=True, default=str)
        return hashlib.sha256(inputs.encode()).hexdigest()[:16]

    def run(self) -> Failure | None:
        log.info("%s: running its solution", self.posed.question.id)
        exam, folder = _Exam(self.posed, self.sample), self.exam.folder
        namespace = {"__name__": "__main__", "exam": exam}
        with away_from(folder, "\n".join(self.cells.values())), np.errstate(all="ignore"):
            for name, code in self.cells.items():
                try:
                    crash = own_import(folder, code)
                    run_cell(code, namespace, name)
                except Exception as error:
                    crash = crash_of(error)
                if crash:
                    return Failure(name, crash)
            judged = [self._judge(part, exam.answers[part.name]) for part in self.parts]
        return next(filter(None, judged), None)

    def explain(self, failure: Failure) -> str:
        name, crash, files = failure.part, failure.crash, self._own_files()
        if crash:
            said = f"The solution of {name} fails in a notebook: {crash.summary}."
            if place := line_of_code(crash.lines, files):
                cure = _FILE_CURE if crash.needs_file else _CARRY_CURE if ".py, line" in place else ""
                return f"{place}: {said} {cure}".strip()
            at = f" It stops at `{crash.lines[0]}`." if crash.lines else ""
            cure = "If that line uses a name from your problem or your keys, choose another name."
            return str(self.exam.error_in(name, "", f"{said}{at} {cure}"))
        said = f"The solution of {name} does not earn full marks: {failure.shortfall}."
        if place := line_of_chance("\n".join(self.cells.values()), files):
            return f"{place}: {said} This line gives other numbers each time. Compute the key without chance."
        part = next(part for part in self.parts if part.name == name)
        if "tolerance" in part.keys.model_fields_set:
            return str(self.exam.error_in(name, "tolerance", f"{said} Widen the tolerance."))
        if part.kind.files():
            return str(self.exam.error_in(name, "key", f"{said} {_CARRY_CURE} Or else widen 'tolerance'."))
        cure = "If the likelihood has several peaks, move 'start' nearer to the true values."
        return str(self.exam.error_in(name, "start", f"{said} {cure} {_CARRY_CURE}"))

    def check_redraw(self, drawing: Drawing, secret: Secret, seed: str) -> str | None:
        """Why signing in to the shared notebook would not give this sample, which was drawn from `seed`."""
        id_, sample, folder = self.posed.question.id, self.sample, self.exam.folder
        recipes = ClassTable(secret, {id_: drawing}, {}).content()["recipes"]
        if "sampler" not in recipes.get(id_, {}):
            return None
        code, files = recipes[id_]["sampler"], self._own_files()
        draws = {id_: [sample.attempt, fingerprint(sample.data), drawing.sampler_known(sample.known)]}
        sheet = {"shared": {"recipes": recipes}, "messages": {"other_data": "the data come out differently"}}
        try:
            with away_from(folder, code):
                redraw(sheet, {"seed": seed, "draws": draws})
            crash = own_import(folder, code)
        except Exception as error:
            crash = crash_of(error, code)
        if not crash:
            return None
        said = f"The shared notebook cannot repeat the draw of {id_}"
        if not crash.lines and (place := line_of_chance(code, files)):
            return f"{place}: {said}, since this line gives other numbers each time. Draw with `rng` alone."
        place = line_of_code([*crash.lines, "def sample(rng, truth, n):"], files)
        why = crash.summary if crash.lines else "it gets other data"
        problem = self.sources.bank.path(drawing.dataset.problem or "")
        return f"{place or problem}: {said}: {why}. {_FILE_CURE if crash.needs_file else _CARRY_CURE}"

    def check_names(self, later: "Proof") -> str | None:
        """A notebook's questions share their variables, so a parameter called `max` breaks a later `max(...)`."""
        dataset, code = self.posed.dataset, "\n".join(later.cells.values())
        for name in [*dataset.columns, *map(base_name, dataset.domains)]:
            is_called = hasattr(builtins, name) and re.search(rf"(?<![\w.]){name}\(", code)
            if is_called and re.search(rf"^(\w+, )*{name}(, \w+)* = ", "\n".join(self.cells.values()), re.MULTILINE):
                place = line_of_text([f'"{name}":', f"'{name}':", f"{name}="], self._own_files())
                hidden = f"hides Python's own {name}() from the solution of {later.posed.question.id}"
                return f"{place or dataset.problem}: The name '{name}' {hidden}. Choose another."
        return None

    def _judge(self, part: PosedPart, answer: Answer) -> Failure | None:
        judgement = judge(part.kind.part.fields, answer, self.keys[part.name], part.settings)
        if judgement.share == 1 or part.kind.part.ask == "written":
            return None
        given, wanted = (_shown(values) for values in (answer.values, judgement.reference))
        return Failure(part.name, shortfall=f"it gives {given}, and the key is {wanted}")

    def _own_files(self) -> list[Path]:
        sources = self.sources
        problems = [name for name in sources.bank.paths if sources.is_own(name)]
        problems.sort(key=lambda name: name != self.posed.dataset.problem)
        files = [sources.path(reference) for part in self.posed.parts for reference in part.kind.files()]
        files += [sources.bank.path(name) for name in problems if name in self._problem_names()]
        return [*dict.fromkeys(files), *sorted(self.exam.folder.glob("templates/**/[!.]*.py.j2"))]

    def _problem_names(self) -> set[str | None]:
        fitted = [name for key in self.keys.values() for name in key.working.get("problems", [])]
        return {self.posed.dataset.problem, *fitted}


class _Exam:
    """What a solution uses of a sheet's `exam`, without the receipts."""

    def __init__(self, posed: Posed, sample: Sample) -> None:
        self._columns = [sample.data[name] for name in posed.dataset.columns]
        self._fields = {part.name: part.kind.part.fields for part in posed.parts}
        self.answers = {name: Answer() for name in self._fields}

    def data(self, question: str) -> Any:
        arrays = tuple(column.copy() for column in self._columns)
        return arrays if len(arrays) > 1 else arrays[0]

    def answer(self, part: str, /, **given: Any) -> None:
        record(self.answers[part], self._fields[part], given)


def _shown(values: dict[str, Any]) -> str:
    text = ", ".join(f"{name} = {value}" for name, value in values.items()) or "no usable answer"
    return text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]}..."
