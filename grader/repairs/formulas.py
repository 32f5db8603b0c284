"""Edits of the mathematics: a sign, a factor, a power, a bracket, a function, a term of the model."""

import ast
import re
from collections.abc import Iterator

from grader.repairs.program import Change, Edit, last_name, number
from grader.repairs.roles import Roles

# By operator: what may have been meant, and how soon to try it.
_OPERATORS: dict[type, list[tuple[str, str, int]]] = {
    ast.Add: [("-", "sign", 0), ("*", "operator", 3)],
    ast.Sub: [("+", "sign", 0)],
    ast.Mult: [("/", "operator", 2), ("**", "power", 2), ("+", "operator", 4), ("@", "operator", 5)],
    ast.Div: [("*", "operator", 2)],
    ast.FloorDiv: [("/", "operator", 0)],
    ast.Pow: [("*", "operator", 5)],
    ast.BitXor: [("**", "power", 0)],
    ast.MatMult: [("*", "operator", 4)],
}
_COMPARISONS = {
    ast.Lt: [">", "<="],
    ast.Gt: ["<", ">="],
    ast.LtE: [">", "<"],
    ast.GtE: ["<", ">"],
    ast.Eq: ["!="],
    ast.NotEq: ["=="],
}
_FAMILIES = [
    family.split()
    for family in (
        "mean sum median",
        "reduce_mean reduce_sum",
        "reduce_prod reduce_sum",
        "prod sum",
        "count sum",
        "std var",
        "reduce_std reduce_variance",
        "max min argmax",
        "argmin argmax",
        "log log10 log2 log1p",
        "log exp",
        "log lgamma",
        "gammaln gamma",
        "square abs sqrt",
        "cos sin",
        "sigmoid tanh softplus",
        "logpdf pdf cdf",
        "logpmf pmf cdf",
        "logpdf logpmf",
        "logcdf logpdf",
        "ppf cdf",
        "ones zeros",
        "ones_like zeros_like",
        "maximum minimum",
        "MeanSquaredError MeanAbsoluteError BinaryCrossentropy",
    )
]
_LOSSES = ["mse", "binary_crossentropy", "poisson"]
_ACTIVATIONS = ["sigmoid", "linear", "exponential"]
# Settings by which a library fits another model than the one that was asked for.
_MODEL_SETTINGS = {
    "LogisticRegression": ["penalty=None", "penalty=None, tol=1e-8"],
    "PoissonRegressor": ["alpha=0"],
    "fit": ["floc=0"],
    "cov": ["bias=True"],
    "Dense": ['activation="sigmoid"'],
    "BinaryCrossentropy": ["from_logits=True"],
}
_INTERCEPT = re.compile(r"\w*0|b|bias|intercept")
_REDUCTIONS = ("sum", "mean", "reduce_sum", "reduce_mean")


