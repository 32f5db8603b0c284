"""Seeded training loops in the styles that students write, with near misses of what may be compiled."""

import random
import textwrap

PRELUDE = "import math, random\nimport numpy as np\nimport tensorflow as tf\nimport keras"

# name: (data, start values, loss in terms of a and b)
MODELS = {
    "normal": (
        "x = rng.normal(3, 2, n); y = x",
        (2.0, 3.0),
        "tf.reduce_mean(tf.math.log(b) + (x - a)**2 / (2 * b**2))",
    ),
    "log_sigma": (
        "x = rng.normal(3, 2, n); y = x",
        (2.0, 1.0),
        "tf.reduce_sum(b + 0.5 * tf.square((x - a) / tf.exp(b))) / len(x)",
    ),
    "line": (
        "x = np.arange(n) / n; y = 0.5 + 2 * x + rng.normal(size=n)",
        (1.0, 1.0),
        "tf.reduce_mean((y - a - b * x)**2)",
    ),
    "logistic": (
        "x = np.linspace(-1, 1, n); y = 1.0 * (rng.logistic(size=n) < 5 * x - 1)",
        (0.1, 0.1),
        "-tf.reduce_mean(y * tf.math.log(tf.sigmoid(a + b * x)) + (1 - y) * tf.math.log(1 - tf.sigmoid(a + b * x)))",
    ),
    "keras_loss": (
        "x = np.linspace(-1, 1, n); y = 1.0 * (rng.logistic(size=n) < 5 * x - 1)",
        (0.1, 0.1),
        "tf.keras.losses.binary_crossentropy(y, tf.sigmoid(a + b * x))",
    ),
    "gamma": (
        "x = rng.gamma(2, 0.5, n); y = x",
        (1.0, 1.0),
        "-tf.reduce_mean(a * tf.math.log(b) - tf.math.lgamma(a) + (a - 1) * tf.math.log(x) - b * x)",
    ),
    "shared_scalar": (
        "x = rng.normal(1, 1, n); y = x",
        (0.7, 0.4),
        "(a + b + tf.reduce_mean((x - a)**2) + a * b / 3 + tf.exp(-a) + b * b + a) / 4",
    ),
    "to_denormal": (
        "x = rng.normal(size=n); y = x",
        (1e-30, 1e-33),
        "tf.reduce_mean(2.2 * a * a + 2.4 * b * b + 0 * x)",
    ),
}

