"""The worked solution of each part: its words with the student's own numbers, and code that earns its points."""

from functools import cache
from typing import Any

from grader.errors import GraderError
from grader.kinds.batch import Batch
from grader.kinds.sources import Sources
from grader.model.source import standalone
from grader.portable.capture import BOUNDS
from grader.portable.keys import Key
from grader.portable.shapes import nest
from grader.records.issue import Sample
from grader.sheets import plots
from grader.sheets.blocks import Block
from grader.sheets.posed import Posed, PosedPart, Worded, variables
from grader.sheets.prompts import Prompts
from grader.wording import Wording


class Solutions:
    def __init__(self, wording: Wording, prompts: Prompts, sources: Sources, pictures: bool) -> None:
        self.wording, self.prompts, self.sources, self.pictures = wording, prompts, sources, pictures
        self._source = cache(standalone)

    def own_text(self, posed: Posed, name: str, text: str | None, sample: Sample, key: Key | None) -> str:
        """The instructor's `solution`, which can also use the part's `key`."""
        seen = variables(posed, sample) | ({"key": nest(key.expected)} if key else {})
        return self.prompts.with_pictures(self.prompts.render(name, "solution", text, seen))

    def shared_code(self, posed: Posed, worded: Worded, sample: Sample, keys: dict[str, Key]) -> str:
        """What the parts' solutions call: the model's loss, and a solver."""
        context = worded.contexts[posed.parts[0].name]
        usable = [part for part in posed.parts if not keys[part.name].failure]
        needs = {need for part in usable for need in part.kind.solution_needs(keys[part.name], bool(part.recipe))}
        pieces = [context["load"]]
        if posed.problem and "model" in needs:
            density = self._source(posed.problem.log_density, "log_density")
            pieces = [self.wording.render("code/model.py.j2", **context, density=density)]
        if posed.problem and "fit" in needs:
            others = [name for key in keys.values() for name in key.working.get("problems", [])]
            batch = Batch(posed.dataset, self.sources, [sample])
            models = [self._model(batch, name, context) for name in dict.fromkeys([posed.problem.name, *others])]
            pieces.append(self.wording.render("code/fit.py.j2", **(context | {"models": models})))
        return "\n\n\n".join(filter(None, pieces))

    def blocks(
        self, posed: Posed, part: PosedPart, worded: Worded, sample: Sample, key: Key, before: str
    ) -> list[Block]:
        """`before` is code that goes at the top of its cell."""
        wording, ask = self.wording, part.kind.part.ask
        if key.failure:
            return [Block("markdown", wording.messages["sheet"]["no_key"])]
        context = worded.contexts[part.name] | {"key": key, "working": key.working, "expected": nest(key.expected)}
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
        if key.hessian:
            blocks.append(Block("input", wording.render("code/plot.py.j2", **context, se=key.se)))
        if key.hessian and self.pictures:
            caption = wording.messages["sheet"]["peak_picture"]
            blocks.append(Block("caption", caption))
            blocks += [Block("svg", picture, caption) for picture in plots.peaks(wording, key.expected, key.se, {})]
        return blocks

    def _model(self, batch: Batch, name: str, context: dict[str, Any]) -> dict[str, Any]:
        problem = batch.problem(name)
        start = {name: 0.0 if name in problem.coefficients else p.start for name, p in problem.parameters.items()}
        return {
            "name": name,
            "density": self._source(problem.log_density, "log_density"),
            "start": context["start"] if name == batch.dataset.problem else start,
            "bounds": [BOUNDS[domain] for domain in problem.domains.values()],
            "known": batch.known_to(problem)[0],
            "coefficients": len(problem.coefficients),
        }

    def _function(self, reference: str) -> dict[str, str]:
        function = self.sources.function(reference)
        if function.__name__ != reference.rpartition(":")[2]:
            raise GraderError(
                f"{self.sources.path(reference)}: write {reference} with `def`, so that solutions can show it."
            )
        return {"name": function.__name__, "source": self._source(function, function.__name__)}
