"""Seeded synthetic classes: what each student writes under the midterm's four questions."""

import json
import random
import textwrap
from pathlib import Path

import grader

IMPORTS = "import numpy as np\nimport tensorflow as tf"
COURSE_IMPORTS = IMPORTS + "\nimport tensorflow.experimental.numpy as tnp\ntnp.experimental_enable_numpy_behavior()"
# columns, start values, mean loss, a rate that converges
QUESTIONS = {
    "q1": ("x", {"mu": 2.0, "sigma": 3.0}, "tf.math.log(sigma) + (x - mu)**2 / (2 * sigma**2)", 0.3),
    "q2": ("x", {"p": 0.3}, "-x * tf.math.log(p) - (1 - x) * tf.math.log(1 - p)", 0.03),
    "q3": ("x, y", {"beta0": 1.0, "beta1": 1.0}, "(y - beta0 - beta1 * x)**2", 0.1),
    "q4": ("x, y", {"w0": 0.1, "w1": 0.1}, "tf.math.softplus(w0 + w1 * x) - y * (w0 + w1 * x)", 1.0),
}
CLOSED = {
    "q1": "mu, sigma = x.mean(), x.std()",
    "q2": "p = x.mean()",
    "q3": "beta1, beta0 = np.polyfit(x, y, 1)",
    "q4": "X, w = np.c_[np.ones(len(x)), x], np.zeros(2)\nfor _ in range(10):\n    s = 1 / (1 + np.exp(-X @ w))\n"
    "    w += np.linalg.solve(X.T * s * (1 - s) @ X, X.T @ (y - s))\nw0, w1 = w",
}
GRADIENT = "with tf.GradientTape() as tape:\n    loss = {loss}\ngrads = tape.gradient(loss, params)\n"
BY_HAND = "for v, g in zip(params, grads):\n    v.assign_sub(lr * g)"
BY_OPTIMISER = "opt.apply_gradients(zip(grads, params))"
# before the loop, in the loop
STYLES = {
    "by hand": ("", GRADIENT + BY_HAND),
    "course": ("", GRADIENT + BY_HAND),  # float64, with NumPy behaviour
    "printing": ("", GRADIENT + BY_HAND + "\nif i % 500 == 0:\n    print(i, loss.numpy())"),
    "history": ("history = []", GRADIENT + "history.append(loss.numpy())\n" + BY_HAND),
    "helper": ("def nll():\n    return {loss}", GRADIENT.replace("{loss}", "nll()") + BY_HAND),
    "SGD": ("opt = tf.keras.optimizers.SGD(lr)", GRADIENT + BY_OPTIMISER),
    "Adam": ("opt = tf.keras.optimizers.Adam(0.01)", GRADIENT + BY_OPTIMISER),
    "decay": ("", GRADIENT + BY_HAND + "\nlr *= 0.9999"),
    "printing in the tape": (
        "",
        GRADIENT.replace("\ngrads", "\n    if i % 500 == 0:\n        print(i, loss.numpy())\ngrads") + BY_HAND,
    ),
    "own tf.function": ("@tf.function\ndef nll():\n    return {loss}", GRADIENT.replace("{loss}", "nll()") + BY_HAND),
    "TensorFlow Probability": ("import tensorflow_probability as tfp\ntfd = tfp.distributions", GRADIENT + BY_HAND),
    "matrix": ("", GRADIENT + BY_HAND),  # float64, with X @ beta for the straight line
}
DISTRIBUTIONS = {
    "q1": "-tfd.Normal(mu, sigma).log_prob(x)",
    "q2": "-tfd.Bernoulli(probs=p).log_prob(x)",
    "q3": "-2 * tfd.Normal(beta0 + beta1 * x, 1.0).log_prob(y)",
    "q4": "-tfd.Bernoulli(logits=w0 + w1 * x).log_prob(y)",
}
MATRIX = """X, Y = tf.constant(np.c_[np.ones(len(x)), x]), tf.constant(y[:, None])
beta = tf.Variable(np.ones((2, 1)))
for i in range({steps}):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean((Y - X @ beta)**2)
    beta.assign_sub(0.1 * tape.gradient(loss, beta))
beta0, beta1 = beta.numpy()"""
# A wrong notebook has one of these in one question: what is written, and what stands in its place.
SLIPS = {
    "tape": [("q1", "(2 * sigma**2)", "(sigma**2)"), ("q4", "000):", "0):"), ("q2", "(1 - x)", "(1 + x)")],
    "keras": [("q4", "binary_crossentropy", "mse")],
    "closed": [("q1", "x.std()", "x.var()"), ("q2", "x.mean()", "x.meen()"), ("q3", "beta1, beta0", "beta0, beta1")],
}