TAPE = "with tf.GradientTape() as tape:\n    loss = LOSS\ngrads = tape.gradient(loss, [a, b])\n"
MANUAL = "a.assign_sub(lr * grads[0])\nb.assign_sub(lr * grads[1])"
# name: (before the loop, the step)
STEPS = {
    "manual": ("", TAPE + MANUAL),
    "zip": ("params = [a, b]", TAPE + "for v, g in zip(params, grads):\n    v.assign(v - lr * g)"),
    "sgd": ("opt = tf.keras.optimizers.SGD(lr, momentum=0.5)", TAPE + "opt.apply_gradients(zip(grads, [a, b]))"),
    "adam": ("opt = keras.optimizers.Adam(lr / 5)", TAPE + "opt.apply_gradients(zip(grads, [a, b]))"),
    "helper": ("def nll(a, b, scale=1):\n    return scale * (LOSS)", TAPE.replace("LOSS", "nll(a, b)") + MANUAL),
    "lambda": ("nll = lambda: LOSS", TAPE.replace("LOSS", "nll()") + MANUAL),
    "split": ("", TAPE + "history.append(loss.numpy())\n" + MANUAL),
    "step_function": ("def step():\n" + textwrap.indent(TAPE + MANUAL + "\nreturn loss", "    "), "loss = step()"),
    "object": (
        "class Model:\n    def __init__(self):\n        self.a, self.b = a, b\n"
        "    def __call__(self):\n        a, b = self.a, self.b\n        return LOSS\nmodel = Model()",
        TAPE.replace("LOSS", "model()") + MANUAL,
    ),
    "persistent": (
        "",
        "with tf.GradientTape(persistent=True) as kept:\n    loss = LOSS\n"
        "a.assign_sub(lr * kept.gradient(loss, a))\nb.assign_sub(lr * kept.gradient(loss, b))",
    ),
    "watched": (
        "a, b = a + 0, b + 0",
        "with tf.GradientTape() as tape:\n    tape.watch([a, b])\n    loss = LOSS\n"
        "da, db = tape.gradient(loss, [a, b])\na = a - lr * da\nb -= lr * db",
    ),
    "built_optimiser": (
        "opt = keras.optimizers.Adam(lr / 5)\nopt.build([a, b])",
        TAPE + "history.append(loss.numpy())\nopt.apply(grads)",
    ),
    "aliased_list": (
        "params = [a + 0, b + 0]",
        "theta = params\nwith tf.GradientTape() as tape:\n    tape.watch(theta)\n    a, b = theta\n    loss = LOSS\n"
        "grads = tape.gradient(loss, theta)\nfor k in range(2):\n    theta[k] = theta[k] - lr * grads[k]",
    ),
    "aliased_dict": (
        "params = {'a': a + 0, 'b': b + 0}",
        "theta = params\nwith tf.GradientTape() as tape:\n    tape.watch(theta)\n    a, b = theta['a'], theta['b']\n"
        "    loss = LOSS\ngrads = tape.gradient(loss, theta)\nfor k in theta:\n    theta[k] = theta[k] - lr * grads[k]",
    ),
    "clipped_alias": (
        "opt = keras.optimizers.RMSprop(lr / 20)",
        TAPE + "raw = grads\nraw[0] = raw[0] / 2\nopt.apply_gradients(zip(grads, [a, b]))",
    ),
    "if_in_tape": (
        "",
        TAPE.replace(
            "LOSS\n", "LOSS\n    if i % 25 == 0:\n        print(float(loss))\n    if i == 42:\n        loss *= 2\n"
        )
        + MANUAL,
    ),
    "if_on_loss": ("", TAPE.replace("LOSS\n", "LOSS\n    if loss < 0.7:\n        print(i)\n") + MANUAL),
    "own_graph": (
        "@tf.function\ndef step():\n" + textwrap.indent(TAPE + MANUAL + "\nreturn loss", "    "),
        "loss = step()",
    ),
    "wrapped_later": (
        "def step():\n" + textwrap.indent(TAPE + MANUAL + "\nreturn loss", "    ") + "\nstep = tf.function(step)",
        "loss = step()",
    ),
}
NOT_COMPILED = {"own_graph", "wrapped_later"}
MAY_COMPILE = {"aliased_dict", "if_on_loss"}

