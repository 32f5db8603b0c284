import json

import pytest
from support import TF, Course, flags, grade_each, question, refusal, verdicts

KINDS = {
    "loglik": ("normal", 'ask = "likelihood"\nat = { mu = 4, sigma = 2 }\nn = 50'),
    "lik": ("bernoulli", 'ask = "likelihood"\nat = { p = 0.2 }\nlog = false\nn = 2'),
    "likelier": ("bernoulli", 'ask = "likelihood"\ncompare = [{ p = 0.1 }, { p = 0.7 }]\nn = 100'),
    "line": ("linear_regression", 'ask = "loss"\nn = 300'),
    "bce": ("logistic_regression", 'ask = "loss"\nn = 300'),
    "steps": ("normal_mean", 'ask = "steps"\nsteps = 3\nrate = 5\nn = 50'),
    "wald": ("normal_mean", 'ask = "inference"\nlevel = 0.9\nn = 50'),
    "mixed": ("normal_mixture", "n = 400"),
    "wide": ("multiple_regression", "predictors = 5\nn = 300"),
    "pick": (None, 'ask = "choice"\nprompt = "Which?"\noptions = ["a", "b", "c"]\ncorrect = 3'),
    "true": (None, 'ask = "choice"\nprompt = "Is it?"\ncorrect = false'),
    "why": (None, 'ask = "written"\nprompt = "Why?"'),
}
TOML = "".join(question(id_, *asked) for id_, asked in KINDS.items())
STEPS = "m = 50\nfor _ in range({}): m {}= 5 * (m - x).{}() / 25\nanswer(mu=m)"
WALD = "se = {}\nanswer(mu_se=se, mu_low=x.mean() - {z} * se, mu_high=x.mean() + {z} * se)"
F32 = "x, y = tf.cast(x, 'float32'), tf.cast(y, 'float32')\n"
# question, code, verdict, reason
ANSWERS = [
    ("loglik", "answer(value=stats.norm.logpdf(x, 4, 2).sum() * 1.0009)", "correct", None),
    ("loglik", "answer(value=stats.norm.logpdf(x, 4, 2).sum() * 1.0011)", "wrong", None),
    ("loglik", "answer(value=-stats.norm.logpdf(x, 4, 2).sum())", "wrong", "sign_flipped"),
    ("loglik", "answer(value=stats.norm.logpdf(x, 4, 2).mean())", "wrong", "mean_for_sum"),
    ("lik", "answer(value=np.prod(0.2**x * 0.8**(1 - x)))", "correct", None),
    ("lik", "answer(value=np.log(0.2**x * 0.8**(1 - x)).sum())", "wrong", "wrong_scale"),
    ("lik", "answer(value=0)", "wrong", None),
    ("likelier", "answer(choice=2)", "correct", None),
    ("likelier", "answer(choice=0.7)", "invalid", "choice"),
    ("line", "answer(loss=lambda beta0, beta1: ((y - beta0 - beta1 * x)**2).sum())", "correct", None),
    ("line", F32 + "answer(loss=lambda beta0, beta1: tf.reduce_mean((y - beta0 - beta1 * x)**2) + 7)", "correct", None),
    ("line", "answer(loss=lambda beta0, beta1: -((y - beta0 - beta1 * x)**2).sum())", "wrong", "sign_flipped"),
    ("line", "answer(loss=lambda beta0, beta1: abs(y - beta0 - beta1 * x).sum())", "wrong", "wrong_loss"),
    ("line", "answer(loss=lambda beta0, beta1: ((y - beta0 - beta1 * x)**2).mean()**0.5)", "wrong", "wrong_loss"),
    ("line", "answer(loss=lambda beta0, beta1: 1.0)", "wrong", None),
    ("line", "answer(loss=lambda beta0, beta1: (y - beta0 - beta1 * x)**2)", "invalid", "shape"),
    ("line", "answer(loss=lambda a, b: a)", "invalid", "function"),
    ("line", "answer(loss=3.2)", "invalid", "function"),
    (
        "bce",
        F32 + "answer(loss=lambda w0, w1: tf.keras.losses.binary_crossentropy(y, tf.sigmoid(w0 + w1 * x)))",
        "correct",
        None,
    ),
    ("bce", "answer(loss=lambda w0, w1: tf.reduce_mean((y - tf.sigmoid(w0 + w1 * x))**2))", "wrong", None),
    ("steps", STEPS.format(3, "-", "mean"), "correct", None),
    ("steps", STEPS.format(4, "-", "mean"), "wrong", "off_by_one"),
    ("steps", STEPS.format(3, "+", "mean"), "wrong", "ascent"),
    ("steps", STEPS.format(3, "-", "sum"), "wrong", "sum_for_mean"),
    ("steps", "answer(mu=50)", "wrong", "start_values"),
    ("wald", WALD.format("5 / 50**0.5", z=1.645), "correct", None),
    ("wald", WALD.format("5 / 50**0.5", z=1.96), "partial", "wrong_level"),
    ("wald", WALD.format("5 / 50**0.5", z=1.2816), "partial", "one_sided"),
    ("wald", WALD.format("25 / 50", z=1.645), "wrong", "variance_for_se"),
    ("wald", WALD.format("5", z=1.645), "wrong", "mean_information"),
    (
        "wide",
        "b = np.linalg.lstsq(np.c_[np.ones(300), x], y)\nanswer(sigma=(b[1][0] / 294)**0.5, **{f'beta{k}': b[0][k] for k in range(6)})",
        "correct",
        "n_minus_1",
    ),
    ("pick", "answer(choice='3')", "correct", None),
    ("pick", "answer(choice=1)", "wrong", None),
    ("pick", "answer(choice=4)", "invalid", "choice"),
    ("pick", "answer(choice=True)", "invalid", "choice"),
    ("true", "answer(choice=False)", "correct", None),
    ("true", "answer(choice=1)", "wrong", None),
    ("why", "answer(text='Because.')", "manual", None),
    ("why", "answer(text=' ')", "invalid", "text"),
    ("why", "answer(text=...)", "missing", None),
]


