"""One region as a graph, for the values that its names held when it was traced."""

from collections import ChainMap
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import context, execute

from grader.runner.child.speedup import allowlist
from grader.runner.child.speedup.inputs import Inputs, Unsupported
from grader.runner.child.speedup.regions import Region
from grader.runner.child.speedup.tracer import Scope, Tracer

Names = Mapping[str, Any]
Builder = Callable[[list[Any]], Any]  # from the graph's outputs, the value of one name

_REST_CHECK_EVERY = 16  # steps


def _call_attributes() -> tuple[Any, ...]:
    """Grappler reorders arithmetic, which changes last bits. It is off for this call only, not for students' own."""
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    return "executor_type", "SINGLE_THREADED_EXECUTOR", "config_proto", config.SerializeToString()


class Plan:
    def __init__(self, region: Region, names: Names, tapes: dict[str, Any]) -> None:
        """`tapes` are those that the last eager step left behind."""
        self._region, self._tapes, self._inputs = region, tapes, Inputs()
        self._fixed: dict[str, Any] = {}
        # Tensors are arguments, so that one step can hand them on to the next.
        self._traced = {
            name: list(names[name]) if type(names[name]) is list else names[name]
            for name in region.reads
            if name in names and _tensors(names[name])
        }
        self._forms = {name: _form(value) for name, value in self._traced.items()}
        self._used: set[str] = set()
        self._builders: list[Builder] = []
        self._numpy_behaviour = hasattr(tf.Tensor, "astype")
        self._originals = [tensor for value in self._traced.values() for tensor in _tensors(value)]
        specs = [tf.TensorSpec(tensor.shape, tensor.dtype) for tensor in self._originals]
        self._graph = tf.function(lambda *args: self._trace(names, args), autograph=False).get_concrete_function(*specs)
        for operation in self._graph.graph.get_operations():
            if operation.op_def.is_stateful and operation.type not in allowlist.STATEFUL_OPS:
                raise Unsupported(operation.type)
        self.variables = list(self._inputs.variables.values())
        self._call = self._graph.name, len(self._graph.outputs)
        self._captured, self._attributes = self._graph.captured_inputs, _call_attributes()
        self._context = context.context()
        self._graph.add_to_graph()
        self._outputs: list[Any] = []
        self._rest: list[Any] | None = None
        self.steps = 0

    def arguments(self, names: Names) -> list[Any] | None:
        """None if the step would no longer do what the graph does."""
        for name, value in self._fixed.items():
            if names[name] is not value:
                return None
        for guard in self._inputs.guards:
            if not guard():
                return None
        arguments: list[Any] = []
        for name, traced in self._traced.items():
            value = names[name] if name in self._used else traced
            if (value is not traced or type(value) is list) and _form(value) != self._forms[name]:
                return None
            arguments += value if isinstance(value, list | tuple) else [value]
        return arguments if hasattr(tf.Tensor, "astype") == self._numpy_behaviour else None

    def step(self, arguments: list[Any]) -> list[Any]:
        """The values of the region's outputs. A step that repeats one which changed no variable is skipped."""
        self.steps += 1
        rest, self._rest = self._rest, None
        if rest is None and self.steps % _REST_CHECK_EVERY:
            return self.execute(arguments)
        before = self.state()
        given = [new is old or bits(new) for new, old in zip(arguments, self._originals, strict=True)]
        if rest == [before, given]:
            self._rest = rest
            return [build(self._outputs) for build in self._builders]
        results = self.execute(arguments)
        if rest is None and self.state() == before:
            self._rest = [before, given]
        return results

    def execute(self, arguments: list[Any]) -> list[Any]:
        self._rest = None
        self._outputs = execute.quick_execute(*self._call, arguments + self._captured, self._attributes, self._context)
        return [build(self._outputs) for build in self._builders]

    def state(self) -> list[bytes]:
        read = tf.raw_ops.ReadVariableOp
        return [read(resource=variable.handle, dtype=variable.dtype)._numpy().tobytes() for variable in self.variables]

    def _trace(self, names: Names, args: tuple[Any, ...]) -> list[Any]:
        waiting = iter(args)
        symbolic = {name: tf.nest.map_structure(lambda _: next(waiting), value) for name, value in self._traced.items()}

        def outer(name: str) -> Any:
            if name in symbolic:
                self._used.add(name)
                return symbolic[name]
            self._fixed[name] = names[name]
            return self._inputs.admit(names[name])

        scope = Scope(ChainMap(), outer)
        Tracer(self._inputs).run(self._region.statements, scope)
        outputs: list[Any] = []
        self._builders = [self._builder(scope.own[name], outputs, name) for name in self._region.outputs]
        return outputs

    def _builder(self, value: Any, outputs: list[Any], name: str = "") -> Builder:
        if isinstance(value, tf.Tensor):
            outputs.append(value)
            index = len(outputs) - 1
            if not hasattr(value, "_keras_logits"):
                return lambda results: results[index]
            logits = self._builder(value._keras_logits, outputs)
            return lambda results: _with_logits(results[index], logits(results))
        if type(value) in (list, tuple):
            kind, parts = type(value), [self._builder(item, outputs) for item in value]
            return lambda results: kind([part(results) for part in parts])
        if type(value) is dict:
            entries = {key: self._builder(item, outputs) for key, item in value.items()}
            return lambda results: {key: part(results) for key, part in entries.items()}
        if isinstance(value, tf.GradientTape):
            # One used-up tape is like another. One that can still give gradients must not be used again.
            if value._tape is not None and (not value._persistent or self._region.used_elsewhere(name)):
                raise Unsupported("a tape that outlives its step")
            value = self._tapes[name]
        elif not isinstance(value, allowlist.CONSTANTS) and not self._inputs.is_variable(value):
            raise Unsupported(f"a result of type {type(value).__name__}")
        return lambda results: value


def bits(value: Any) -> Any:
    """Equal for values that no later code could tell apart."""
    if isinstance(value, tf.Tensor):
        return value.dtype, value._numpy().shape, value._numpy().tobytes(), bits(getattr(value, "_keras_logits", None))
    if isinstance(value, list | tuple | dict):
        return type(value), [bits(item) for item in (value.items() if isinstance(value, dict) else value)]
    if isinstance(value, allowlist.CONSTANTS):
        return type(value), repr(value)
    return type(value) if isinstance(value, tf.GradientTape) else id(value)


def _tensors(value: Any) -> list[Any]:
    items = list(value) if type(value) in (list, tuple) and len(value) <= 100 else [value]
    plain = all(isinstance(item, tf.Tensor) and not hasattr(item, "_keras_logits") for item in items)
    return items if plain else []


def _form(value: Any) -> Any:
    return type(value), [(tensor.dtype, tensor._shape_tuple()) for tensor in _tensors(value)]


def _with_logits(tensor: Any, logits: Any) -> Any:
    tensor._keras_logits = logits
    return tensor
