"""Reads a cell as a list of top-level statements, each with the names that it may read and change.

Nothing is run. Where the text leaves doubt, a name counts as read or changed.
"""

import ast
import re
import warnings
from dataclasses import dataclass, field
from functools import lru_cache

from grader.records.submission import Cell

ANY_PART = "*"  # an answer whose question is computed, as in a loop or a helper
ANY_KEYWORD = "**"
FILES = "<files>"  # stands for whatever the notebook saves and loads
MAX_PARSED = 200_000  # characters of one cell; a longer one is read as loose words

# These run their cell as Python. Any other cell magic hands it to something else.
_PYTHON_MAGIC = re.compile(r"%%(?:time|timeit|capture|prun)\b")
_CELL_MAGIC = re.compile(r"\A(?:[ \t]*(?:#.*)?\n)*[ \t]*(%%.*)")
_LINE_MAGICS = [
    (re.compile(r"^([ \t]*)%(?:time|timeit|prun)[ \t]+(?=\w)", re.MULTILINE), r"\1"),
    (re.compile(r"^([ \t]*)%(?:run|load|store)\b.*", re.MULTILINE), r"\1exec('')"),
    (re.compile(r"^([ \t]*)(?:%[A-Za-z]|![^=]|\?|pip ).*", re.MULTILINE), r"\1pass"),
    (re.compile(r"^([ \t]*\w+[ \t]*=[ \t]*)[!%].*", re.MULTILINE), r"\1None"),
]
_ANSWER = re.compile(r"""\.answer\(\s{0,99}(?:question\s?=\s?)?["'‘“]([\w.-]{1,80})["'’”]\s{0,99},([^)]{1,2000})""")
_BLANKS = re.compile(r"\w{1,60} ?= ?(?:\.\.\.|…)|\.\.\.|…|[\s,]")
_CHANGES_ITS_OBJECT = re.compile(
    r"append|extend|insert|pop|remove|clear|sort|reverse|update|setdefault|add|fill|put|resize"
    r"|assign\w*|(?:partial_)?fit\w*|set_\w+|step|\w+[^_]_"
)
_ONLY_LOOKS = re.compile(
    r"print|display|len|str|repr|float|int|round|type|format|numpy|item|detach|tolist|summary|predict\w*|evaluate"
    r"|score|get_\w+|save\w*|\w*plot\w*|scatter|hist|show|a[sn]*array|array|mean|exp|log|sqrt"
)
_SWITCHES_A_MODE = re.compile(r"\w*(?:enable|disable)_\w+|set_floatx|set_default_\w+")
_TRAINS = re.compile(r"minimi[sz]e|optimi[sz]e|train\w*")
_MAKES_PARAMETERS = re.compile(r"(?:zeros|ones|full|empty)(?:_like)?|\w*(?:variable|model)|requires_grad_|add_weight")
_WRAPS_A_FUNCTION = ("partial", "function", "jit", "grad", "value_and_grad")
_SAVES = re.compile(r"save(?!fig)\w*|to_(?:csv|pickle|json|excel)|dump|write\w*|chdir|mkdir|makedirs")
_LOADS = re.compile(r"load\w*|read\w*|genfromtxt|open")
_PLAIN_CLASSES = ("DataFrame", "Series", "Path", "NormalDist")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass
class Effects:
    reads: set[str] = field(default_factory=set)
    assigns: set[str] = field(default_factory=set)
    changes: set[str] = field(default_factory=set)  # in place, as by `w[0] = 1` or `w.assign(1)`
    passes: set[str] = field(default_factory=set)  # to a call that would update a variable or a model among them
    calls: list[tuple[str, set[str]]] = field(default_factory=list)  # a function's name, and those in its arguments
    answers: set[tuple[str, str]] = field(default_factory=set)  # part and keyword
    texts: set[str] = field(default_factory=set)  # string literals, which may name a part
    makes_object: bool = False  # such as a variable, a model or an optimiser
    changes_arguments: bool = False  # of a function's body
    switches_mode: bool = False  # of a library, such as TensorFlow's NumPy behaviour
    assigns_unknown: bool = False  # as `import *` and `exec` do

    def add(self, other: "Effects") -> None:
        for name, value in vars(other).items():
            mine = getattr(self, name)
            setattr(self, name, mine + value if isinstance(value, list) else mine | value)


@dataclass
class Statement:
    now: Effects = field(default_factory=Effects)
    later: Effects = field(default_factory=Effects)  # of the functions that it defines, whenever they are called
    replaces: set[str] = field(default_factory=set)  # names whose earlier value is surely gone
    imports: set[str] = field(default_factory=set)
    sources: dict[str, set[str]] = field(default_factory=dict)  # by assigned name: those in its value
    aliases: dict[str, set[str]] = field(default_factory=dict)  # of these, the ones that it holds uncopied
    is_plain_call: bool = False
    is_definition: bool = False  # an assignment, `def` or `class`, which does not yet call what it defines
    parsed: bool = True