def tape_loop(question: str, style: str, steps: int) -> str:
    columns, start, loss, rate = QUESTIONS[question]
    if (style, question) == ("matrix", "q3"):
        return MATRIX.format(steps=steps)
    if style == "TensorFlow Probability":
        loss = DISTRIBUTIONS[question]
    dtype = "tf.float64" if style in ("course", "matrix") else "tf.float32"
    before, step = (part.format(loss=f"tf.reduce_mean({loss})") for part in STYLES[style])
    lines = [f"{column} = tf.constant({column}, {dtype})" for column in columns.split(", ")]
    lines += [f"{name} = tf.Variable({value}, dtype={dtype})" for name, value in start.items()]
    lines += [f"params, lr = [{', '.join(start)}], {rate}", before, f"for i in range({steps}):"]
    return "\n".join([*lines, textwrap.indent(step, "    ")])


def keras_fit(question: str, epochs: int) -> str:
    activation, loss, rate = (None, "mse", 0.3) if question == "q3" else ("sigmoid", "binary_crossentropy", 3.0)
    return (
        f"layer = tf.keras.layers.Dense(1, activation={activation!r}, kernel_initializer='ones')\n"
        f"net = tf.keras.Sequential([tf.keras.Input((1,)), layer])\nnet.compile(tf.keras.optimizers.SGD({rate}), {loss!r})\n"
        f"net.fit(x[:, None], y, epochs={epochs}, batch_size=len(x), verbose=0)\n"
        f"{', '.join(reversed(QUESTIONS[question][1]))} = layer.get_weights()"
    )


def student(kind: str, number: int, rng: random.Random) -> tuple[str, dict[str, str]]:
    """The first cell, and the work by question."""
    if kind == "tape":
        style = list(STYLES)[number % len(STYLES)]
        work = {question: tape_loop(question, style, rng.choice([1000, 2000, 5000, 10000])) for question in QUESTIONS}
        return COURSE_IMPORTS if style == "course" else IMPORTS, work
    if kind == "keras":
        return IMPORTS, CLOSED | {
            question: keras_fit(question, rng.choice([300, 500, 1000])) for question in ("q3", "q4")
        }
    return IMPORTS, dict(CLOSED)


def with_slip(kind: str, work: dict[str, str], rng: random.Random) -> dict[str, str]:
    question, right, wrong = rng.choice([slip for slip in SLIPS[kind] if slip[1] in work[slip[0]]])
    return work | {question: work[question].replace(right, wrong)}


def mixed(size: int) -> list[str]:
    counts = {"keras": round(0.15 * size), "closed": round(0.25 * size)}
    return ["tape"] * (size - sum(counts.values())) + [kind for kind, count in counts.items() for _ in range(count)]


def new_exam(folder: Path, size: int, example: str | None = None) -> list[str]:
    grader.init(folder, seed="benchmark", example=example)
    ids = [f"s{number:04}" for number in range(size)]
    (folder / "roster.csv").write_text("id,name\n" + "".join(f"{id_},Synthetic {id_}\n" for id_ in ids))
    return ids


def hand_in(folder: Path, ids: list[str], kinds: list[str], seed: int, some_wrong: bool = False) -> None:
    """Fill in each student's own sheet. With `some_wrong`, every fourth has a slip."""
    rng = random.Random(seed)
    for number, (id_, kind) in enumerate(zip(ids, kinds, strict=True)):
        imports, work = student(kind, number, rng)
        if some_wrong and number % 4 == 3:
            work = with_slip(kind, work, rng)
        notebook = json.loads((folder / "sheets" / f"{id_}.ipynb").read_text())
        cells = notebook["cells"]
        for question, source in work.items():
            at = next(at for at, cell in enumerate(cells) if cell["source"].startswith(f'exam.answer("{question}"'))
            given = ", ".join(f"{name}={name}" for name in QUESTIONS[question][1])
            cells[at - 1]["source"], cells[at]["source"] = source, f'exam.answer("{question}", {given})'
        cells.insert(3, cells[-1] | {"id": "imports", "source": imports})
        (folder / "submissions" / f"{id_}.ipynb").write_text(json.dumps(notebook, indent=1))
