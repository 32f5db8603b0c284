"""Which answers depend on which cells, going by the names that the cells share."""

import builtins
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from grader.records.run import Failure
from grader.records.submission import Cell
from grader.scoring.statements import (
    ANY_PART,
    Effects,
    Statement,
    answers_in_text,
    read_statements,
    runs_as_python,
)

_ALWAYS_THERE = {*vars(builtins), "exam", "display", "get_ipython"}
_SYNTAX_ERRORS = ("SyntaxError", "IndentationError", "TabError")
# Past these, following names could take minutes, so every part counts as depending on every cell.
_MAX_CODE, _MAX_STATEMENTS = 1_000_000, 3_000


@dataclass(frozen=True)
class Step:
    """A statement in its place, with the effects of the functions that it calls."""

    cell: int
    index: int
    statement: Statement
    reads: set[str]
    writes: set[str]
    functions: set[str]  # the notebook's own, which it may call
    answers: set[tuple[str, str]]  # part and keyword
    reads_unknown: bool  # a name that no earlier statement assigns
    assigns_unknown: bool


class Dependence:
    def __init__(self, cells: list[Cell], failures: list[Failure], parts: Collection[str]) -> None:
        self._failures = {failure.cell: failure for failure in failures}
        self._idle = {cell.number for cell in cells if not runs_as_python(cell)}
        self._parts, self.steps = set(parts), list[Step]()
        self._too_long = sum(len(cell.source) for cell in cells if cell.is_code) > _MAX_CODE
        if self._too_long:
            return
        names = _Names(parts)
        for cell in cells:
            runs = cell.number not in self._idle
            statements = read_statements(cell.source) if runs or is_idle_code(cell) else []
            if len(self.steps) + len(statements) > _MAX_STATEMENTS:
                self._too_long = True
                return
            self.steps += [names.step(cell.number, at, statement, runs) for at, statement in enumerate(statements)]

    def attempted(self) -> set[str]:
        return self._parts if self._too_long else {part for step in self.steps for part, _ in step.answers}

    def on_failure(self, failure: Failure) -> set[str]:
        """The parts whose answer might differ if the cell had run to its end."""
        return self._reached(
            lambda step: step.cell == failure.cell and (step.index >= failure.statement or not step.statement.parsed)
        )

    def on_idle(self, cell: int) -> set[str]:
        """The parts whose answer might differ if this cell were run as Python."""
        return self._reached(lambda step: step.cell == cell)

    def on_compiled(self, cells: Collection[int]) -> set[str]:
        """A function that was compiled in one cell stays so in the next."""
        functions = {name for step in self.steps if step.cell in cells for name in step.functions}
        return self._reached(lambda step: step.cell in cells or bool(step.functions & functions))

    def _reached(self, is_start: Callable[[Step], bool]) -> set[str]:
        """Follows the doubt forwards from some statements, through every name that they may have written."""
        if self._too_long:
            return self._parts
        doubted, imported, answers = set[str](), set[str](), set[tuple[str, str]]()
        unknown_doubted, cut_short = False, None
        for step in self.steps:
            statement, failure = step.statement, self._failures.get(step.cell)
            starts = is_start(step)
            never_runs = step.cell in self._idle or (failure and failure.exception in _SYNTAX_ERRORS)
            if never_runs and not starts:
                continue
            if starts or step.cell == cut_short or step.reads & doubted or (unknown_doubted and step.reads_unknown):
                # Importing a module a second time changes nothing.
                doubted |= step.writes - (statement.imports & imported)
                answers |= step.answers
                unknown_doubted |= step.assigns_unknown
                # It may have failed only for want of a doubted name, and the rest of its cell was lost with it.
                if failure and (step.index == failure.statement or not statement.parsed):
                    cut_short = step.cell
            elif not failure or step.index < failure.statement:
                doubted -= statement.replaces
                imported |= statement.imports
                if statement.is_plain_call:
                    answers -= statement.now.answers
        return {part for part, _ in answers}


def is_idle_code(cell: Cell) -> bool:
    """Python in a cell that does not run it, such as one that became Markdown. Prose and formulas do not count."""
    if runs_as_python(cell) or "(" not in cell.source:
        return False
    statements = read_statements(cell.source)
    if not all(statement.parsed for statement in statements):
        return False
    is_file = cell.source.lstrip().startswith(("%%writefile", "%%file"))
    # A heading such as "Answer (b)" parses too, but sets nothing.
    does_work = any(statement.now.assigns or statement.now.changes for statement in statements)
    return bool(answers_in_text(cell.source)) or (does_work and not is_file)


