"""A faster run must never change a grade, so it must not change a bit."""

import ast
import json
import logging
import os
import sys

import pytest
from loops import NEAR_MISSES, NOTE, OPTIMISERS, PRELUDE, STEPS, loop, optimised, tangle
from support import SMALL, TF, Course, flags, grade_each

import grader
from grader.gradebook.book import open_gradebook
from grader.runner.child import speedup

SWEEP = bool(os.environ.get("SWEEPS"))
# Without SWEEPS: each style once with a harmless twist, and every third near miss.
SEEDS = range(312) if SWEEP else [*range(0, 3 * len(STEPS), 3), *range(1, 3 * len(NEAR_MISSES), 9)]
TANGLES = range(100 if SWEEP else 10)


def runs(course):
    """For each student: the cells in which compiled code ran, and every cell with its output."""

    def collect(compile_loops):
        works = grader.grade(course.path, compile=compile_loops).works
        with open_gradebook(course / "private") as book:
            used = {student: book.returned.run(script.run_id).compiled_cells for student, script in works.items()}
        return {student: (used[student], json.loads(course.feedback(student, "ipynb"))["cells"]) for student in works}

    compiled = collect(True)
    course.write("exam.toml", "[limits]\ncell_seconds = 299\n" + SMALL)  # so that every notebook runs again
    return compiled, collect(False)


@pytest.fixture(scope="module")
def generated_loops(tmp_path_factory):
    return runs(grade_each(tmp_path_factory.mktemp("loops") / "exam", {f"n{seed}": loop(seed)[0] for seed in SEEDS}))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_generated_loop_leaves_everything_as_the_eager_one_does(generated_loops, seed):
    (used, cells), (used_as_written, cells_as_written) = (run[f"n{seed}"] for run in generated_loops)
    _, should_compile, label = loop(seed)
    assert cells == cells_as_written, label
    assert "grads" in cells[-1]["outputs"][0]["text"]
    assert not used_as_written
    assert should_compile in (None, bool(used)), label


def test_long_sums_of_gradients_and_every_optimiser_match_at_each_step(tmp_path):
    batches = {f"n{first}": [tangle(seed) for seed in TANGLES[first : first + 20]] for first in TANGLES[::20]}
    batches["optimisers"] = [optimised(optimiser) for optimiser in OPTIMISERS]
    notebooks = {name: [f"{PRELUDE}\nimport hashlib{NOTE}", *loops] for name, loops in batches.items()}
    compiled, as_written = runs(grade_each(tmp_path / "exam", notebooks))
    for name, loops in batches.items():
        (used, cells), (_, cells_as_written) = compiled[name], as_written[name]
        assert cells == cells_as_written, name
        assert len(used) == len(loops), name
        assert all(cell["outputs"][0]["output_type"] == "stream" for cell in cells[-len(loops) :]), name


