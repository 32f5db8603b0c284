"""Interprets a step's statements while TensorFlow records them.

Running the statements themselves under `tf.function` would perform their Python side effects once and then never
again. Here every name, attribute and call is checked before it is used, no namespace of the student's is written to,
and anything unknown raises `Unsupported`.
"""

import ast
import builtins
import inspect
import linecache
from collections import ChainMap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import tensorflow as tf

from grader.runner.child.speedup import allowlist
from grader.runner.child.speedup.inputs import Inputs, Unsupported, is_plain_object, is_students

_MAX_UNROLLED = 100


@dataclass(frozen=True)
class Scope:
    own: ChainMap[str, Any]
    outer: Callable[[str], Any]


@dataclass(frozen=True)
class _Method:
    call: Callable[..., Any]


class Tracer:
    def __init__(self, inputs: Inputs, step: Scope) -> None:
        self.inputs, self._step = inputs, step
        self.watched: list[Any] = []  # what was passed to `tape.watch`

    def run(self, statements: list[ast.stmt], scope: Scope) -> None:
        for statement in statements:
            match statement:
                case ast.Expr(value=value):
                    self.value(value, scope)
                case ast.Assign(targets=targets, value=value):
                    result = self.value(value, scope)
                    for target in targets:
                        self._bind(target, result, scope)
                case ast.AugAssign(target=ast.Name() as target, op=op, value=value):
                    if not isinstance(old := self.value(target, scope), tf.Tensor | int | float):
                        raise Unsupported("a change in place")
                    scope.own[target.id] = self._operate(op, old, self.value(value, scope))
                case ast.For(target=target, iter=items, body=body, orelse=[]):
                    for item in _items(self.value(items, scope)):
                        self._bind(target, item, scope)
                        self.run(body, scope)
                case ast.With(items=[ast.withitem(context_expr=opened, optional_vars=ast.Name() as name)], body=body):
                    if type(tape := self.value(opened, scope)) is not tf.GradientTape:
                        raise Unsupported("a context other than a tape")
                    with tape:
                        scope.own[name.id] = tape
                        self.run(body, scope)
                case ast.Delete(targets=[ast.Name(id=name)]) if isinstance(scope.own.get(name), tf.GradientTape):
                    del scope.own[name]
                case _:
                    raise Unsupported(type(statement).__name__)

    def value(self, node: ast.expr | None, scope: Scope) -> Any:
        of = partial(self.value, scope=scope)
        match node:
            case None:
                return None
            case ast.Constant(value=constant):
                return constant
            case ast.Name(id=name):
                return scope.own[name] if name in scope.own else scope.outer(name)
            case ast.BinOp(left=left, op=op, right=right) | ast.Compare(left=left, ops=[op], comparators=[right]):
                return self._operate(op, of(left), of(right))
            case ast.UnaryOp(op=op, operand=operand):
                return self._operate(op, of(operand))
            case ast.List(elts=parts):
                return self._spread(parts, scope)
            case ast.Tuple(elts=parts):
                return tuple(self._spread(parts, scope))
            case ast.Dict(keys=keys, values=values) if all(isinstance(key, ast.Constant) for key in keys):
                return {of(key): of(value) for key, value in zip(keys, values, strict=True)}
            case ast.Slice(lower=lower, upper=upper, step=step):
                return slice(of(lower), of(upper), of(step))
            case ast.Subscript(value=container, slice=index):
                return _subscript(of(container), of(index))
            case ast.Attribute(value=owner, attr=name) if not name.startswith("_"):
                return self._attribute(of(owner), name)
            case ast.ListComp(elt=element, generators=[ast.comprehension(ifs=[], is_async=0) as loop]):
                inner, results = Scope(scope.own.new_child(), scope.outer), []
                for item in _items(of(loop.iter)):
                    self._bind(loop.target, item, inner)
                    results.append(self.value(element, inner))
                return results
            case ast.Call(func=callee, args=args, keywords=keywords):
                function, positional, named = of(callee), self._spread(args, scope), dict[str, Any]()
                for word in keywords:
                    named |= {word.arg: of(word.value)} if word.arg else of(word.value)
                return self._call(function, positional, named)
        raise Unsupported(type(node).__name__)

    def _spread(self, nodes: list[ast.expr], scope: Scope) -> list[Any]:
        values: list[Any] = []
        for node in nodes:
            values += (
                _items(self.value(node.value, scope)) if isinstance(node, ast.Starred) else [self.value(node, scope)]
            )
        return values

    def _bind(self, target: ast.expr, value: Any, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            scope.own[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            for part, item in zip(target.elts, _items(value), strict=True):
                self._bind(part, item, scope)
        else:
            raise Unsupported(type(target).__name__)

    def _operate(self, op: ast.AST, *operands: Any) -> Any:
        if type(op) not in allowlist.OPERATORS:
            raise Unsupported(type(op).__name__)
        _refuse_code(operands)
        return allowlist.OPERATORS[type(op)](*operands)

    def _attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, ModuleType):
            return self.inputs.read(lambda: getattr(owner, name))
        if is_plain_object(owner):
            member = self.inputs.read(lambda: vars(owner)[name] if name in vars(owner) else vars(type(owner))[name])
            return (
                _Method(partial(self._inline, member, owner))
                if is_students(member) and name not in vars(owner)
                else member
            )
        if isinstance(owner, tf.GradientTape) and name == "watch":
            return _Method(partial(self._watch, owner))
        for kind, attributes, methods in allowlist.MEMBERS:
            if isinstance(owner, kind) and name in attributes.split():
                return getattr(owner, name)
            if isinstance(owner, kind) and name in methods.split():
                return _Method(partial(_call_library, getattr(owner, name)))
        raise Unsupported(name)

    def _watch(self, tape: Any, tensor: Any) -> None:
        for item in tf.nest.flatten(tensor):
            if isinstance(item, tf.Tensor) and not tf.is_symbolic_tensor(item):
                raise Unsupported("a watched tensor that the graph would hold as a constant")
            self.watched.append(item)
        _call_library(tape.watch, tensor)

    def _call(self, function: Any, args: list[Any], named: dict[str, Any]) -> Any:
        if is_plain_object(function):
            function = self._attribute(function, "__call__")
        if isinstance(function, _Method):
            return function.call(*args, **named)
        if is_students(function):
            return self._inline(function, *args, **named)
        if function is len and isinstance(args[0], tf.Tensor):
            return args[0].shape[0]
        if id(function) in allowlist.FUNCTIONS or type(function) in (*allowlist.LOSSES, *allowlist.LAYERS):
            return _call_library(function, *args, **named)
        raise Unsupported(repr(function))

    def _inline(self, function: FunctionType, /, *args: Any, **named: Any) -> Any:
        bound = inspect.signature(function, follow_wrapped=False).bind(*args, **named)
        bound.apply_defaults()
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        names = function.__globals__

        def outer(name: str) -> Any:
            # The step's own assignments are not in the student's namespace while it is traced.
            if name in self._step.own:
                raise Unsupported("a function that reads a name which the step has just bound")
            if name in cells:
                return self.inputs.read(lambda: cells[name].cell_contents)
            return self.inputs.read(lambda: names[name] if name in names else vars(builtins)[name])

        scope, definition = Scope(ChainMap(dict(bound.arguments)), outer), _definition(function)
        if isinstance(definition, ast.Lambda):
            return self.value(definition.body, scope)
        *body, last = definition.body
        self.run(body if isinstance(last, ast.Return) else definition.body, scope)
        return self.value(last.value, scope) if isinstance(last, ast.Return) else None


def _call_library(function: Callable[..., Any], /, *args: Any, **named: Any) -> Any:
    _refuse_code([*args, *named.values()])
    # NumPy writes into `out`, which may also be given by position.
    if "out" in named or (isinstance(function, np.ufunc) and len(args) > function.nin):
        raise Unsupported("a change in place")
    if getattr(function, "__module__", None) == "numpy" and sum(isinstance(arg, np.ndarray) for arg in args[1:]):
        raise Unsupported("a NumPy function of several arrays")
    if isinstance(getattr(function, "__self__", None), np.ndarray) and any(type(arg) is np.ndarray for arg in args):
        raise Unsupported("a NumPy method that is given an array")
    if "keras" in (getattr(function, "__module__", None) or ""):
        # In a graph, Keras sees that a value came from a sigmoid and switches to another formula. Eagerly it cannot.
        args = tuple(map(_hide_sigmoid, args))
        named = {name: _hide_sigmoid(value) for name, value in named.items()}
    return function(*args, **named)


def _hide_sigmoid(value: Any) -> Any:
    is_sigmoid = tf.is_symbolic_tensor(value) and value.op.type == "Sigmoid"
    return tf.identity(value) if is_sigmoid and not hasattr(value, "_keras_logits") else value


def _refuse_code(values: Any) -> None:
    """A library could call a student's function or method, and the tracer would not see what that does."""
    for value in values:
        if is_students(value) or is_plain_object(value):
            raise Unsupported("a student's code passed to a library")
        if isinstance(value, list | tuple | dict):
            _refuse_code(value.values() if isinstance(value, dict) else value)


def _subscript(container: Any, index: Any) -> Any:
    parts = index if isinstance(index, tuple) else (index,)
    _refuse_code([container] if is_plain_object(container) else [])
    ends = [
        end for part in parts for end in ((part.start, part.stop, part.step) if isinstance(part, slice) else (part,))
    ]
    if not all(isinstance(end, allowlist.CONSTANTS) for end in ends):
        raise Unsupported("an index that may be out of range later")
    return container[index]


def _items(value: Any) -> list[Any]:
    if not isinstance(value, list | tuple | range | dict | Iterator | type({}.values()) | type({}.items())):
        raise Unsupported("a loop over something else")
    items: list[Any] = list(islice(value, _MAX_UNROLLED + 1))
    if len(items) > _MAX_UNROLLED:
        raise Unsupported("a long loop")
    return items


def _definition(function: FunctionType) -> ast.FunctionDef | ast.Lambda:
    code = function.__code__
    found = [
        node
        for node in ast.walk(ast.parse("".join(linecache.getlines(code.co_filename))))
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and (getattr(node, "name", "<lambda>"), node.lineno) == (code.co_name, code.co_firstlineno)
    ]
    if len(found) != 1:
        raise Unsupported("a function whose source is unclear")
    return found[0]
