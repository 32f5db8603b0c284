"""The keys of the midterm. For ask = "function", the key is the right function, and `inputs` makes its arguments."""

import numpy as np


def simulate(beta0, beta1, sigma, z):
    x = np.arange(1, len(z) + 1) / len(z)
    return beta0 + beta1 * x + sigma * z


def line_and_noise(rng):
    beta0, beta1 = rng.uniform(-3, 3, 2).round(2)
    return {"beta0": beta0, "beta1": beta1, "sigma": round(rng.uniform(0.5, 2), 2), "z": rng.normal(size=6).round(2)}


def gradient(beta0, beta1, x, y):
    residuals = y - beta0 - beta1 * x
    return {"d_beta0": -np.mean(residuals), "d_beta1": -np.mean(residuals * x)}


def line_and_days(rng):
    x, y = rng.uniform(20, 30, 5).round(1), rng.uniform(30, 70, 5).round(1)
    return {"beta0": round(rng.uniform(-5, 5), 1), "beta1": round(rng.uniform(0, 4), 1), "x": x, "y": y}


def straight_line(data):
    slope, intercept = np.polyfit(data["x"], data["y"], 1)
    return {"intercept": intercept, "slope": slope}


def relu_layer(X, W, b):
    return np.maximum(X @ W + b, 0)


def batch_and_weights(rng):
    shapes = {"X": (4, 3), "W": (3, 2), "b": (2,)}
    return {name: rng.normal(size=shape).round(2) for name, shape in shapes.items()}