DATA = (
    TF
    + "\nx = np.linspace(-1, 1, 90, dtype='f')[:, None]\ny = (np.random.RandomState(0).logistic(size=(90, 1)) < 2 * x).astype('f')\n"
)
MODEL = DATA + "net = tf.keras.Sequential([tf.keras.Input((1,)), tf.keras.layers.Dense(1, activation='sigmoid')])\n"
FIT = MODEL + "net.compile(tf.keras.optimizers.Adam(0.1), 'binary_crossentropy')\n"
WEIGHTS = "print([w.numpy().tobytes().hex() for w in net.weights], tf.random.uniform([]))"
LAYER_LOOP = """opt, bce = tf.keras.optimizers.SGD(0.5), tf.keras.losses.BinaryCrossentropy()
for i in range(80):
    with tf.GradientTape() as tape:
        fitted = net(x)
        loss = bce(y, fitted)
    opt.apply_gradients(zip(tape.gradient(loss, net.trainable_variables), net.trainable_variables))
    {}
print(bce(y, fitted).numpy().tobytes(), opt.iterations.numpy())"""
HELPER = """def fit(loss_of, steps, rate=0.1):
    w = tf.Variable([[0.5], [0.1]])
    for _ in range(steps):
        with tf.GradientTape() as tape:
            loss = loss_of(w)
        w.assign_sub(rate * tape.gradient(loss, w))
    return w.numpy().tobytes().hex(), loss.numpy()
X = tf.concat([tf.ones_like(x), x], axis=1)"""
RESTARTED = """start = tf.constant(0.5)
w = start + 1
for i in range(60):
    with tf.GradientTape() as tape:
        tape.watch(w)
        loss = w * start + w * w
    w = w - 0.01 * tape.gradient(loss, w)
    if i == 40:
        w = start
print(w.numpy().tobytes())"""
AT_REST = """w, kept = tf.Variable(0.0), []
for i in range(80):
    with tf.GradientTape() as tape:
        loss = w * w
    w.assign_sub(0.1 * tape.gradient(loss, w))
    kept.append(loss)
print(len(set(map(id, kept))))"""
CONSTRAINED = """calls = []
w = tf.Variable(1.0, constraint=lambda v: calls.append(1) or v)
opt = tf.keras.optimizers.SGD(0.01)
opt.build([w])
for i in range(40):
    with tf.GradientTape() as tape:
        loss = w * w
    grads = tape.gradient(loss, [w])
    loss.numpy()
    opt.apply(grads)
print(len(calls), w.numpy().tobytes())"""
LEGACY = "import os\nos.environ['TF_USE_LEGACY_KERAS'] = '1'\nimport tf_keras\n"
OTHERS = {
    "watched_under_two_names": ([TF, RESTARTED], True),
    "at_rest": ([TF, AT_REST], True),
    "unnamed_constraint": ([TF, CONSTRAINED], False),
    "legacy_keras": ([LEGACY, (MODEL + LAYER_LOOP.format("")).replace("tf.keras", "tf_keras")], False),
    "private_name_gone_in_a_fit": (
        [FIT + "del tf.data.Dataset._as_serialized_graph\nnet.fit(x, y, epochs=6, verbose=0);", WEIGHTS],
        False,
    ),
    "private_name_gone_in_a_loop": (
        [TF, "from tensorflow.python.eager import execute\ndel execute.quick_execute", AT_REST],
        False,
    ),
    "unseeded_shuffle": (
        [
            FIT + "tf.random.set_seed(None)\nprint(net.fit(x, y, epochs=6, verbose=0).epoch)",
        ],
        False,
    ),
    "full_batch": ([FIT + "print(net.fit(x, y, epochs=30, batch_size=90, verbose=0).history)", WEIGHTS], True),
    "mini_batch": ([FIT + "print(net.fit(x, y, epochs=12, verbose=0, validation_split=0.3).history)", WEIGHTS], True),
    "callbacks": (
        [
            FIT
            + "stop = tf.keras.callbacks.EarlyStopping('loss', min_delta=0.003)\nprint(net.fit(x, y, epochs=99, verbose=0, callbacks=[stop]).epoch)",
            WEIGHTS,
        ],
        True,
    ),
    "reshuffled": (
        [
            FIT + "net.fit(tf.data.Dataset.from_tensor_slices((x, y)).shuffle(90).batch(30), epochs=8, verbose=0);",
            WEIGHTS,
        ],
        False,
    ),
    "layer_loop": ([MODEL + LAYER_LOOP.format(""), WEIGHTS], True),
    "frozen_later": ([MODEL + LAYER_LOOP.format("if i == 50: net.layers[0].bias.trainable = False"), WEIGHTS], True),
    "helper": (
        [
            DATA + HELPER,
            "print(fit(lambda w: tf.reduce_mean((y - X @ w)**2), 900))",
            "print(fit(lambda w: tf.reduce_sum(w**4), 200))",
        ],
        True,
    ),
    "outer_tape": (
        [
            DATA + HELPER,
            "k = tf.Variable(1.0)\nwith tf.GradientTape() as outer:\n    print(fit(lambda w: k * tf.reduce_sum(w**2), 40))",
        ],
        False,
    ),
}