# name: (before the loop, a change to the loss, after the step, after the loop)
HARMLESS = {
    "plain": ("", "LOSS", "", ""),
    "prints": ("", "LOSS", "if i % 20 == 0:\n    print(i, f'{float(loss):.9f}', a.numpy())", ""),
    "history": ("", "LOSS", "history.append(loss)", ""),
    "counter": ("count = 0", "LOSS", "count += 1", "print(count)"),
    "breaks": (
        "",
        "LOSS",
        "if i > 50 and abs(float(loss) - history[-1]) < 1e-9:\n    break\nhistory.append(float(loss))",
        "",
    ),
}
NEAR_MISSES = {
    "decay": ("", "LOSS", "lr *= 0.99", ""),
    "late_decay": ("", "LOSS", "if i == 45:\n    lr = lr / 2", ""),
    "uses_i": ("", "(LOSS) * (1 + 1 / (i + 1))", "", ""),
    "late_i": ("", "(LOSS) * (1 + (i > 40))", "", ""),
    "noise": ("", "(LOSS) * tf.random.uniform([], 0.9, 1.1, DTYPE)", "", "print(tf.random.uniform([]))"),
    "python_noise": ("", "(LOSS) * random.choice([1] * 20 + [2])", "", "print(random.random())"),
    "numpy_noise": ("", "(LOSS) * float(np.random.rand() > 0.03)", "", "print(np.random.rand())"),
    "helper_appends": ("def noted(v):\n    history.append(1)\n    return v", "noted(LOSS)", "", ""),
    "helper_counts": (
        "calls = 0\ndef noted(v):\n    global calls\n    calls += 1\n    return v",
        "noted(LOSS)",
        "",
        "print(calls)",
    ),
    "helper_prints": ("def noted(v):\n    print('step')\n    return v", "noted(LOSS)", "", ""),
    "list_grows": ("def noted(v, log=history):\n    log += [1]\n    return v", "noted(LOSS)", "", ""),
    "array_edited": ("w = np.ones(2, DTYPE)", "(LOSS) * tf.reduce_mean(w)", "if i == 40:\n    w[0] = 0.5", ""),
    "array_out": ("w = np.ones(2, DTYPE)", "(LOSS) + 0 * np.sum(np.add(w, 1, w))", "", "print(w)"),
    "list_edited": ("w = [1.0]", "(LOSS) * w[0]", "if i == 40:\n    w[0] = 0.5", ""),
    "dict_edited": ("w = {'k': 1.0}", "(LOSS) * w['k']", "if i == 40:\n    w.update(k=0.5)", ""),
    "global_rebound": ("w = 1.0\ndef weight():\n    return w", "(LOSS) * weight()", "if i == 40:\n    w = 0.5", ""),
    "helper_rebound": ("def f(v):\n    return v", "f(LOSS)", "if i == 40:\n    f = lambda v: v / 2", ""),
    "data_rebound": ("", "LOSS", "if i == 40:\n    x, y = x[::2], y[::2]", ""),
    "kicked_at_rest": ("", "LOSS", "if i == STEPS - 5 and hasattr(a, 'assign'):\n    a.assign(a * 0.9)", ""),
    "late_error": (
        "limit = tf.Variable(0.0)",
        "(LOSS, tf.debugging.check_numerics(tf.sqrt(40 - limit), 'x'))[0]",
        "limit.assign_add(1)",
        "",
    ),
    "branch": ("def f(v):\n    return v if v > 0.7 else 2 * v", "f(LOSS)", "", ""),
    "property": (
        "class C:\n    n = 0\n    @property\n    def w(self):\n        self.n += 1\n        return 1.0\nc = C()",
        "(LOSS) * c.w",
        "",
        "print(c.n)",
    ),
    "optimiser_edited": (
        "",
        "LOSS",
        "if i == 40 and 'opt' in globals():\n    opt.clipvalue = 1e-3\n    opt.learning_rate = 0.01",
        "",
    ),
    "optimiser_reset": (
        "",
        "LOSS",
        "if i == 40 and 'opt' in globals():\n    for v in opt.variables[2:]:\n        v.assign(v * 0)",
        "",
    ),
    "optimiser_replaced": (
        "",
        "LOSS",
        "if i == 40:\n    opt = keras.optimizers.SGD(0.01, momentum=0.9)\n"
        "    opt.build([v for v in (a, b) if hasattr(v, 'assign')])",
        "",
    ),
    "variable_rebound": ("", "LOSS", "if i == 40 and hasattr(a, 'assign'):\n    a = tf.Variable(a * 0.9)", ""),
    "names_merged": ("", "LOSS", "if i == 40:\n    b = a", ""),
    "results_kept": ("", "LOSS", "history.append(globals().get('grads'))", "print(len(set(map(id, history))))"),
    "tape_reused": ("", "LOSS", "", "if 'kept' in globals():\n    print(kept.gradient(loss, a).numpy().tobytes())"),
}

# Called after every step, because loops that differ on the way often end alike.
NOTE = """
steps_seen = []
def exact(value):
    if isinstance(value, dict):
        return exact(list(value.items()))
    if isinstance(value, (list, tuple)):
        return [exact(item) for item in value]
    return np.asarray(value).tobytes().hex() if hasattr(value, "shape") else repr(value)
def note():
    values = [globals().get(name) for name in "a b loss grads raw theta params da db".split()]
    shared = [one is other for one in values for other in values]
    steps_seen.append([exact(values), shared, exact(opt.variables) if "opt" in globals() else None])
"""
REPORT = """
import hashlib
for name in "a b loss grads da g i lr history steps_seen".split():
    print(name, hashlib.sha1(str(exact(globals().get(name))).encode()).hexdigest())
print([exact(v.numpy()) for v in opt.variables] if "opt" in globals() else None, type(globals().get("tape")).__name__)
"""


