"""Synthetic students who each work alone on the midterm, and ways to disguise a copy of their work."""

import ast
import random
import re
import textwrap

from classes import CLOSED, IMPORTS, QUESTIONS

Cells = list[str]

LOSSES = {
    "q1": ["tf.math.log(sigma) + (x - mu)**2 / (2 * sigma**2)", "0.5 * tf.math.log(2 * np.pi * sigma**2) + 0.5 * ((x - mu) / sigma)**2", "tf.square(x - mu) / (2 * tf.square(sigma)) + tf.math.log(sigma)", "-tf.math.log(tf.exp(-(x - mu)**2 / (2 * sigma**2)) / (sigma * np.sqrt(2 * np.pi)))"],
    "q2": ["-x * tf.math.log(p) - (1 - x) * tf.math.log(1 - p)", "-tf.math.log(p**x * (1 - p)**(1 - x))", "-(x * tf.math.log(p) + (1. - x) * tf.math.log(1. - p))", "-tf.math.log(tf.where(x == 1, p, 1 - p))"],
    "q3": ["(y - beta0 - beta1 * x)**2", "tf.square(y - (beta0 + beta1 * x))", "0.5 * (beta1 * x + beta0 - y)**2", "tf.pow(beta0 + x * beta1 - y, 2)"],
    "q4": ["-y * tf.math.log(tf.sigmoid(w0 + w1 * x)) - (1 - y) * tf.math.log(1 - tf.sigmoid(w0 + w1 * x))", "tf.math.softplus(w0 + w1 * x) - y * (w0 + w1 * x)", "tf.nn.sigmoid_cross_entropy_with_logits(labels=y, logits=w0 + w1 * x)", "tf.math.log(1 + tf.exp(w1 * x + w0)) - y * (w1 * x + w0)"],
}  # fmt: skip
# The first of each is the lecture's.
HABITS = {
    "cast": ["{c} = tf.constant({c}, dtype=tf.float32)", "{c} = tf.cast({c}, tf.float32)", "{c} = {c}.astype('float32')", "{c} = tf.convert_to_tensor({c}, tf.float32)", "{c} = np.float32({c})"],
    "variable": ["{v} = tf.Variable({s})", "{v} = tf.Variable({s}, dtype=tf.float32)", "{v} = tf.Variable({s}, name='{v}')", "{v} = tf.Variable(initial_value={s}, trainable=True)"],
    "mean": ["tf.reduce_mean({})", "tf.reduce_sum({}) / len(x)", "tf.math.reduce_mean({})", "tf.reduce_sum({}) / x.shape[0]"],
    "update": ["each", "zip", "assign", "SGD", "Adam", "index"],
    "shape": ["inline", "loss function", "fit function", "while"],
    "progress": ["if i % 100 == 0:\n    print(i, loss.numpy())", "", "if i % 500 == 0:\n    print(f'step {i}: loss = {loss:.4f}')", "history.append(loss.numpy())", "if (i + 1) % 200 == 0:\n    print('epoch', i + 1, 'loss', float(loss))", "history.append(float(loss))"],
    "result": ["print({values})", "", "print('estimate:', {values})", "{values}", "print([round(float(v), 4) for v in [{names}]])"],
    "look": ["", "x.shape", "plt.hist(x)", "plt.hist(x, bins=30)\nplt.show()", "print(x[:10])", "print(len(x), x.mean())"],
    "plot": ["", "plt.plot(history)", "plt.plot(history)\nplt.xlabel('step')\nplt.ylabel('loss')\nplt.show()", "plt.figure(figsize=(6, 4))\nplt.plot(history[10:])\nplt.title('Loss')\nplt.grid(True)"],
    "check": ["", "closed", ""],
    "method": ["tape", "tape", "tape", "closed", "scipy"],
}  # fmt: skip
COMMENTS = [
    ["# initial values", "# set the parameters", "# start values from the question", "# 초기값 설정", "# define variables", "# init"],
    ["# gradient descent", "# training loop", "# minimise the negative log-likelihood", "# 경사하강법", "# run the optimisation", "# train"],
    ["# print the result", "# result", "# check the estimate", "# 결과 출력", "# done", "# final values"],
]  # fmt: skip


def lecture_follower(rng: random.Random) -> Cells:
    """Types out the lecture's loop with its comments. Some change nothing, and others a habit or the numbers."""
    changed = rng.sample(list(HABITS), rng.choice([0, 0, 1, 1, 2, 3]))
    habits = {name: rng.choice(forms) if name in changed else forms[0] for name, forms in HABITS.items()}
    comments = [forms[0] for forms in COMMENTS] if rng.random() < 0.6 else [""] * 3
    tunes = rng.random() < 0.7
    return _notebook(rng, habits, comments, own_loss=0.3, tunes=tunes)


def own_style(rng: random.Random) -> Cells:
    habits = {name: rng.choice(forms) for name, forms in HABITS.items()}
    comments = [rng.choice(forms) if rng.random() < 0.5 else "" for forms in COMMENTS]
    return _notebook(rng, habits, comments, own_loss=1, tunes=True)


