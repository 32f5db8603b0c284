"""Puts a quasi-Newton method in place of a training loop, to see where the student's own loss has its optimum."""

import ast
import copy
import itertools
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from grader.portable.records import Array

OPTIMISE = "__optimise__"
_EAGER_EVALUATIONS = 12  # a search that takes longer is worth a graph
_MAX_SETBACKS = 8
_MAX_PARAMETERS = 200
_FAR = 1000  # times the size of the start; a loss that leads this far has no optimum


def offer_losses(tree: ast.Module) -> None:
    """Before each tape whose gradient is taken, hand its block to `__optimise__` as a function."""
    for owner in list(ast.walk(tree)):
        body = getattr(owner, "body", None)
        for at, block in reversed(list(enumerate(body))) if isinstance(body, list) else ():
            if isinstance(body, list) and isinstance(block, ast.With) and (target := _differentiated(block, body[at:])):
                offer = ast.parse(f"def __loss__(): pass\n{OPTIMISE}(__loss__)").body
                for node in (node for statement in offer for node in ast.walk(statement)):
                    ast.copy_location(node, block)
                lines = [line for line in block.body if not _gradient_calls([line])]
                vars(offer[0])["body"] = copy.deepcopy([*lines, ast.copy_location(ast.Return(target), block)])
                body[at:at] = offer


def _differentiated(block: ast.With, statements: list[ast.stmt]) -> ast.expr | None:
    calls = _gradient_calls(statements) if "GradientTape" in ast.unparse(block.items[0]) else []
    return calls[0].args[0] if calls else None


def _gradient_calls(statements: list[ast.stmt]) -> list[ast.Call]:
    calls = [node for statement in statements for node in ast.walk(statement) if isinstance(node, ast.Call)]
    return [call for call in calls if getattr(call.func, "attr", "") == "gradient" and call.args]


def optimise(loss: Callable[[], Any], sign: int, on_evaluation: Callable[[], None]) -> Callable[[], None] | None:
    """Minimise `sign * loss()` over the variables that it reads. Returns what sets them to the optimum."""
    tf = sys.modules["tensorflow"]
    with tf.GradientTape() as tape:
        loss()
    variables = tape.watched_variables()
    sizes = [int(np.prod(variable.shape)) for variable in variables]
    if not 0 < sum(sizes) <= _MAX_PARAMETERS:
        return None

    def assign(point: Array) -> None:
        for variable, values in zip(variables, np.split(point, np.cumsum(sizes)[:-1]), strict=True):
            variable.assign(values.reshape(variable.shape).astype(variable.dtype.as_numpy_dtype))

    def as_written() -> list[Any]:
        with tf.GradientTape() as tape:
            value = loss()
        return [value, *map(tf.convert_to_tensor, tape.gradient(value, variables, unconnected_gradients="zero"))]

    differentiate, evaluations = as_written, itertools.count()

    def evaluate(point: Array) -> tuple[float, Array]:
        nonlocal differentiate
        on_evaluation()
        assign(point)
        if next(evaluations) == _EAGER_EVALUATIONS:
            # A loss that calls NumPy, or prints, cannot become a graph.
            with suppress(Exception):
                differentiate = tf.function(as_written, autograph=False).get_concrete_function()
        value, *slopes = differentiate()
        return sign * float(np.sum(value)), sign * _flat(slopes)

    with np.errstate(all="ignore"):
        optimum = _bfgs(evaluate, _flat(variables))
    return lambda: assign(optimum)


def _flat(tensors: Any) -> Array:
    return np.concatenate([np.ravel(tensor.numpy()) for tensor in tensors]).astype(float)


def _bfgs(evaluate: Callable[[Array], tuple[float, Array]], point: Array) -> Array:
    """Unlike SciPy's, this backs away from NaN, and goes on by the gradient where float32 has flattened the loss."""
    value, slope = evaluate(point)
    identity = np.eye(len(point))
    inverse, length, is_first = identity * 0.3 / (np.linalg.norm(slope) or 1), 1.0, True
    far, setbacks = _FAR * (1 + np.abs(point).max()), 0
    for _ in range(min(25 + 10 * len(point), 200)):
        step = -length * inverse @ slope
        size, scale = np.abs(step).max(), 1 + np.abs(point).max()
        if not 3e-6 * scale < size or scale > far or setbacks > _MAX_SETBACKS:
            break
        if size > scale:
            step, length = step * scale / size, length * scale / size
        new_value, new_slope = evaluate(point + step)
        if not (np.isfinite(new_value) and np.isfinite(new_slope).all() and new_value <= value + 1e-6 * abs(value)):
            length, setbacks = length / 4, setbacks + 1
            continue
        change = new_slope - slope
        if (curvature := step @ change) > 0:
            if is_first:
                inverse, is_first = identity * curvature / (change @ change), False
            turn = identity - np.outer(step, change) / curvature
            inverse = turn @ inverse @ turn.T + np.outer(step, step) / curvature
        else:
            inverse = inverse * 2
        point, value, slope, length = point + step, new_value, new_slope, 1.0
    return point
