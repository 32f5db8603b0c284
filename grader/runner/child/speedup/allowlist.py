"""What a compiled step may use. Each is pure, cannot fail on a value, and acts the same eagerly and in a graph.

Keras here is Keras 3. A step that uses `tf_keras`, also under the name `tf.keras`, runs as written.
"""

import ast
import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tensorflow.experimental.numpy as tnp
from keras.src.models import Functional


def _members(module: Any, names: str) -> list[Any]:
    return [functools.reduce(getattr, name.split("."), module) for name in names.split()]


_ELEMENTARY = "abs exp expm1 log log1p sqrt square tanh sign maximum minimum add subtract multiply divide negative"
_NUMPY = f"{_ELEMENTARY} sum mean prod power reshape where clip stack concatenate dot matmul transpose array asarray"
_LOSSES = "MeanSquaredError MeanAbsoluteError BinaryCrossentropy Poisson"

FUNCTIONS = {
    id(function): function
    for function in (
        *(abs, dict, enumerate, float, len, list, range, sum, tuple, zip),
        *_members(math, "exp lgamma log pow sqrt"),
        *_members(np, f"{_NUMPY} float32 float64"),
        *_members(tnp, _NUMPY),
        *_members(tf.math, f"{_ELEMENTARY} pow sigmoid log_sigmoid softplus lgamma digamma erf erfc xlogy xlog1py"),
        *_members(tf.math, "reduce_sum reduce_mean reduce_prod reduce_logsumexp reciprocal rsqrt squared_difference"),
        *_members(tf, "cast constant convert_to_tensor identity stop_gradient clip_by_value where matmul tensordot"),
        *_members(tf, "reshape squeeze expand_dims transpose stack concat ones_like zeros_like shape size"),
        *_members(tf, "sigmoid nn.sigmoid nn.softplus nn.relu nn.sigmoid_cross_entropy_with_logits linalg.matvec"),
        *_members(keras.losses, f"binary_crossentropy mean_squared_error {_LOSSES}"),
        *_members(keras.activations, "sigmoid softplus exponential linear relu tanh"),
        tf.GradientTape,
    )
}
OPTIMISERS = tuple(_members(keras.optimizers, "SGD Adam AdamW Adamax Nadam RMSprop Adagrad Adadelta"))
LOSSES = tuple(_members(keras.losses, _LOSSES))
LAYERS = (keras.layers.Dense, keras.layers.InputLayer, keras.Sequential, Functional)
CONSTANTS = (int, float, str, type(None), type(...), np.number, np.bool_, np.dtype, tf.DType)
MODULES = ("math", "numpy", "tensorflow", "keras")

# For each kind of object: the attributes that may be read, and the methods that may be called.
MEMBERS: list[tuple[Any, str, str]] = [
    (tf.GradientTape, "", "gradient"),
    ((tf.Variable, keras.Variable), "dtype shape", "assign assign_add assign_sub"),
    (tf.Tensor, "dtype shape T", "reshape astype mean sum"),
    (np.ndarray, "dtype shape size T", "reshape astype mean sum"),
    (OPTIMISERS, "learning_rate", "apply apply_gradients"),
    (LAYERS, "trainable_variables trainable_weights variables weights kernel bias layers", ""),
    (dict, "", "keys values items"),
]

OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.MatMult: operator.matmul,
    ast.USub: operator.neg,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
}
STATEFUL_OPS = {"ReadVariableOp", "AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp"}