def loop(seed):
    """A notebook's cells, whether its step should end up compiled (None if either will do), and a label."""
    rng = random.Random(seed)
    model, style = rng.choice(list(MODELS)), list(STEPS)[seed % len(STEPS)]
    twists = list(HARMLESS) if seed % 3 == 0 else list(NEAR_MISSES)
    twist = twists[seed // 3 % len(twists)] if seed % 3 else rng.choice(twists)
    (data, starts, loss), (before, step) = MODELS[model], STEPS[style]
    prepare, changed_loss, after_step, after_loop = (HARMLESS | NEAR_MISSES)[twist]
    dtype, steps = rng.choice(["float32", "float32", "float64"]), rng.choice([60, 60, 120])
    cast = rng.choice(["tf.constant(v, DTYPE)", "tf.constant(v, DTYPE)", "v.astype(DTYPE)"])
    course = "import tensorflow.experimental.numpy as tnp\ntnp.experimental_enable_numpy_behavior()" * (
        rng.random() < 0.2
    )
    setup = (
        f"{PRELUDE}\n{course}\nDTYPE, STEPS, n, lr, history = '{dtype}', {steps}, {rng.choice([50, 333])}, 0.2, []\n"
        f"rng = np.random.RandomState({seed})\n{data}\nx, y = [{cast} for v in (x, y)]\n"
        f"a, b = [tf.Variable(v, dtype=DTYPE) for v in {starts}]\n{prepare}\n{before}\n{NOTE}"
    )
    # Under an `if`, so that the call does not become part of the step.
    body = "for i in range(STEPS):\n" + textwrap.indent(f"{step}\nif True: note()\n{after_step}", "    ")
    cells = [cell.replace("LOSS", changed_loss.replace("LOSS", loss)) for cell in (setup, body)]
    if style in NOT_COMPILED and twist != "late_error":
        compiles = False
    elif twist in HARMLESS and style not in MAY_COMPILE:
        compiles = True
    else:
        compiles = None
    return [*cells, after_loop, REPORT], compiles, f"{seed}: {model} {style} {twist} {dtype} {cast} {bool(course)}"


OPTIMISERS = [
    "SGD(0.01, momentum=0.9, nesterov=True, global_clipnorm=0.5)",
    "Adam(0.05, amsgrad=True, clipnorm=0.5)",
    "AdamW(0.05, weight_decay=0.1)",
    "Adamax(0.05, clipvalue=0.3)",
    "Nadam(0.05)",
    "RMSprop(0.01, momentum=0.5, centered=True)",
    "Adagrad(0.1)",
    "Adadelta(1.0)",
]


def optimised(optimiser):
    """A loop in which only the optimiser knows what it updates, and its state is edited half-way."""
    return f"""a, b, c = tf.Variable(0.3), tf.Variable([0.1, 2.0]), tf.Variable(1.0)
opt = keras.optimizers.{optimiser}
opt.build([a, b, c])
for i in range(40):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum((b - a)**2) + a * c + c * c
    grads = tape.gradient(loss, [a, b, c])
    loss.numpy()
    opt.apply(grads)
    if i == 25:
        opt.iterations.assign(3)
        opt.learning_rate = 0.02
    note()
print(hashlib.sha1(str(steps_seen).encode()).hexdigest())"""


def tangle(seed):
    """A loop whose loss is a random formula that uses each value many times, so that gradients are long sums."""
    rng = random.Random(seed)
    forms = [
        "{} + {}",
        "{} + {}",
        "{} - {}",
        "{} * {}",
        "{} / (2 + tf.square({}))",
        "tf.tanh({}) + {}",
        "0.3 * {} + {}",
    ]
    forms += ["tf.reduce_mean({} * x) + {}", "tf.reduce_sum({}) / 50 + tf.sigmoid({})", "tf.identity({}) + {}"]
    names, lines = ["a", "b", "a"], []
    for number in range(rng.randint(4, 14)):
        lines.append(f"    t{number} = " + rng.choice(forms).format(rng.choice(names), rng.choice(names)))
        names.append(f"t{number}")
    total = " + ".join(rng.choices(names, k=rng.randint(3, 12)))
    step = "\n".join(["with tf.GradientTape() as tape:", "    tape.watch([a, b])", *lines])
    step += f"\n    loss = tf.reduce_mean(a + b + {total})\ngrads = tape.gradient(loss, [a, b])\n"
    make, update = rng.choice(
        [
            ("tf.Variable", "a.assign_sub(0.01 * tf.tanh(grads[0]))\nb.assign_sub(0.01 * tf.tanh(grads[1]))"),
            ("tf.constant", "a, b = a - 0.01 * tf.tanh(grads[0]), b - 0.01 * tf.tanh(grads[1])"),
        ]
    )
    start = rng.choice(["0.3", "[0.3]", "np.linspace(0, 1, 9, dtype='f')"])
    return (
        f"x, a, b = tf.linspace(-1.0, 2.0, 9), {make}({start}), {make}(-0.7)\nfor i in range(40):\n"
        + textwrap.indent(step + update + "\nif True: note()", "    ")
        + "\nprint(hashlib.sha1(str(steps_seen).encode()).hexdigest())\nsteps_seen.clear()"
    )