def _notebook(rng, habits, comments, own_loss, tunes):
    cells, steps = (
        [IMPORTS + "\nimport matplotlib.pyplot as plt"],
        rng.choice([1000, 2000, 3000, 5000, 10000]) if tunes else 1000,
    )
    for question, (columns, start, _, rate) in QUESTIONS.items():
        loss = rng.choice(LOSSES[question]) if rng.random() < own_loss else LOSSES[question][0]
        if tunes and rng.random() < 0.5:
            rate = rng.choice([0.01, 0.02, 0.05, 0.1, 0.2, 0.5])
        names = ", ".join(start)
        if habits["method"] == "closed":
            work = CLOSED[question]
        elif habits["method"] == "scipy":
            plain = re.sub(r"tf\.(math\.|nn\.)?", "np.", loss)
            work = f"from scipy.optimize import minimize\ndef nll(theta):\n    {names}, = theta\n    return np.mean({plain})\n{names}, = minimize(nll, {list(start.values())}, method={rng.choice(['BFGS', 'Nelder-Mead', 'L-BFGS-B'])!r}).x"
        else:
            work = _tape(habits, comments, columns, start, habits["mean"].format(loss), rate, steps)
        check = CLOSED[question] if habits["check"] and question != "q4" else ""
        answer = f'exam.answer("{question}", {", ".join(f"{name}={name}" for name in start)})'
        cells += [
            f'{columns} = exam.data("{question}")',
            habits["look"],
            f"# Your work\n{work}",
            habits["plot"],
            answer,
            check,
        ]
    return [cell for cell in cells if cell]


def _tape(habits, comments, columns, start, loss, rate, steps):
    names = ", ".join(start)
    top = [habits["cast"].format(c=column) for column in columns.split(", ")]
    top += [comments[0], *(habits["variable"].format(v=name, s=value) for name, value in start.items()), f"lr = {rate}"]
    if "history" in habits["progress"] + habits["plot"]:
        top.append("history = []")
    if habits["update"] in ("SGD", "Adam"):
        top.append(f"opt = tf.keras.optimizers.{habits['update']}(learning_rate=lr)")
    if habits["shape"] == "loss function":
        top.append(f"def nll({names}):\n    return {loss}")
        loss = f"nll({names})"
    update = {
        "each": "\n".join(f"{name}.assign_sub(lr * grads[{at}])" for at, name in enumerate(start)),
        "zip": f"for v, g in zip([{names}], grads):\n    v.assign_sub(lr * g)",
        "assign": "\n".join(f"{name}.assign({name} - lr * grads[{at}])" for at, name in enumerate(start)),
        "index": f"for k, v in enumerate([{names}]):\n    v.assign_add(-lr * grads[k])",
    }.get(habits["update"], f"opt.apply_gradients(zip(grads, [{names}]))")
    step = f"with tf.GradientTape() as tape:\n    loss = {loss}\ngrads = tape.gradient(loss, [{names}])\n{update}\n{habits['progress']}"
    if habits["shape"] == "while":
        loop = f"i = 0\nwhile i < {steps}:\n" + textwrap.indent(f"{step}\ni += 1", "    ")
    elif habits["shape"] == "fit function":
        loop = "def fit(steps):\n    for i in range(steps):\n" + textwrap.indent(step, " " * 8) + f"\nfit({steps})"
    else:
        loop = f"for i in range({steps}):\n" + textwrap.indent(step, "    ")
    result = habits["result"].format(names=names, values=", ".join(f"{name}.numpy()" for name in start))
    return "\n".join(filter(None, [*top, comments[1], loop, comments[2], result]))


def renamed(cells: Cells, rng: random.Random) -> Cells:
    """Every variable, argument and function gets a new name. Comments go, and the layout changes."""
    trees = [ast.parse(cell) for cell in cells]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    own = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    own |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    new = {name: f"{rng.choice(['my', 'val', 'tmp'])}_{at}" for at, name in enumerate(sorted(own))}
    for node in nodes:
        for kind, attribute in ((ast.Name, "id"), (ast.arg, "arg"), (ast.FunctionDef, "name")):
            if isinstance(node, kind):
                setattr(node, attribute, new.get(getattr(node, attribute), getattr(node, attribute)))
    return [ast.unparse(tree) for tree in trees]


def reworked(cells: Cells, rng: random.Random) -> Cells:
    """Renamed, with other step counts, and with prints taken out and put in."""
    cells = [
        re.sub(r"range\((\d+)\)", lambda found: f"range({2 * int(found[1])})", cell) for cell in renamed(cells, rng)
    ]
    return [re.sub(r"(?m)^print\(.*", "", cell) + rng.choice(["", "\nprint('ok')"]) for cell in cells]


def half_copied(cells: Cells, rng: random.Random) -> Cells:
    """The first half is renamed, and the rest is the copier's own."""
    own = own_style(rng)
    return renamed(cells[: len(cells) // 2], rng) + own[len(own) // 2 :]
