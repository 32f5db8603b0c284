"""A sum of cosines with normal noise of known size."""

import math

import numpy as np

from grader import Data, Parameter, Point, Problem, Tensor, Tensors, tf


def cosines(t: np.ndarray, count: int) -> np.ndarray:
    return np.cos(np.outer(t, np.arange(1, count + 1)))


def sample(rng: np.random.RandomState, truth: Point, n: int) -> Data:
    t = np.linspace(0, 5, n)
    slopes = [truth[f"beta{k}"] for k in range(1, len(truth) - 1)]
    return {"t": t, "y": truth["beta0"] + cosines(t, len(slopes)) @ slopes + rng.normal(0, truth["sigma"], n)}


def log_density(params: Tensors, data: Tensors) -> Tensor:
    z = (data["y"] - params["eta"]) / params["sigma"]
    return -0.5 * tf.square(z) - tf.math.log(params["sigma"]) - 0.5 * math.log(2 * math.pi)


def on_sines(mle: Point, data: Data) -> Point:
    design = np.sin(np.outer(data["t"], np.arange(len(mle))))
    design[:, 0] = 1
    return dict(zip(mle, np.linalg.lstsq(design, data["y"])[0], strict=True))


def one_at_a_time(mle: Point, data: Data) -> Point:
    projections = 2 * data["y"] @ cosines(data["t"], len(mle) - 1) / len(data["y"])
    return dict(zip(mle, [data["y"].mean(), *projections], strict=True))


problem = Problem(
    parameters={
        "beta0": Parameter("real", truth=(-3, -1), start=0),
        "beta1": Parameter("real", truth=(2, 4), start=0),
        "beta2": Parameter("real", truth=(0.5, 2), start=0),
        "beta3": Parameter("real", truth=(-2, -0.5), start=0),
        "beta4": Parameter("real", truth=(0.4, 1.5), start=0),
    },
    columns={"t": "real", "y": "real"},
    sample=sample,
    log_density=log_density,
    n=1000,
    known={"sigma": 1.0},
    linear="beta",
    basis=cosines,
    mistakes={"sines_for_cosines": on_sines, "assumed_orthogonal": one_at_a_time},
)
