"""`no_gradient` spares descent in any framework or none, and still finds closed forms."""

from importlib.util import find_spec

import pytest
from support import Course, flags, question

# Each style leaves its estimate in `found`. Those of one group share a notebook, and so one import of their framework.
DESCENTS = {
    "numpy": {
        "in_place": "m = 0.0\nfor _ in range(60):\n    m -= 0.3 * 2 * (m - x).mean()\nfound = m",
        "ascent": "theta = np.zeros(2)\nfor i in range(60):\n    score = np.sum(x - theta[0])\n    theta[0] = theta[0] + 0.01 * score\nfound = theta[0]",
        "helpers": "def gradient(w): return np.mean(w - x)\ndef update(weight, rate, g): return weight - rate * g\n"
        "w = 0\nfor _ in range(60):\n    w = update(w, 0.5, gradient(w))\nfound = w",
        "until_still": "def fit(data, old=0.0):\n    while True:\n        new = old - 0.5 * (old - data.mean())\n"
        "        if abs(new - old) < 1e-9: return new\n        old = new\nfound = fit(x)",
        "newton": "d1, d2 = (lambda a: (x - a).sum()), (lambda a: -len(x))\na = 1.0\nfor _ in range(3): a = a - d1(a) / d2(a)\nfound = a",
        "momentum": "b, speed = 0.0, 0.0\nfor _ in range(99):\n    speed = 0.5 * speed - 0.3 * (b - x.mean())\n    b += speed\nfound = b",
        "by_class": "class Mean:\n    def predict(self): return self.bias\n    def step(self, y):\n        self.bias -= 0.5 * np.mean(self.predict() - y)\n"
        "    def fit(self, y):\n        self.bias = 0\n        for _ in range(60): self.step(y)\nmodel = Mean()\nmodel.fit(x)\nfound = model.bias",
        "by_global": "c = 0.0\ndef move():\n    global c\n    c -= 0.5 * (c - x.mean())\nfor _ in range(60): move()\nfound = c",
        "by_argument": "def train(p):\n    for _ in range(60): p -= 0.5 * (p - x.mean())\nstart = np.zeros(1)\ntrain(start)\nfound = start[0]",
        "history": "path = [0.0]\nfor _ in range(60):\n    path.append(path[-1] - 0.5 * (path[-1] - x.mean()))\nfound = path[-1]",
        "own_module": "import descend\nfound = descend.run(x)",
    },
    "torch": {
        "optim": "import torch\nt = torch.tensor(x)\nmu = torch.zeros(1, requires_grad=True)\nopt = torch.optim.SGD([mu], lr=0.3)\n"
        "for _ in range(60):\n    opt.zero_grad()\n    ((t - mu)**2).mean().backward()\n    opt.step()\nfound = mu.item()",
        "autograd": "w = torch.tensor(0.0, requires_grad=True)\nboth = [w]\nfor _ in range(60):\n"
        "    g, = torch.autograd.grad(((t - both[0])**2).mean(), both)\n    with torch.no_grad(): both[0].sub_(0.3 * g)\nfound = w.item()",
        "module": "net = torch.nn.Linear(1, 1)\nopt = torch.optim.LBFGS(net.parameters())\ndef closure():\n    opt.zero_grad()\n"
        "    loss = ((net(torch.zeros(50, 1))[:, 0] - t)**2).mean()\n    loss.backward()\n    return loss\nopt.step(closure)\nfound = net.bias.item()",
    },
    "jax": {
        "grad": "import jax, jax.numpy as jnp\nfrom jax import grad, jit\nt = jnp.array(x)\nloss = lambda m: jnp.mean((t - m)**2)\n"
        "g = jit(grad(loss))\nm = 0.0\nfor _ in range(60): m = m - 0.3 * g(m)\nfound = float(m)",
        "scan": "end, _ = jax.lax.scan(lambda m, _: (m - 0.3 * jax.value_and_grad(loss)(m)[1], m), 0.0, length=60)\nfound = float(end)",
    },
    "tf_keras": {
        "minimize": "import tensorflow as tf, tf_keras\nv = tf.Variable(0.0, dtype='float64')\nopt = tf_keras.optimizers.SGD(0.4)\n"
        "for _ in range(20): opt.minimize(lambda: tf.reduce_mean((x - v)**2), [v])\nfound = v.numpy()",
        "session": "with tf.Graph().as_default():\n    u = tf.Variable(0.0, dtype='float64')\n"
        "    train = tf.compat.v1.train.GradientDescentOptimizer(0.4).minimize(tf.reduce_mean((x - u)**2))\n"
        "    session = tf.compat.v1.Session()\n    session.run(u.initializer)\nfor _ in range(20): session.run(train)\nfound = session.run(u)",
    },
}
CLOSED_FORMS = {
    "numpy": {
        "mean": "found = x.mean()",
        "added_up": "total = n = 0\nfor value in x:\n    total = total + value\n    n += 1\nfound = total / n",
        "added_by_helper": "def add(left, right): return left + right\ntotal = 0\nfor value in x: total = add(total, value)\nfound = total / 50",
        "by_index": "i, total = 0, 0\nwhile i < len(x):\n    total += x[i]\n    i = i + 1\nfound = total / i",
        "grid": "best, least = 0, np.inf\nfor guess in [x.mean() - 1, x.mean()]:\n    cost = ((x - guess)**2).sum()\n    if cost < least: best, least = guess, cost\nfound = best",
        "never_called": "def unused(q):\n    for _ in range(9): q -= q - x.mean()\nfound = np.linalg.lstsq(np.ones((50, 1)), x)[0][0]",
    },
    "torch": {"mean": "found = t.mean().item()"},
    "jax": {"mean": "found = float(jnp.mean(t))"},
    "tf_keras": {"mean": "found = tf.reduce_mean(x).numpy()"},
}
MODULE = (
    "%%writefile descend.py\ndef run(x, m=0):\n    for _ in range(60):\n        m += 0.5 * (x.mean() - m)\n    return m"
)


def styles(group):
    return [*DESCENTS[group].items(), *((f"closed {name}", cell) for name, cell in CLOSED_FORMS[group].items())]


@pytest.fixture(scope="module")
def grades(tmp_path_factory):
    groups = [group for group in DESCENTS if find_spec(group)]
    most = max(len(styles(group)) for group in groups)
    toml = "".join(question(f"q{n}", "normal_mean", 'data = "x.csv"\nmethod = "gradient"') for n in range(most))
    course = Course(tmp_path_factory.mktemp("methods") / "exam", toml, groups, generate=False)
    course.write("x.csv", "x\n" + "\n".join(str(60 + value % 7) for value in range(50)))
    course.generate()
    for group in groups:
        cells = [f"{cell}\nexam.answer('q{n}', mu=found)" for n, (_, cell) in enumerate(styles(group))]
        course.submit(group, "import numpy as np\nx = exam.data('q0')", MODULE, *cells)
    return course.grade()


@pytest.mark.parametrize("group", DESCENTS)
def test_only_closed_forms_are_flagged(grades, group):
    if group not in grades:
        pytest.skip(f"needs {group}")
    student, names = grades[group], {f"q{n}": name for n, (name, _) in enumerate(styles(group))}
    assert [name for id_, name in names.items() if student["questions"][id_]["verdict"] != "correct"] == []
    flagged = {flag["question"] for flag in student["flags"] if flag["question"] in names}
    assert {names[id_] for id_ in flagged} == {name for name in names.values() if name.startswith("closed")}
    assert set(flags(student)) == {"no_gradient"}