@pytest.fixture(scope="module")
def answered(tmp_path_factory):
    def cell(id_, source):
        load = f"x = exam.data('{id_}')\nx, y = x if isinstance(x, tuple) else (x, None)\n" * bool(KINDS[id_][0])
        return f"{TF}\nfrom scipy import stats\n{load}" + source.replace("answer(", f"exam.answer('{id_}', ")

    notebooks = {f"a{index}": [cell(id_, source)] for index, (id_, source, *_) in enumerate(ANSWERS)}
    return grade_each(tmp_path_factory.mktemp("kinds") / "exam", notebooks, TOML)


@pytest.mark.parametrize("index", range(len(ANSWERS)))
def test_verdict_and_reason(answered, index):
    id_, source, verdict, reason = ANSWERS[index]
    marked = answered.grades()[f"a{index}"]["questions"][id_]
    assert (marked["verdict"], marked["reason"]) == (verdict, reason), source


def test_solutions_of_every_kind_and_either_label_order(tmp_path):
    course = Course(tmp_path / "exam", TOML, 2, generate=False)
    course.generate("--format", "ipynb,html,pdf")
    solution = json.loads((course / "solutions/SOLUTION-s002.ipynb").read_text())
    for cell in solution["cells"]:
        cell["source"] = cell["source"].replace(
            "weight=weight, mu1=mu1, mu2=mu2", "weight=1 - weight, mu1=mu2, mu2=mu1"
        )
    course.hand_in("s002.ipynb", solution)
    grades = course.grade(course / "solutions/SOLUTION-s001.ipynb")
    for student in grades.values():
        assert (verdicts(student), student["total"]) == (["correct"] * 11 + ["manual"], None)
    assert grades["s002"]["questions"]["mixed"]["reference"]["mu1"] > 0