def runs_as_python(cell: Cell) -> bool:
    magic = _CELL_MAGIC.match(cell.source)
    return cell.is_code and (not magic or bool(_PYTHON_MAGIC.match(magic[1])))


def answers_in_text(text: str) -> list[tuple[str, str]]:
    """The part and the text of each `exam.answer` that was filled in, in text that need not be Python."""
    return [(found[1], found[0]) for found in _ANSWER.finditer(text) if _BLANKS.sub("", found[2])]


@lru_cache(maxsize=20_000)
def read_statements(source: str) -> list[Statement]:
    """Numbered as the runner numbers them. A cell that does not parse is one statement."""
    if magic := _CELL_MAGIC.match(source):
        source = source[magic.end() :]
    if len(source) <= MAX_PARSED:
        without_magics = source
        for pattern, replacement in _LINE_MAGICS:
            without_magics = pattern.sub(replacement, without_magics)
        for text in (source, without_magics):
            try:
                with warnings.catch_warnings(action="ignore"):
                    return [_statement(node) for node in ast.parse(text).body]
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                continue
    words = set(re.findall(r"[^\W\d]\w*", source))
    answers = {(part, ANY_KEYWORD) for part, _ in answers_in_text(source)}
    return [Statement(Effects(reads=words, changes=words, answers=answers), parsed=False)]


def _statement(node: ast.stmt) -> Statement:
    statement = Statement(is_plain_call=isinstance(node, ast.Expr))
    statement.is_definition = isinstance(node, ast.Assign | ast.AnnAssign | ast.FunctionDef | ast.ClassDef)
    _visit(node, statement.now, statement)
    # A loop that sets `loss` before it reads it owes nothing to the `loss` of an earlier question.
    statement.now.reads &= _read_before_set(node, statement.replaces)
    if isinstance(node, ast.Expr) and _TRAINS.fullmatch(_callee(node.value)):
        statement.now.changes |= _handed(*ast.iter_child_nodes(node.value))
    return statement


def _read_before_set(node: ast.AST, known: set[str]) -> set[str]:
    """The names whose earlier value a statement may read. Adds those it sets to `known`. A loop is taken to run."""
    match node:
        case ast.For(iter=first, target=target, body=body, orelse=[]):
            steps: list[ast.AST] = [first, target, *body]
        case ast.While(test=first, body=body, orelse=[]):
            steps = [first, *body]
        case ast.With(items=items, body=body):
            steps = [*items, *body]
        case ast.If() | ast.Try() | ast.ExceptHandler() | ast.For() | ast.While() | ast.Match():
            # Any branch may be skipped, so what it sets is not known afterwards.
            return {name for child in ast.iter_child_nodes(node) for name in _read_before_set(child, set(known))}
        case _:
            alone = Statement()
            _visit(node, alone.now, alone)
            read = (alone.now.reads | alone.later.reads) - known
            known |= alone.now.assigns
            return read
    return {name for step in steps for name in _read_before_set(step, known)}


def _visit(node: ast.AST, effects: Effects, statement: Statement) -> None:
    if isinstance(node, (*_FUNCTIONS, *_COMPREHENSIONS, ast.ClassDef)):
        _visit_scope(node, effects, statement)
        return
    match node:
        case ast.Name(id=name, ctx=ast.Load()):
            effects.reads.add(name)
        case ast.Name(id=name):
            effects.assigns.add(name)
        case ast.Constant(value=str(text)):
            effects.texts.add(text)
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
            effects.changes |= _root(node)
        case ast.AugAssign(target=target):
            effects.reads |= _root(target)
            effects.changes |= _root(target)
        case ast.Import(names=names) | ast.ImportFrom(names=names):
            imported = {alias.asname or alias.name.partition(".")[0] for alias in names}
            effects.assigns_unknown |= "*" in imported
            effects.assigns |= imported
            statement.imports |= imported
        case ast.Assign(value=ast.Attribute(attr="answer")):
            statement.later.answers.add((ANY_PART, ANY_KEYWORD))
        case ast.Call(func=ast.Attribute(value=ast.Name(id="exam"), attr="data"), args=[ast.Constant()]):
            return  # asking for a question's data is no attempt at it
        case ast.Call():
            _note_call(node, effects)
    if effects is statement.now:
        _note_sources(node, statement)
    for child in ast.iter_child_nodes(node):
        _visit(child, effects, statement)