class _Names:
    """What is known of each name, as the notebook is read from the top."""

    def __init__(self, parts: Collection[str]) -> None:
        self.parts = set(parts)
        self.assigned, self.modules = set(_ALWAYS_THERE), set[str]()
        self.objects = set[str]()  # variables, models and the like, which a call may update
        self.bodies: dict[str, Effects] = {}
        self.sources: dict[str, set[str]] = defaultdict(set)
        self.aliases: dict[str, set[str]] = defaultdict(set)
        self.texts: dict[str, set[str]] = defaultdict(set)

    def step(self, cell: int, index: int, statement: Statement, runs: bool) -> Step:
        effects, functions = self._with_calls(statement)
        if runs:
            self._forget(statement.replaces - effects.reads)
        for name, aliases in statement.aliases.items():
            self.aliases[name] |= aliases
        behind = _closure(effects.reads, self.sources)
        reads = _closure(effects.reads, self.aliases) | (behind & self.objects)
        changed = set(effects.changes)
        for callee, arguments in effects.calls:
            if any(body.changes_arguments for body in self._bodies_behind(callee)):
                changed |= arguments
        passed = effects.passes | changed
        passed |= {
            read for name in self.bodies.keys() & _closure(passed, self.aliases) for read in self.bodies[name].reads
        }
        passed = _closure(passed, statement.sources)
        updated = _closure(changed, self.aliases) | (_closure(passed, self.sources) & self.objects)
        writes = effects.assigns | (updated - self.modules - _ALWAYS_THERE)
        if effects.switches_mode:
            writes |= self.modules
        step = Step(
            *(cell, index, statement, reads, writes, functions, self._answers(effects, behind)),
            reads_unknown=bool(effects.reads - self.assigned - effects.assigns),
            assigns_unknown=effects.assigns_unknown,
        )
        if runs:
            self._learn(statement, effects)
        return step

    def _with_calls(self, statement: Statement) -> tuple[Effects, set[str]]:
        """A function reads the notebook's names when it is called, not when it is defined."""
        effects, functions = Effects(), set[str]()
        effects.add(statement.now)
        if statement.now.calls and not statement.is_definition:
            effects.add(statement.later)  # defined and called in one statement, such as a loop
        while found := self._callable(effects) - functions:
            functions |= found
            for name in found:
                effects.add(self.bodies[name])
        return effects, functions

    def _callable(self, effects: Effects) -> set[str]:
        """The notebook's functions that are named, or are behind something that is called or handed to a call."""
        used = {callee for callee, _ in effects.calls}
        used |= _closure(effects.passes, self.aliases) & (self.objects | self.bodies.keys())
        return (effects.reads | _closure(used, self.sources)) & self.bodies.keys()

    def _bodies_behind(self, callee: str) -> list[Effects]:
        return [self.bodies[name] for name in _closure([callee], self.sources) if name in self.bodies]

    def _answers(self, effects: Effects, behind: set[str]) -> set[tuple[str, str]]:
        """A computed question is any that is named nearby, or else any at all."""
        named = effects.texts.union(*(self.texts[name] for name in behind)) & self.parts
        return {
            (part, keyword)
            for asked, keyword in effects.answers
            for part in ((named or self.parts) if asked == ANY_PART else [asked])
        }

    def _forget(self, names: set[str]) -> None:
        for name in names:
            for known in (self.bodies, self.sources, self.aliases, self.texts):
                known.pop(name, None)
            self.objects.discard(name)
            self.modules.discard(name)

    def _learn(self, statement: Statement, effects: Effects) -> None:
        self.assigned |= effects.assigns
        self.modules |= statement.imports & statement.now.assigns
        for name, sources in statement.sources.items():
            self.sources[name] |= sources
            self.texts[name] |= effects.texts & self.parts
        if effects.makes_object:
            self.objects |= (effects.assigns | statement.sources.keys()) - self.modules
        if statement.later != Effects():
            self.bodies |= dict.fromkeys(statement.now.assigns - self.modules, statement.later)


def _closure(names: Iterable[str], links: dict[str, set[str]]) -> set[str]:
    found, waiting = set(names), list(names)
    while waiting:
        new = links.get(waiting.pop(), set()) - found
        found |= new
        waiting += new
    return found
