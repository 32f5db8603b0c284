"""The worked solution of each part: its words with the student's own numbers, and code that earns its points."""

from functools import cache
from typing import Any

from grader.errors import GraderError
from grader.kinds.batch import Batch
from grader.kinds.sources import Sources, as_written
from grader.model.elements import grouped
from grader.model.source import standalone
from grader.portable.keys import Key
from grader.portable.shapes import nest
from grader.records.issue import Sample
from grader.sheets import plots
from grader.sheets.blocks import Block
from grader.sheets.model_code import ModelCode, takes_known
from grader.sheets.posed import Posed, PosedPart, Worded, variables
from grader.sheets.prompts import Prompts
from grader.wording import Wording

_MOST_PLOTS = 12


class Solutions:
    def __init__(self, wording: Wording, prompts: Prompts, sources: Sources, pictures: bool) -> None:
        self.wording, self.prompts, self.sources, self.pictures = wording, prompts, sources, pictures
        self._source, self._model_code = cache(standalone), ModelCode(wording)

    def own_text(self, posed: Posed, name: str, text: str | None, sample: Sample, key: Key | None) -> str:
        """The instructor's `solution`, which can also use the part's `key`."""
        seen = variables(posed, sample) | ({"key": nest(key.expected)} if key else {})
        return self.prompts.with_pictures(self.prompts.render(name, "solution", text, seen))

    def solver(self, asked: list[Posed], keys: dict[str, Key]) -> list[Block]:
        """The general solver, if any solution calls it. It is too long for print, which gets a sentence."""
        if not any("fit" in _needs(posed, keys) for posed in asked):
            return []
        sentence = self.wording.messages["worked"]["solver_in_print"]
        return [Block("input", self.wording.render("code/solver.py.j2")), Block("caption", sentence)]

    def shared_code(self, posed: Posed, worded: Worded, sample: Sample, keys: dict[str, Key]) -> str:
        """What the parts' solutions call: the model's loss, its estimator, or `fit`."""
        if not (needs := _needs(posed, keys)):
            return posed.load
        others = [name for key in keys.values() for name in key.working.get("problems", [])]
        context = _for_code(posed, worded.contexts[posed.parts[0].name])
        return self._model_code.render(Batch(posed.dataset, self.sources, [sample]), others, needs, context)

    def blocks(
        self, posed: Posed, part: PosedPart, worded: Worded, sample: Sample, key: Key, before: str
    ) -> list[Block]:
        """`before` is code that goes at the top of its cell."""
        wording, ask = self.wording, part.kind.part.ask
        if key.failure:
            return [Block("markdown", wording.messages["sheet"]["no_key"])]
        context = _for_code(posed, worded.contexts[part.name]) | {"key": key, "expected": nest(key.expected)}
        context["working"] = {name: _readable(value, posed) for name, value in key.working.items()}
        explanation = wording.render(f"explain/{ask}.md.j2", **context, derivation=worded.derivation)
        own = self.own_text(posed, part.name, part.keys.solution, sample, key)
        # The other kinds' explanations end with their answers.
        numbers = key.expected if ask in ("estimate", "inference", "value", "likelihood") else {}
        derivation = "\n\n".join(filter(None, [own, self.prompts.with_pictures(explanation)]))
        result = wording.render("solution.md.j2", derivation=derivation, expected=numbers, se=key.se)
        functions = [self._function(reference) for reference in part.kind.files()[:1]]
        code = wording.render(f"code/{ask}.py.j2", **context, functions=functions)
        blocks = [Block("markdown", result)]
        if before or code:
            blocks.append(Block("code", "\n\n\n".join(filter(None, [before, code]))))
        has_peak = bool(key.hessian) and not posed.dataset.penalty
        if has_peak and not context["shapes"]:
            blocks.append(Block("input", wording.render("code/plot.py.j2", **context, se=key.se)))
        if has_peak and self.pictures and len(key.expected) <= _MOST_PLOTS:
            caption = wording.messages["sheet"]["peak_picture"]
            blocks.append(Block("caption", caption))
            blocks += [Block("svg", picture, caption) for picture in plots.peaks(wording, key.expected, key.se, {})]
        return blocks

    def _function(self, reference: str) -> dict[str, str]:
        function = as_written(self.sources.function(reference))
        if function.__name__ != reference.rpartition(":")[2]:
            raise GraderError(
                f"{self.sources.path(reference)}: write {reference} with `def`, so that solutions can show it."
            )
        return {"name": function.__name__, "source": self._source(function, function.__name__)}


def _needs(posed: Posed, keys: dict[str, Key]) -> set[str]:
    usable = [part for part in posed.parts if posed.problem and not keys[part.name].failure]
    return {need for part in usable for need in part.kind.solution_needs(keys[part.name], bool(part.recipe))}


def _for_code(posed: Posed, context: dict[str, Any]) -> dict[str, Any]:
    columns = ", ".join(f'"{column}": {column}' for column in posed.dataset.columns)
    return context | {
        "initial": nest(context["start"]),
        "objective": "mean_loss" if posed.dataset.penalty else "mean_nll",
        "sample": f"{{{columns}}}",
        "takes_known": takes_known(posed.problem),
    }


def _readable(value: Any, posed: Posed) -> Any:
    """A point's elements are gathered into arrays."""
    return grouped(value, posed.dataset.domains) if isinstance(value, dict) else value