class Formulas:
    def __init__(self, roles: Roles, n: int) -> None:
        self.roles, self.program, self.n = roles, roles.program, n
        libraries = {module: name for name, module in self.program.modules.items()}
        self.maths = libraries.get("numpy", "np")
        if roles.tapes and "tensorflow" in libraries:
            self.maths = f"{libraries['tensorflow']}.math"

    def of(self, node: ast.AST) -> Iterator[Edit]:
        for rank, kind, *changes in self._proposals(node):
            yield Edit(tuple(changes), kind, rank)

    def _proposals(self, node: ast.AST) -> Iterator[tuple[int, str, *tuple[Change, ...]]]:
        program, parent = self.program, self.program.parent(node)
        if isinstance(node, ast.BinOp):
            yield from self._operation(node)
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            yield 0, "sign", program.rewrite(node, "{}", node.operand)
        elif isinstance(node, ast.Compare):
            for symbol in _COMPARISONS.get(type(node.ops[0]), []):
                yield 1, "comparison", program.operator(node.left, node.comparators[0], symbol)
        elif isinstance(node, ast.Call) and node not in self.roles.answers:
            yield from self._call(node)
        elif isinstance(node, ast.Constant):
            yield from self._constant(node)
        elif isinstance(node, ast.AugAssign) and isinstance(node.op, ast.Add | ast.Sub):
            yield 0, "sign", program.operator(node.target, node.value, "-=" if isinstance(node.op, ast.Add) else "+=")
        if not isinstance(node, ast.expr) or not self._is_quantity(node):
            return
        if isinstance(node, ast.Name | ast.Subscript | ast.Attribute):
            yield from self._variable(node)
        is_term = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Add | ast.Sub)
        is_whole = (
            isinstance(parent, ast.Assign | ast.Return | ast.Lambda | ast.keyword)
            or last_name(parent or node) in _REDUCTIONS
        )
        if is_term and not _is_sum(node):
            yield from self._term(node)
        if is_whole or is_term:
            for name in self._near(node):
                if name in self.roles.left_out and _INTERCEPT.fullmatch(name) and not _is_sum(node):
                    yield -1, "intercept", program.rewrite(node, f"{name} + {{}}")
        if is_whole:
            yield from self._whole(node)

    def _is_quantity(self, node: ast.expr) -> bool:
        parent = self.program.parent(node)
        if not isinstance(getattr(node, "ctx", ast.Load()), ast.Load) or getattr(parent, "func", None) is node:
            return False
        if isinstance(parent, ast.Attribute):
            return parent.attr in _REDUCTIONS
        if isinstance(parent, ast.Subscript) or (isinstance(parent, ast.keyword) and parent.arg in ("dtype", "axis")):
            return False
        if isinstance(node, ast.Name | ast.Attribute):
            root = ast.unparse(node).partition(".")[0]
            return root not in self.program.modules and root not in self.roles.functions
        return isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call | ast.Subscript)

    def _operation(self, node: ast.BinOp) -> Iterator[tuple[int, str, Change]]:
        program, left, right = self.program, node.left, node.right
        for symbol, kind, rank in _OPERATORS.get(type(node.op), []):
            yield rank, kind, program.operator(left, right, symbol)
        if isinstance(node.op, ast.Sub | ast.Div):
            yield 2, "order", program.rewrite(node, "{} - {}" if _is_sum(node) else "{} / {}", right, left)
        if isinstance(node.op, ast.Mult) and not any(isinstance(side, ast.Constant) for side in (left, right)):
            yield 4, "operator", program.rewrite(node, "{} / {}", right, left)
        if isinstance(node.op, ast.Div):
            yield 4, "operator", program.rewrite(node, "{} * {}", right, left)
        kind = "term" if _is_sum(node) else "power" if isinstance(node.op, ast.Pow) else "factor"
        yield 3, kind, program.rewrite(node, "{}", left)
        if kind != "power":
            yield 3, kind, program.rewrite(node, "{}", right)
        yield from ((1, "brackets", change) for change in self._regrouped(node))

    def _regrouped(self, node: ast.BinOp) -> Iterator[Change]:
        rewrite, sign = self.program.rewrite, {ast.Add: "+", ast.Sub: "-", ast.Mult: "*"}.get(type(node.op))
        match node:
            case ast.BinOp(left=ast.BinOp(left=a, op=ast.Div(), right=b), right=c) if sign:
                yield rewrite(node, f"{{}} / ({{}} {sign} {{}})", a, b, c)
            case ast.BinOp(left=ast.UnaryOp(op=ast.USub(), operand=a), right=b) if _is_sum(node):
                yield rewrite(node, f"-({{}} {sign} {{}})", a, b)
            case ast.BinOp(left=ast.Call(args=[a]) as call, op=ast.Pow(), right=b):
                yield rewrite(node, f"{self.program.text(call.func)}({{}}**{{}})", a, b)
        match node:
            case ast.BinOp(
                left=a, right=ast.BinOp(left=b, op=ast.Div() | ast.Pow() | ast.Mult() as inner, right=c)
            ) if _is_sum(node):
                symbol = {ast.Div: " / ", ast.Pow: "**", ast.Mult: " * "}[type(inner)]
                yield rewrite(node, f"({{}} {sign} {{}}){symbol}{{}}", a, b, c)
            case ast.BinOp(left=a, op=ast.Sub(), right=ast.Call(args=[b]) as call) if number(a) is not None:
                yield rewrite(node, f"{self.program.text(call.func)}({{}} - {{}})", a, b)

    def _call(self, call: ast.Call) -> Iterator[tuple[int, str, *tuple[Change, ...]]]:
        program, name = self.program, last_name(call)
        for family in _FAMILIES:
            for other in family if name in family else ():
                if other != name:
                    yield 1, "function", program.rename(call.func, other)
        if name == "abs" and len(call.args) == 1:
            yield 0, "power", program.rewrite(call, "{}**2", call.args[0])
        if len(call.args) == 1 and name not in _REDUCTIONS:
            yield 2, "extra_function", program.rewrite(call, "{}", call.args[0])
        match call:
            case ast.Call(args=[ast.Call(func=ast.Attribute(value=terms, attr="sum" | "mean" as total), args=[])]):
                yield 1, "brackets", program.rewrite(call, f"{program.text(call.func)}({{}}).{total}()", terms)
            case ast.Call(args=[ast.Call(args=[_]) as inner]) if last_name(inner) in _REDUCTIONS:
                yield 1, "brackets", *program.swap(call.func, inner.func)
        given = {word.arg for word in call.keywords}
        for setting in _MODEL_SETTINGS.get(name, []):
            if not given & {word.partition("=")[0] for word in setting.split(", ")}:
                yield 0, "model", program.add_argument(call, setting)
        yield from self._intercept(call)

    def _intercept(self, call: ast.Call) -> Iterator[tuple[int, str, Change]]:
        position = {"GLM": 1, "OLS": 1, "Logit": 1, "Probit": 1, "Poisson": 1}.get(last_name(call))
        if position and len(call.args) > position and isinstance(call.func, ast.Attribute):
            library = self.program.text(call.func.value)
            yield 0, "intercept", self.program.rewrite(call.args[position], f"{library}.add_constant({{}})")
        for word in call.keywords:
            if word.arg in ("fit_intercept", "use_bias"):
                yield -1, "intercept", self.program.put(word.value, "True")

    def _constant(self, node: ast.Constant) -> Iterator[tuple[int, str, Change]]:
        program, value, parent = self.program, number(node), self.program.parent(node)
        if isinstance(node.value, bool):
            yield 2, "model", program.put(node, str(not node.value))
        elif isinstance(node.value, str):
            call = next((last_name(outer) for outer in program.ancestors(node) if isinstance(outer, ast.Call)), "")
            is_other = isinstance(parent, ast.keyword) and parent.arg not in ("loss", "activation")
            quote = program.text(node)[-1]
            for option in [] if is_other else {"compile": _LOSSES, "Dense": _ACTIVATIONS}.get(call, []):
                yield 0, "model", program.put(node, f"{quote}{option}{quote}")
        elif value is not None and isinstance(parent, ast.BinOp):
            for other in dict.fromkeys([value + 1, value * 2, value / 2, value - 1]):
                if other > 0:
                    yield 3, "number", program.put(node, f"{other:g}")
        elif value is not None and isinstance(parent, ast.keyword) and parent.arg == "ddof":
            yield 0, "number", program.put(node, "0")

    def _variable(self, node: ast.expr) -> Iterator[tuple[int, str, Change]]:
        rewrite, parent = self.program.rewrite, self.program.parent(node)
        is_divisor = any(
            isinstance(outer, ast.BinOp) and isinstance(outer.op, ast.Div) and node in ast.walk(outer.right)
            for outer in self.program.ancestors(node)
        )
        is_factor = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Mult)
        is_logged = isinstance(parent, ast.Call) and last_name(parent) == "log"
        yield 1 if is_divisor else 5, "power", rewrite(node, "{}**2")
        yield 2 if is_factor or is_logged else 5, "complement", rewrite(node, "1 - {}")
        yield 2 if is_factor else 6, "term", rewrite(node, "{} - 1")
        yield 5, "factor", rewrite(node, "1 / {}")
        yield 3 if is_divisor or isinstance(parent, ast.Call) else 6, "factor", rewrite(node, "2 * {}")
        yield 6, "term", rewrite(node, "{} + 1")
        yield 6, "power", rewrite(node, "{}**0.5")
        yield 6, "missing_function", rewrite(node, f"{self.maths}.log({{}})")
        yield 5, "sign", rewrite(node, "-{}")
        if is_factor:
            for name in self._near(node):
                yield 7, "term", rewrite(node, f"{{}} - {name}")

    def _term(self, node: ast.expr) -> Iterator[tuple[int, str, Change]]:
        rewrite, parent = self.program.rewrite, self.program.parent(node)
        is_square = "** 2" in ast.unparse(node) or "square" in ast.unparse(node)
        yield 1 if is_square else 4, "factor", rewrite(node, "0.5 * {}")
        yield 4, "factor", rewrite(node, "2 * {}")
        has_total = any(word in ast.unparse(parent or node) for word in ("sum(", "mean("))
        yield 1 if has_total else 6, "factor", rewrite(node, f"{self.n} * {{}}")
        if getattr(parent, "left", None) is node:
            yield 1, "sign", rewrite(node, "-{}")
        for name in self._near(node):
            yield 2 if name in self.roles.unread else 6, "factor", rewrite(node, f"{name} * {{}}")
            yield 7, "factor", rewrite(node, f"(1 - {name}) * {{}}")

    def _whole(self, node: ast.expr) -> Iterator[tuple[int, str, Change]]:
        rewrite = self.program.rewrite
        yield 1, "sign", rewrite(node, "-{}")
        yield 3, "missing_function", rewrite(node, f"{self.maths}.log({{}})")
        for function in ("sqrt", "abs", "exp"):
            yield 4, "missing_function", rewrite(node, f"{self.maths}.{function}({{}})")
        yield 4, "power", rewrite(node, "{}**2")
        yield 4, "factor", rewrite(node, "1 / {}")
        yield 5, "factor", rewrite(node, f"{{}} / {self.n}")
        yield 5, "factor", rewrite(node, f"{self.n} * {{}}")
        total = "reduce_sum" if self.maths.endswith(".math") else "sum"
        if isinstance(self.program.parent(node), ast.Return):
            yield 5, "missing_function", rewrite(node, f"{self.maths}.{total}({{}})")
        for name in self._near(node):
            yield 3 if name in self.roles.unread else 7, "term", rewrite(node, f"{{}} + {name}")
            yield 7, "term", rewrite(node, f"{{}} + {self.maths}.log({name})")
        if isinstance(node, ast.BinOp) and isinstance(node.left, ast.Subscript) and number(node.left.slice) == 1:
            yield 2, "intercept", rewrite(node, "{}[0] + {}", node.left.value, node)

    def _near(self, node: ast.expr) -> list[str]:
        """Variables that are unused, or that the same statement uses."""
        used = {last_name(other) for other in ast.walk(self.program.statement(node))}
        return [name for name in self.roles.variables_at(node) if name in used | self.roles.unread]


def _is_sum(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub)