def test_keras_and_helper_functions(tmp_path):
    compiled, as_written = runs(grade_each(tmp_path / "exam", {name: cells for name, (cells, _) in OTHERS.items()}))
    for name, (_, should_compile) in OTHERS.items():
        assert compiled[name][1] == as_written[name][1], name
        assert bool(compiled[name][0]) == should_compile, name
        assert {output["output_type"] for output in compiled[name][1][-1]["outputs"]} == {"stream"}, name


BERNOULLI_LOOP = """x, p = tf.cast(exam.data("q2"), "float32"), tf.Variable(0.3)
for i in range({}):
    with tf.GradientTape() as tape:
        loss = -tf.reduce_mean(x * tf.math.log(p) + (1 - x) * tf.math.log(1 - p))
    p.assign_sub(0.02 * tape.gradient(loss, p))
exam.answer("q2", p=p)"""


def test_a_receipt_that_disagrees_makes_the_notebook_run_as_written(course):
    notebook = course.notebook("s001", TF, BERNOULLI_LOOP.format(300))
    notebook["cells"][-1]["outputs"] = [
        {"output_type": "stream", "name": "stdout", "text": "[q2] recorded: p = 0.01\n"}
    ]
    course.hand_in("s001.ipynb", notebook)
    assert course.grade()["s001"]["total"] == 10
    assert "Ran 2" in course.said
    course.grade()
    assert "Ran 0" in course.said


def test_time_limits_and_method_checks_still_work(tmp_path):
    course = Course(tmp_path / "exam", "[limits]\ncell_seconds = 3\n" + SMALL + 'method = "gradient"\n', 1)
    course.submit("s001", TF, BERNOULLI_LOOP.format(500), BERNOULLI_LOOP.format(10**7))
    student = course.grade()["s001"]
    assert (student["total"], flags(student)) == (10, [])
    assert "time limit" in course.feedback("s001")


def test_every_cell_in_which_compiled_code_ran_is_recorded(tmp_path):
    fitting = "net.fit(x, y, epochs=8, batch_size=90, verbose=0);"
    cells = [
        FIT + HELPER + "\nsquares = lambda w: tf.reduce_mean((y - X @ w)**2)",
        "w = tf.Variable(1.0)\ndef step():\n    with tf.GradientTape() as tape:\n        loss = w * w\n"
        "    w.assign_sub(0.01 * tape.gradient(loss, w))",
        "for _ in range(30): step()",
        "print(w)",
        "for _ in range(30): step()",
        fitting,
        fitting,
    ]
    course = grade_each(tmp_path / "exam", {"ada": cells})
    work = grader.grade(course.path).works["ada"]
    with open_gradebook(course / "private") as book:
        first, *later = sorted(book.returned.run(work.run_id).compiled_cells)
    assert [cell - first for cell in later] == [2, 3, 4]


def test_the_compiler_is_not_imported_when_it_is_turned_off(tmp_path):
    cells = [TF, "import sys\nprint('modules:', [name for name in sys.modules if '.speedup.' in name])"]
    course = grade_each(tmp_path / "exam", {"ada": cells}, options=["--no-compile"])
    assert "modules: []" in course.feedback("ada", "ipynb")


def test_a_keras_without_a_private_name_leaves_loops_as_written(monkeypatch, caplog):
    import keras.src.models

    assert f"{speedup.__name__}.allowlist" not in sys.modules
    monkeypatch.delattr(keras.src.models, "Functional")
    caplog.set_level(logging.DEBUG, speedup.__name__)
    speedup.preload()
    statement = ast.parse(AT_REST).body[1]
    assert speedup.Speedup(lambda: [AT_REST], pytest.fail).rewrite(statement) is statement
    assert "run as written" in caplog.text and "Functional" in caplog.text
