"""One region as a graph, for the values that its names held when it was traced."""

from collections import ChainMap
from collections.abc import Mapping
from typing import Any, NamedTuple

import tensorflow as tf
from tensorflow.python.eager import context, execute

from grader.runner.child.speedup import allowlist
from grader.runner.child.speedup.inputs import Inputs, Unsupported
from grader.runner.child.speedup.regions import Region
from grader.runner.child.speedup.results import Results, bits, sharing
from grader.runner.child.speedup.tracer import Scope, Tracer

Names = Mapping[str, Any]

_REST_CHECK_EVERY = 16  # steps


class Arguments(NamedTuple):
    values: list[Any]  # for each name that is an argument: its tensor, or its list or tuple of tensors
    tensors: list[Any]  # the same, flattened


def _call_attributes() -> tuple[Any, ...]:
    """Turns off TensorFlow's graph optimiser, which reorders arithmetic. Students' own `tf.function`s keep it."""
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
        self._numpy_behaviour = hasattr(tf.Tensor, "astype")
        self._originals = [tensor for value in self._traced.values() for tensor in _tensors(value)]
        specs = [tf.TensorSpec(tensor.shape, tensor.dtype) for tensor in self._originals]
        self._graph = tf.function(lambda *args: self._trace(names, args), autograph=False).get_concrete_function(*specs)
        self._variables = list(self._inputs.variables.values())
        self._check_graph()
        self._call = self._graph.name, len(self._graph.outputs)
        self._captured, self._attributes = self._graph.captured_inputs, _call_attributes()
        self._context = context.context()
        self._graph.add_to_graph()
        self._outputs: list[Any] = []
        self._rest: list[Any] | None = None  # the variables and arguments of a step that changed nothing
        self.steps = 0

    def arguments(self, names: Names) -> Arguments | None:
        """None if the step would no longer do what the graph does."""
        for name, value in self._fixed.items():
            if names[name] is not value:
                return None
        for guard in self._inputs.guards:
            if not guard():
                return None
        values, tensors = [], list[Any]()
        for name, traced in self._traced.items():
            value = names[name] if name in self._used else traced
            if (value is not traced or type(value) is list) and _form(value) != self._forms[name]:
                return None
            values.append(value)
            tensors += value if isinstance(value, list | tuple) else [value]
        # A tape follows a tensor under all of its names, but to the graph each name is a separate input.
        for index in self._watched:
            watched = tensors[index]
            if id(watched) in self._inputs.admitted or sum(tensors[other] is watched for other in self._read) > 1:
                return None
        return Arguments(values, tensors) if hasattr(tf.Tensor, "astype") == self._numpy_behaviour else None

    def step(self, arguments: Arguments) -> list[Any]:
        """The values of the region's outputs. A step that repeats one which changed no variable is skipped."""
        self.steps += 1
        rest, self._rest = self._rest, None
        if rest is None and self.steps % _REST_CHECK_EVERY:
            return self._build(self._execute(arguments), arguments)
        before = self._state()
        given = [new is old or bits(new) for new, old in zip(arguments.tensors, self._originals, strict=True)]
        if rest == [before, given]:
            self._rest = rest
            return self._build(_copies(self._outputs), arguments)
        outputs = self._execute(arguments)
        if rest is None and self._state() == before:
            self._rest = [before, given]
        return self._build(outputs, arguments)

    def rehearse(self, arguments: Arguments) -> Any:
        """The `outcome` of running the graph now. Every variable is then put back."""
        self._rest = None
        saved = [variable.read_value() for variable in self._variables]
        try:
            return self.outcome(self._build(_copies(self._execute(arguments)), arguments), arguments)
        finally:
            for variable, value in zip(self._variables, saved, strict=True):
                variable.assign(value)

    def outcome(self, results: list[Any], arguments: Arguments) -> Any:
        """All that later code could see of a step: its results, which of them are one object, and the variables."""
        return bits(results), sharing([*self._inputs.admitted.values(), *arguments.values, *results]), self._state()

    def _execute(self, arguments: Arguments) -> list[Any]:
        outputs = execute.quick_execute(
            *self._call, arguments.tensors + self._captured, self._attributes, self._context
        )
        self._outputs = outputs[: len(self._results.outputs)] if outputs else []
        return self._outputs

    def _build(self, outputs: list[Any], arguments: Arguments) -> list[Any]:
        return self._results.build(outputs, arguments.values + arguments.tensors)

    def _state(self) -> list[bytes]:
        read = tf.raw_ops.ReadVariableOp
        return [read(resource=variable.handle, dtype=variable.dtype)._numpy().tobytes() for variable in self._variables]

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
        tracer = Tracer(self._inputs, scope)
        tracer.run(self._region.statements, scope)
        if sorted(scope.own) != self._region.outputs:
            raise Unsupported("a name that is deleted and bound again, or never bound")
        self._watched = _positions(tracer.watched, args)
        self._read = _positions(tf.nest.flatten([symbolic[name] for name in self._used]), args)
        values = [self._replace_tape(name, scope.own[name]) for name in self._region.outputs]
        kept = self._inputs.admitted | {id(tape): tape for tape in self._tapes.values()}
        self._results = Results(values, [*symbolic.values(), *args], kept)
        return [*self._results.outputs, *_terms_of_sums()]

    def _replace_tape(self, name: str, value: Any) -> Any:
        """A graph leaves no tape, so the name keeps that of the last eager step. Nobody may take gradients from it."""
        if not isinstance(value, tf.GradientTape):
            return value
        if value._tape is not None and (not value._persistent or self._region.used_elsewhere(name)):
            raise Unsupported("a tape that outlives its step")
        return self._tapes[name]

    def _check_graph(self) -> None:
        for operation in self._graph.graph.get_operations():
            if operation.op_def.is_stateful and operation.type not in allowlist.STATEFUL_OPS:
                raise Unsupported(operation.type)
            if operation.type == "Where":
                raise Unsupported("a result whose shape depends on values")
        known = {id(variable.handle) for variable in self._variables}
        if any(tensor.dtype == tf.resource and id(tensor) not in known for tensor in self._graph.captured_inputs):
            raise Unsupported("a variable that a rehearsal would not put back")


def _terms_of_sums() -> list[Any]:
    """The terms of each sum of three or more gradients in the graph that is being traced.

    To save memory, AddN starts from the first term that nothing else holds, which changes the order of summation.
    Eagerly Python holds them all. Returning them from the graph has the same effect.
    """
    operations = tf.compat.v1.get_default_graph().get_operations()
    return [term for op in operations if op.type == "AddN" and len(op.inputs) > 2 for term in op.inputs]


def _positions(wanted: list[Any], among: tuple[Any, ...]) -> list[int]:
    return [index for index, item in enumerate(among) if any(item is other for other in wanted)]


def _copies(tensors: list[Any]) -> list[Any]:
    """Each step leaves new tensor objects, even where their values repeat."""
    return [tensor._copy_to_device(tensor.device) for tensor in tensors]


def _tensors(value: Any) -> list[Any]:
    items = list(value) if type(value) in (list, tuple) and len(value) <= 100 else [value]
    plain = all(isinstance(item, tf.Tensor) and not hasattr(item, "_keras_logits") for item in items)
    return items if plain else []


def _form(value: Any) -> Any:
    return type(value), [(tensor.dtype, tensor._shape_tuple()) for tensor in _tensors(value)]
