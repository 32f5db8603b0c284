"""What the runner knows of each framework that students estimate with. Nothing here imports one."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from grader.model.lazy import TENSORFLOW_ENVIRONMENT

Entropy = Callable[[int], int]  # gives that many random bits, the same ones on every run


@dataclass(frozen=True)
class Framework:
    module: str
    environment: dict[str, str] = field(default_factory=dict)
    # The functions through which it takes a gradient or runs an optimiser.
    optimisers: tuple[str, ...] = ()
    seed: Callable[..., None] | None = None  # given the module, `seed` and `entropy`
    # Whether a value is one of its arrays that no optimiser changes in place.
    is_constant: Callable[[Any, Any], bool] | None = None
    # Whether a value is one of its variables, and shows by itself that it has been trained.
    is_trained: Callable[[Any, Any], bool] | None = None
    # Text with which a notebook configures it, and the packages that read that setting only when they are imported.
    setting: str | None = None
    read_by: tuple[str, ...] = ()


def _seed_tensorflow(tf: Any, seed: int, entropy: Entropy) -> None:
    tf.random.set_seed(seed)
    generator = tf.random.Generator
    generator.from_non_deterministic_state = lambda alg=None: generator.from_seed(entropy(63), alg)


def _seed_torch(torch: Any, seed: int, entropy: Entropy) -> None:
    torch.default_generator.manual_seed(seed)


FRAMEWORKS = (
    Framework(
        "tensorflow",
        TENSORFLOW_ENVIRONMENT | {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1"},
        # tf_keras and TensorFlow Probability take their gradients through these too.
        (
            *("GradientTape.gradient", "GradientTape.jacobian", "autodiff.ForwardAccumulator.jvp", "gradients"),
            *("compat.v1.gradients", "compat.v1.train.Optimizer.compute_gradients"),
        ),
        seed=_seed_tensorflow,
        is_constant=lambda tf, value: isinstance(value, tf.Tensor),
        setting="TF_USE_LEGACY_KERAS",
        read_by=("tensorflow.keras",),
    ),
    Framework(
        "keras",
        {"KERAS_BACKEND": "tensorflow"},
        ("optimizers.Optimizer.apply",),
        setting=r"KERAS_BACKEND(?!\W+tensorflow)",
        read_by=("keras", "tensorflow.keras"),
    ),
    Framework(
        "torch",
        optimisers=("autograd.backward", "autograd.grad"),
        seed=_seed_torch,
        is_constant=lambda torch, value: isinstance(value, torch.Tensor) and not value.requires_grad,
        is_trained=lambda torch, value: isinstance(value, torch.Tensor) and value.requires_grad and value._version > 0,
    ),
    Framework(
        "jax",
        {"JAX_PLATFORMS": "cpu", "NPROC": "1"},
        ("grad", "value_and_grad", "jacobian", "jacfwd", "jacrev", "hessian", "jvp", "vjp"),
        is_constant=lambda jax, value: isinstance(value, jax.Array),
    ),
    Framework("autograd", optimisers=("grad", "value_and_grad", "elementwise_grad", "jacobian", "hessian")),
    Framework(
        "scipy.optimize",
        optimisers=("minimize", "minimize_scalar", "fmin", "fmin_bfgs", "fmin_cg", "fmin_l_bfgs_b", "newton"),
    ),
    # Without other processes, scikit-learn's `n_jobs` runs its jobs in turn.
    Framework("sklearn", {"JOBLIB_MULTIPROCESSING": "0"}),
)


def is_constant(value: Any) -> bool:
    return any(known.is_constant and known.is_constant(module, value) for known, module in _imported())


def is_trained(value: Any) -> bool:
    return any(known.is_trained and known.is_trained(module, value) for known, module in _imported())


def _imported() -> list[tuple[Framework, Any]]:
    return [(known, sys.modules[known.module]) for known in FRAMEWORKS if sys.modules.get(known.module)]