def test_a_corrected_choice_rescores_but_moved_options_need_a_reissue(tmp_path):
    course = Course(tmp_path / "exam", question("pick", *KINDS["pick"]), 1)
    assert course.answer_all({"s001": {"pick": {"choice": 2}}})["s001"]["total"] == 0
    course.edit("correct = 3", "correct = 2")
    course.edit('"a"', '"a, reworded"')
    assert course.grade()["s001"]["total"] == 10
    assert "Ran 0" in course.said
    course.edit('"b", "c"', '"c", "b"')
    assert "--reissue pick" in refusal("generate", course.path)


STEP = "with tf.GradientTape() as tape:\n        loss = tf.reduce_mean((x - m)**2)\n    m.assign_sub(0.3 * tape.gradient(loss, m))"
LOOP = f"m = tf.Variable(50.0)\nfor _ in range(60):\n    {STEP}\n"
GRADIENT_STYLES = {
    "loop": [LOOP, "A(m)"],
    "copied_out": [LOOP, "best = float(m.numpy())\ndel m", "result = {'mu': best}", "A(result['mu'])"],
    "history": ["trace = []", LOOP + "    trace.append(m.numpy())", "m = None", "A(trace[-1])"],
    "helper": [
        "def fit():\n" + "".join(f"    {line}\n" for line in LOOP.splitlines()) + "    return m.numpy()",
        "fit()",
        "A(fit())",
    ],
    "graph": [
        f"m = tf.Variable(50.0)\n@tf.function\ndef step():\n    {STEP}",
        "step()",
        "for _ in range(60): step()",
        "A(m)",
    ],
    "aliased": ["v = tf.Variable(50.0)\nboth = [v]", LOOP.replace("m = tf.Variable(50.0)", "m = both[0]"), "A(v)"],
    "keras": [
        "layer = tf.keras.layers.Dense(1)\nnet = tf.keras.Sequential([layer])\nnet.compile(tf.keras.optimizers.SGD(0.3), 'mse')",
        "net.fit(0 * x[:, None], x, epochs=30, batch_size=50, verbose=0)",
        "A(layer.get_weights()[1])",
    ],
    "scipy": [
        "from scipy.optimize import minimize\nfound = minimize(lambda v: ((x.astype(float) - v[0])**2).mean(), [50])",
        "A(found.x[0])",
    ],
}
OTHER_STYLES = {
    "closed": (["A(x.mean())"], ["no_gradient"]),
    "closed_after_loop": ([LOOP, "A(x.mean())"], ["no_gradient"]),
    "rebound_after_loop": ([LOOP, "m = x.mean()", "A(m)"], ["no_gradient"]),
    "summed_by_hand": (["m = 0\nfor v in x: m += v / 50", "A(m)"], ["no_gradient"]),
    "typed": ([LOOP, "exam.answer('g', mu=71.25)", "exam.answer('c', mu=-71.25)"], ["no_gradient", "typed_in"]),
    "typed_name": (["m = tf.Variable(71.25)", "exam.answer('c', mu=m.numpy())"], ["typed_in"]),
}


def test_method_flags_spare_honest_styles_and_take_no_points(tmp_path):
    toml = "".join(
        question(id_, "normal_mean", f'data = "x.csv"\nmethod = "{method}"')
        for id_, method in (("g", "gradient"), ("c", "computed"))
    )
    styles = {name: (cells, []) for name, cells in GRADIENT_STYLES.items()} | OTHER_STYLES
    course = Course(tmp_path / "exam", toml, list(styles), generate=False)
    course.write("x.csv", "x\n" + "\n".join(str(60 + value % 7) for value in range(50)))
    course.generate()
    for name, (cells, _) in styles.items():
        *work, last = cells
        answers = [last.replace("A(", f"exam.answer('{id_}', mu=") for id_ in "gc"] if last.startswith("A(") else [last]
        course.submit(name, TF + "\nx = exam.data('g').astype('float32')", *work, *answers)
    grades = course.grade()
    assert {name: flags(grades[name]) for name in styles} == {name: expected for name, (_, expected) in styles.items()}
    assert {student["total"] for name, student in grades.items() if "typed" not in name} == {20}