def _visit_scope(node: ast.AST, effects: Effects, statement: Statement) -> None:
    """Names that are local to a function, a class or a comprehension say nothing of the notebook's own."""
    inner = Effects()
    for child in ast.iter_child_nodes(node):
        _visit(child, inner, statement)
    shared = {name for found in ast.walk(node) if isinstance(found, ast.Global) for name in found.names}
    arguments = {found.arg for found in ast.walk(node) if isinstance(found, ast.arg)}
    local = (inner.assigns | arguments) - shared
    if isinstance(node, _FUNCTIONS):
        # A default value is read outside, even under its parameter's name.
        local -= _names(node.args)
    # A local name may be an alias of anything that the scope can reach.
    if inner.changes & local:
        inner.changes_arguments = True
        inner.passes |= inner.reads
    elif inner.passes & local:
        inner.passes |= inner.reads
    for names in (inner.reads, inner.assigns, inner.changes, inner.passes):
        names -= local
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        effects.assigns.add(node.name)
        outside = [*node.decorator_list, *(node.bases if isinstance(node, ast.ClassDef) else [node.args])]
        effects.reads |= _names(*outside)
    if isinstance(node, _COMPREHENSIONS) or effects is not statement.now:
        effects.add(inner)
        return
    statement.later.add(inner)
    if isinstance(node, ast.Lambda):
        effects.reads |= inner.reads


def _note_call(call: ast.Call, effects: Effects) -> None:
    function, keywords = call.func, {keyword.arg or ANY_KEYWORD: keyword.value for keyword in call.keywords}
    name = _callee(call)
    receiver = _root(function) if isinstance(function, ast.Attribute) else set()
    arguments = _handed(*call.args, *keywords.values())
    if name == "answer" and receiver:
        asked = call.args[0] if call.args else keywords.pop("question", None)
        part = str(asked.value) if isinstance(asked, ast.Constant) else ANY_PART
        given = [*keywords.items(), *((ANY_KEYWORD, value) for value in call.args[1:])]
        effects.answers |= {(part, word) for word, value in given if getattr(value, "value", None) is not ...}
        return
    effects.calls += [(callee, arguments) for callee in _root(function)]
    if _CHANGES_ITS_OBJECT.fullmatch(name) or "inplace" in keywords:
        effects.changes |= receiver
    if name in ("shuffle", "copyto", "setattr") or "out" in keywords:
        effects.changes |= arguments
    if not _ONLY_LOOKS.fullmatch(name) and not receiver & {"plt", "sns", "ax", "px"}:
        effects.passes |= receiver | arguments
    if _SAVES.fullmatch(name):
        effects.changes.add(FILES)
    if _LOADS.fullmatch(name) or _SAVES.fullmatch(name):
        effects.reads.add(FILES)
    is_class = name[:1].isupper() and name not in _PLAIN_CLASSES
    effects.makes_object |= is_class or bool(_MAKES_PARAMETERS.fullmatch(name)) or "requires_grad" in keywords
    effects.switches_mode |= bool(_SWITCHES_A_MODE.fullmatch(name))
    effects.assigns_unknown |= name in ("exec", "globals")


def _note_sources(node: ast.AST, statement: Statement) -> None:
    match node:
        case ast.Assign(targets=targets, value=value):
            names = {name for target in targets for name in _aliased(target)}
        case ast.For(target=target, iter=value) | ast.AnnAssign(target=target, value=ast.expr() as value):
            names = _aliased(target)
        case ast.withitem(optional_vars=ast.expr() as target, context_expr=value):
            names = _aliased(target)
        case ast.Call(func=ast.Attribute(attr="append" | "extend"), args=[value]):
            names = _root(node.func)
        case _:
            return
    for name in names:
        statement.sources.setdefault(name, set()).update(_names(value))
        statement.aliases.setdefault(name, set()).update(_aliased(value))


def _aliased(node: ast.AST) -> set[str]:
    match node:
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Dict(values=items):
            return {name for item in items for name in _aliased(item)}
        case ast.Attribute(value=value) | ast.Subscript(value=value) | ast.Starred(value=value):
            return _aliased(value)
        case ast.Call() if _callee(node) in _WRAPS_A_FUNCTION:
            return _names(*node.args)
    return {node.id} if isinstance(node, ast.Name) else set()


def _callee(node: ast.AST) -> str:
    """The last word of what a call names: `fit` in `net.fit(x)`."""
    function = node.func if isinstance(node, ast.Call) else None
    return function.attr if isinstance(function, ast.Attribute) else getattr(function, "id", "")


def _handed(*nodes: ast.AST) -> set[str]:
    """The names in a call's arguments, less those that arrive only as a copy, as in `float(mu)`."""
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    for node in nodes:
        if _callee(node) not in ("numpy", "item", "tolist", "float", "int", "len", "str"):
            names |= _handed(*ast.iter_child_nodes(node))
    return names


def _root(node: ast.AST) -> set[str]:
    """The name that a chain such as `net.layers[0].build()` starts from, if there is one."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return {node.id} if isinstance(node, ast.Name) else set()


def _names(*nodes: ast.AST) -> set[str]:
    return {found.id for node in nodes for found in ast.walk(node) if isinstance(found, ast.Name)}
