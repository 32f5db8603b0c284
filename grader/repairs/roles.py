"""Which code is the loss, which is the update, and where a setting's value is written."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from grader.repairs.program import Program, inside, last_name, names_read, number

_MINIMISERS = re.compile(r"minimize\w*|fmin\w*|least_squares|leastsq|curve_fit|root\w*|fsolve|brent\w*|newton|bisect")
_MODELS = {"compile", "Dense", "LogisticRegression", "LinearRegression", "PoissonRegressor", "GLM", "OLS", "Logit"}
_SHOWS = re.compile(r"print|display|plot|scatter|hist|show|figure|subplots?|legend|title|[xy]label|set_postfix")
_ASSIGNS = ("assign", "assign_sub", "assign_add")
_COUNTERS = {"range", "trange", "arange"}
Function = ast.FunctionDef | ast.Lambda
Loop = ast.For | ast.While


class Roles:
    def __init__(self, program: Program, part: str) -> None:
        self.program, self.part = program, part
        self.tapes = [
            block for block in program.all(ast.With) if last_name(block.items[0].context_expr) == "GradientTape"
        ]

    @cached_property
    def answers(self) -> list[ast.Call]:
        """The calls that may hand in this part."""
        return [
            call
            for call in self.program.all(ast.Call)
            if last_name(call) == "answer"
            and getattr(call.args[0] if call.args else None, "value", self.part) == self.part
        ]

    @cached_property
    def editable(self) -> list[ast.AST]:
        """All nodes, less those that only print or plot."""
        shows = list(filter(only_shows, self.program.all(ast.Expr)))
        skipped = set(inside([*shows, *self.program.all(ast.JoinedStr)], ast.AST))
        return [node for node in self.program.nodes if node not in skipped]

    @cached_property
    def loops(self) -> list[Loop]:
        """Those that repeat a step, and not those that walk through the data."""
        counted = [loop for loop in self.program.all(ast.For) if self.counter(loop.iter)]
        return [*(loop for loop in counted if not _walks(loop)), *self.program.all(ast.While)]

    def counter(self, iterable: ast.expr) -> ast.Call | None:
        return next((call for call in inside([iterable], ast.Call) if last_name(call) in _COUNTERS and call.args), None)

    @cached_property
    def repeated(self) -> set[ast.AST]:
        comprehensions = [node for node in self.program.all(ast.ListComp) if self.counter(node.generators[0].iter)]
        return self._with_functions([*self.loops, *comprehensions])

    @cached_property
    def updates(self) -> dict[ast.AST, ast.expr]:
        """Each statement that moves a parameter, with the expression for how far."""
        found: dict[ast.AST, ast.expr] = {}
        for node in self.program.nodes:
            if isinstance(node, ast.Call) and last_name(node) in _ASSIGNS and node.args:
                found[self.program.statement(node)] = node.args[0]
            elif node in self.repeated and (step := _step_of(node)) and number(step) is None:
                found[self.program.statement(node)] = step
        in_tapes = set(inside(self.tapes, ast.AST))
        return {line: step for line, step in found.items() if line not in in_tapes or ".assign" in ast.unparse(line)}

    @cached_property
    def climbs(self) -> bool:
        """Does the update add the gradient?"""
        return any(
            re.search(r"assign_add\((?!-)|assign\([^-]*\+", ast.unparse(statement)) for statement in self.updates
        )

    @cached_property
    def loss(self) -> set[ast.AST]:
        """The loss, the model in it and, in descent by hand, its gradient."""
        calls = self.program.all(ast.Call)
        roots: list[ast.AST] = [line for tape in self.tapes for line in tape.body]
        roots += [call.args[0] for call in calls if _MINIMISERS.fullmatch(last_name(call)) and call.args]
        roots += [call for call in calls if last_name(call) in _MODELS]
        handed_in = [word.value for call in self.answers for word in call.keywords]
        roots += [value for value in handed_in if isinstance(value, ast.Lambda) or self._is_function(value)]
        if not self.tapes:
            roots += [line for loop in self.loops for line in loop.body if not isinstance(line, Loop)]
        found = self._with_functions(roots) - set(inside(self.updates, ast.AST))
        if not self.tapes:
            called = [call.func for call in inside(self.updates.values(), ast.Call)]
            found |= self._with_functions(called)
        return found

    @cached_property
    def model(self) -> set[ast.AST]:
        """What is prepared for the loss beforehand, such as a design matrix."""
        found, names = set[ast.AST](), names_read(*self.loss)
        for line in reversed(self.program.all(ast.Assign)):
            if last_name(line.targets[0]) in names and line not in self.repeated:
                found |= set(ast.walk(line.value))
                names |= names_read(line.value)
        return found - self.loss

    @cached_property
    def bindings(self) -> dict[str, list[ast.expr]]:
        """By name, or by key of a dict: every expression that is given to it."""
        found = defaultdict[str, list[ast.expr]](list)
        for name, value in self._bound():
            found[name].append(value)
        return dict(found)

    def literals_behind(self, node: ast.AST, seen: frozenset[str] = frozenset()) -> list[ast.Constant]:
        """The numbers that set this value, wherever they are written."""
        if isinstance(node, ast.Constant):
            return [node] if number(node) else []
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub | ast.Div | ast.Pow):
            return self.literals_behind(node.left, seen)
        if isinstance(node, ast.BinOp):
            return self.literals_behind(node.left, seen) + self.literals_behind(node.right, seen)
        if isinstance(node, ast.UnaryOp):
            return self.literals_behind(node.operand, seen)
        if isinstance(node, ast.Call):
            wraps = re.fullmatch(r"int|float\d*|constant|cast|\w+Decay", last_name(node))
            given = [*node.args, *(word.value for word in node.keywords)]
            return self.literals_behind(given[0], seen) if wraps and given else []
        name = str(getattr(node.slice, "value", "")) if isinstance(node, ast.Subscript) else last_name(node)
        if name in seen:
            return []
        return [found for value in self.bindings.get(name, []) for found in self.literals_behind(value, seen | {name})]

    def variables_at(self, node: ast.AST) -> list[str]:
        """The student's own variables that could stand here."""
        scopes = {None, *self.program.ancestors(node)}
        return list(dict.fromkeys(name for name, scope in self._variables if scope in scopes))

    @cached_property
    def unread(self) -> set[str]:
        """Variables that are set and never used, which is what naming the wrong one often leaves behind."""
        read = {node.id for node in self.editable if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
        counters = {name.id for name in inside([loop.target for loop in self.program.all(ast.For)], ast.Name)}
        return ({name for name, _ in self._variables} - read - counters) | self.left_out

    @cached_property
    def left_out(self) -> set[str]:
        """Parameters that the loss never uses."""
        made = {
            name for name, values in self.bindings.items() if any(last_name(value) == "Variable" for value in values)
        }
        return made - names_read(*self.loss)

    @cached_property
    def siblings(self) -> dict[str, set[str]]:
        """Names that are listed together, as in `a, b = ...`, or are made by the same call."""
        groups = [
            {last_name(item) for item in node.elts}
            for node in self.program.nodes
            if isinstance(node, ast.Tuple | ast.List)
        ]
        groups += [{argument.arg for argument in node.args} for node in self.program.all(ast.arguments)]
        groups += [{last_name(word.value) for word in call.keywords} for call in self.answers]
        by_stem = defaultdict[str, set[str]](set)
        for name, _ in self._variables:
            by_stem[name[:-1] if len(name) > 1 else name].add(name)
        found = defaultdict[str, set[str]](set)
        for group in [*groups, *by_stem.values()]:
            for name in group:
                found[name] |= group
        return dict(found)

    @cached_property
    def functions(self) -> dict[str, Function]:
        found: dict[str, Function] = {node.name: node for node in self.program.all(ast.FunctionDef)}
        for node in self.program.all(ast.Assign):
            if isinstance(node.value, ast.Lambda):
                found[last_name(node.targets[0])] = node.value
        return found

    @cached_property
    def _variables(self) -> list[tuple[str, ast.AST | None]]:
        found: list[tuple[str, ast.AST | None]] = []
        for node in self.program.nodes:
            if isinstance(node, ast.arg) or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)):
                name = node.arg if isinstance(node, ast.arg) else node.id
                scope = next((outer for outer in self.program.ancestors(node) if isinstance(outer, Function)), None)
                if name not in ("_", "self", *self.functions):
                    found.append((name, scope))
        return found

    def _is_function(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Name) and node.id in self.functions

    def _with_functions(self, roots: Iterable[ast.AST]) -> set[ast.AST]:
        found, waiting = set[ast.AST](), list(roots)
        while waiting:
            nodes = set(ast.walk(waiting.pop())) - found
            found |= nodes
            named = {last_name(node) for node in nodes}
            if any(isinstance(node, ast.Call) and isinstance(node.func, ast.Name) for node in nodes):
                named |= {"__call__", "call", "forward"}  # it may be a model that is called
            waiting += [self.functions[name] for name in named & self.functions.keys()]
        return found

    def _bound(self) -> Iterator[tuple[str, ast.expr]]:
        for node in self.program.nodes:
            match node:
                case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                    yield from zip(map(last_name, targets), values, strict=False)
                case (
                    ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=ast.expr() as value)
                ):
                    yield last_name(target) or "[]", value
                case ast.Dict(keys=keys, values=values):
                    yield from (
                        (str(getattr(key, "value", "{}")), value) for key, value in zip(keys, values, strict=True)
                    )
                case ast.arguments(args=arguments, defaults=defaults):
                    yield from zip((argument.arg for argument in reversed(arguments)), reversed(defaults), strict=False)
                case ast.Call(args=values, keywords=words):
                    yield from ((word.arg, word.value) for word in words if word.arg and last_name(node) != "answer")
                    if function := self.functions.get(last_name(node)):
                        names = [argument.arg for argument in function.args.args if argument.arg != "self"]
                        yield from zip(names, values, strict=False)


def only_shows(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and bool(_SHOWS.fullmatch(last_name(statement.value)))


def _walks(loop: ast.For) -> bool:
    """Its counter picks elements, and nothing in it looks like a step of descent."""
    counters = {name.id for name in inside([loop.target], ast.Name)}
    picks = [node for node in inside(loop.body, ast.Subscript) if isinstance(node.ctx, ast.Load)]
    return any(names_read(node.slice) & counters for node in picks) and "len(" in ast.unparse(loop.iter)


def _step_of(node: ast.AST) -> ast.expr | None:
    """The `d` of `w -= d`, `w = w - d` or `path.append(path[-1] - d)`."""
    match node:
        case ast.AugAssign(op=ast.Add() | ast.Sub(), value=step):
            return step
        case ast.Assign(targets=[target], value=ast.BinOp(left=old, op=ast.Add() | ast.Sub(), right=step)):
            stem = ast.unparse(old)
            return step if stem in ast.unparse(target) or re.search(r"grad", ast.unparse(step)) else None
        case ast.Call(
            func=ast.Attribute(attr="append"),
            args=[ast.BinOp(left=ast.Subscript(), op=ast.Add() | ast.Sub(), right=step)],
        ):
            return step
    return None
