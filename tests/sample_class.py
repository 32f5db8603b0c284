"""The synthetic sample class. `python tests/sample_class.py` writes it to submissions/ again, through a real kernel."""

import json
import tempfile
from pathlib import Path

from support import ROOT, TF, Course, code, execute

from grader.commands.demo import DEMO_SEED

LOAD = {"q1": "x", "q2": "x", "q3": "x, y", "q4": "x, y"}
CLOSED = {
    "q1": 'exam.answer("q1", mu=x.mean(), sigma=x.std())',
    "q2": 'exam.answer("q2", p=x.mean())',
    "q3": 'slope, intercept = np.polyfit(x, y, 1)\nexam.answer("q3", beta0=intercept, beta1=slope)',
    "q4": """X, w = np.column_stack([np.ones_like(x), x]), np.zeros(2)
for _ in range(10):  # Newton's method
    p = 1 / (1 + np.exp(-X @ w))
    w += np.linalg.solve(X.T * p * (1 - p) @ X, X.T @ (y - p))
exam.answer("q4", w0=w[0], w1=w[1])""",
}


def tape(id_, start, loss, rate, steps):
    names = ", ".join(start)
    return "\n".join(
        [
            *(f"{name} = tf.Variable({value})" for name, value in start.items()),
            *(f"{column} = tf.constant({column}, tf.float32)" for column in LOAD[id_].split(", ")),
            f"for epoch in range({steps}):\n    with tf.GradientTape() as tape:\n        loss = {loss}",
            f"    grads = tape.gradient(loss, [{names}])",
            *(f"    {name}.assign_sub({rate} * grads[{index}])" for index, name in enumerate(start)),
            f'exam.answer("{id_}", {", ".join(f"{name}={name}" for name in start)})',
        ]
    )


def logistic(rate, steps):
    loss = "tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(y, w0 + w1 * x))"
    return tape("q4", {"w0": 0.1, "w1": 0.1}, loss, rate, steps)


def keras(id_, names, activation, loss, rate, epochs):
    return f"""net = tf.keras.Sequential([tf.keras.Input((1,)), tf.keras.layers.Dense(1, activation={activation!r})])
net.compile(tf.keras.optimizers.SGD({rate}), "{loss}")
net.fit(x[:, None], y, epochs={epochs}, batch_size=len(x), verbose=0)
exam.answer("{id_}", {names[0]}=net.weights[1], {names[1]}=net.weights[0])"""


TAPES = {
    "q1": tape(
        "q1", {"mu": 2.0, "sigma": 3.0}, "tf.reduce_mean(tf.math.log(sigma) + (x - mu)**2 / (2 * sigma**2))", 0.5, 500
    ),
    "q2": tape("q2", {"p": 0.3}, "-tf.reduce_mean(x * tf.math.log(p) + (1 - x) * tf.math.log(1 - p))", 0.05, 200),
    "q3": tape("q3", {"beta0": 1.0, "beta1": 1.0}, "tf.reduce_mean((y - beta0 - beta1 * x)**2)", 0.3, 500),
    "q4": logistic(2.0, 1000),
}
KERAS = {
    "q3": keras("q3", ("beta0", "beta1"), None, "mse", 0.5, 200),
    "q4": keras("q4", ("w0", "w1"), "sigmoid", "binary_crossentropy", 5.0, 400),
}
COURSE_STYLE = """X = tnp.stack([tnp.ones(len(x)), x], axis=1)
beta = tf.Variable(tnp.array([[1.0], [1.0]]))
opt = tf.keras.optimizers.SGD(0.3)
for epoch in range(500):
    with tf.GradientTape() as tape:
        loss = tnp.mean((y.reshape(-1, 1) - X @ beta)**2)
    opt.apply_gradients([(tape.gradient(loss, beta), beta)])
exam.answer("q3", beta0=beta[0], beta1=beta[1])"""
NUMPY = "import numpy as np"
TNP = TF + "\nimport tensorflow.experimental.numpy as tnp\ntnp.experimental_enable_numpy_behavior()"
COLAB = (
    "!pip install -q tensorflow\n%matplotlib inline\nfrom google.colab import drive\ndrive.mount('/content/drive')\n"
)
PLOT = "import matplotlib.pyplot as plt\nplt.hist(x, bins=40)\nplt.show()\n"

# id: (style, first cell, work by question, expected total)
CLASS = {
    "s001": ("tape loops", TF, TAPES, 40),
    "s002": ("Keras", TF, TAPES | KERAS, 40),
    "s003": ("closed form", NUMPY, CLOSED, 40),
    "s004": ("NumPy behaviour", TNP, CLOSED | {"q3": COURSE_STYLE}, 40),
    "s005": ("Colab", COLAB + NUMPY, CLOSED | {"q1": PLOT + CLOSED["q1"]}, 40),
    "s006": ("slips", TF, CLOSED | {"q1": CLOSED["q1"].replace("std", "var"), "q4": logistic(0.1, 2000)}, 32),
    "s007": (
        "wrong",
        NUMPY,
        {"q1": 'exam.answer("q1", mu=2, sigma=3)', "q2": 'exam.answer("q2", p=1 - x.mean())', "q3": CLOSED["q3"]},
        10,
    ),
    "s008": ("crashing", NUMPY, CLOSED | {"q2": 'exam.answer("q2", p=x.meen())'}, 35),
    "s009": (
        "endless",
        NUMPY,
        CLOSED | {"q2": 'p = 0.3\nwhile p != x.mean():\n    p += 0.03\nexam.answer("q2", p=p)'},
        None,  # held: only a TA can tell an endless loop from a slow one
    ),
    "s010": ("blank", "", {}, 0),
    "s011": ("wrong shape", NUMPY, CLOSED | {"q4": CLOSED["q4"].replace("w0=w[0]", "w0=w")}, 35),
    "s012": ("no submission", "", None, None),
}
NOT_RUN = {"s005", "s009"}


def write_class():
    target = ROOT / "submissions"
    roster = "id,name\n" + "".join(f"{id_},Synthetic: {style}\n" for id_, (style, *_) in CLASS.items())
    (target / "roster.csv").write_text(roster)
    with tempfile.TemporaryDirectory() as scratch:
        course = Course(Path(scratch, "exam"), None, seed=DEMO_SEED, generate=False)
        course.write("roster.csv", roster)
        course.generate()
        for id_, (style, first, work, _) in CLASS.items():
            if work is None:
                continue
            notebook = course.sheet(id_)
            cells = notebook["cells"]
            for question, source in work.items():
                at = next(
                    index for index, cell in enumerate(cells) if cell["source"].startswith(f'exam.answer("{question}"')
                )
                cells[at - 1]["source"], _, cells[at]["source"] = source.rpartition("\n")
            cells[3:3] = [code(first) | {"id": "imports"}] * bool(first)
            notebook = notebook if id_ in NOT_RUN else execute(notebook, record_timing=False)
            for cell in notebook["cells"]:
                # Tracebacks and warnings name the folders of the machine that ran them.
                if "outputs" in cell:
                    cell["outputs"] = [output for output in cell["outputs"] if output.get("name") == "stdout"]
            (target / f"{style.lower().replace(' ', '-')}.ipynb").write_text(json.dumps(notebook, indent=1) + "\n")


if __name__ == "__main__":
    write_class()
