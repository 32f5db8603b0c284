"""No point is lost in silence for a cause that may be ours, and nothing else holds a total."""

import errno
import random
import warnings

import pytest
from marking import post
from support import Q1, Q2, ROOT, SMALL, TF, Course, code, execute, flags, markdown, question, run

import grader
from grader.folder import open_folder
from grader.grading import results
from grader.intake.notebook import read_notebook
from grader.records.run import Failure
from grader.records.submission import Cell
from grader.scoring import copying, student
from grader.scoring.dependence import Dependence

# The statement that fails is marked with `#!`. Each notebook goes with the parts that depend on that statement.
V, ANSWER = "import tensorflow as tf\nmu = tf.Variable(0.0)", "exam.answer('q1', mu=mu)"
DATA = "import numpy as np\nx = exam.data('q1')"
NOTEBOOKS = {
    "same_cell": (["import absent #!\nexam.answer('q1', mu=1)", "exam.answer('q2', p=1)"], "q1"),
    "after_the_answer": ([V, ANSWER + "\nimport absent #!\nabsent.show(mu)"], ""),
    "update": ([V, "import absent #!\nfor _ in range(9): mu.assign_sub(1.0)", ANSWER], "q1"),
    "argument": ([V, "opt.minimize(lambda: mu**2, [mu]) #!", ANSWER], "q1"),
    "list_of_variables": ([V, "params = [mu]", "opt.minimize(loss, var_list=params) #!", ANSWER], "q1"),
    "closure": ([V, "def loss(): return mu**2", "trace = tfp.math.minimize(loss, 9, opt) #!", ANSWER], "q1"),
    "lambda": ([V, "loss = lambda: mu**2", "tfp.math.minimize(loss, 9, opt) #!", ANSWER], "q1"),
    "lambda_argument": ([V, "t = tfp.math.minimize(lambda: mu**2, 9) #!", ANSWER], "q1"),
    "function_changes_global": ([V, "def step(): mu.assign(1.0)", "import a #!\nstep()", ANSWER], "q1"),
    "function_changes_argument": (["mu = [0]\ndef step(w): w[0] += 1", "import a #!\nstep(mu)", ANSWER], "q1"),
    "global_statement": (["mu = 0\ndef fit():\n    global mu\n    mu = 1", "import a #!\nfit()", ANSWER], "q1"),
    "function_reads_global": (["def best(): return w", "w = a.b() #!", "exam.answer('q1', mu=best())"], "q1"),
    "function_never_called": ([V, "def step(): mu.assign(1.0)", "import a #!", ANSWER], ""),
    "local_name": (["def f(w): return w", "w = a.b() #!", "exam.answer('q1', mu=f(1))"], ""),
    "alias": (["mu = [0]\ntheta = mu", "theta[0] = a.b() #!", ANSWER], "q1"),
    "loop_over_variables": ([V, "import a #!\nfor v in [mu]: v.assign(1.0)", ANSWER], "q1"),
    "zip": ([V, "import a #!\nfor v, g in zip([mu], gs): v.assign_sub(g)", ANSWER], "q1"),
    "model": (["net = Sequential()\nmu = net.weights[0]", "history = net.fit(x) #!", ANSWER], "q1"),
    "built_model": (["def build(): return Sequential()", "net = build()\nmu = net.w", "train(net) #!", ANSWER], "q1"),
    "torch": (["mu = torch.zeros(1, requires_grad=True)\nopt = SGD([mu])", "import a #!\nopt.step()", ANSWER], "q1"),
    "own_class": (["class M:\n    def go(self): self.w = 1", "m = M()", "import a #!\nm.go()", "exam.answer('q1', mu=m.w)"], "q1"),
    "lost_import": (["import absent #!\nimport numpy as np", "exam.answer('q1', mu=np.pi)"], "q1"),
    "second_import": ([DATA, "import absent #!\nimport numpy as np", "exam.answer('q1', mu=np.mean(x))"], ""),
    "star": (["from absent import * #!", "exam.answer('q1', mu=fit())", "exam.answer('q2', p=len([]))"], "q1"),
    "mode": ([V, "import a #!\ntnp.experimental_enable_numpy_behavior()", "exam.answer('q1', mu=tf.ones(1).T)"], "q1"),
    "file": ([DATA, "np.save('/a/b', x) #!", "exam.answer('q1', mu=np.load('/a/b.npy'))"], "q1"),
    "plot": ([DATA, V, "import seaborn as sns #!\nsns.histplot(x)\nplt.axvline(mu.numpy())", ANSWER, Q1], ""),
    "other_library": ([DATA, "import absent #!\nabsent.describe(x)\nprint(x.mean())", "exam.answer('q1', mu=x[0])"], ""),
    "name_used_again": (["x = a.b() #!\nexam.answer('q2', p=x)", Q1], "q2"),
    "variable_made_again": ([V, "opt.minimize(f, [mu]) #!\nexam.answer('q2', p=mu)", V, ANSWER], "q2"),
    "answered_again": (["exam.answer('q1', mu=a.b()) #!", "exam.answer('q1', mu=1)"], ""),
    "maybe_assigned_again": (["mu = a.b() #!", "if late: mu = 1", ANSWER], "q1"),
    "knock_on": (["import a #!", "mu = 0", "a.hello() #?\nmu = 1", ANSWER], "q1"),
    "never_attempted": (["import a #!\nexam.answer('q1', mu=..., sigma=...)"], ""),
    "loop": (["import a #!", "for q in ['q1', 'q3.b']: exam.answer(q, mu=a.fit(exam.data(q)))"], "q1 q3.b"),
    "dictionary": (["fits = {'q2': a.fit()} #!", "for q, fit in fits.items(): exam.answer(q, **fit)"], "q2"),
    "computed_name": (["import a #!", "for i in (1, 2): exam.answer(f'q{i}', mu=a.b)"], "q1 q2 q3.b"),
    "helper": (["def give(q, **kw): exam.answer(q, **kw)", "w = a.b() #!", "give('q1', mu=w)", "give('q2', p=1)"], "q1"),
    "renamed": (["give = exam.answer", "w = a.b() #!", "give('q3.b', mu=w)"], "q3.b"),
    "keyword": (["w = a.b() #!", "exam.answer(question='q2', **w)"], "q2"),
    "magics": (["%%time\n!pip install a\n%matplotlib inline\nimport a #!\n%time mu = a.b()", ANSWER], "q1"),
    "array_of_zeros": (["mu = np.zeros(2)", "absent.descend(mu) #!", ANSWER], "q1"),
    "filled_dictionary": (["P = {}\nP['m'] = tf.Variable(0.0)\nmu = P['m']", "t = fit(P.values()) #!", ANSWER], "q1"),
    "partial": ([V, "def loss(x): return mu * x\nf = partial(loss, 1)", "t = tfp.fit(f) #!", ANSWER], "q1"),
    "copy_handed_over": ([V, "rich.inspect(mu.numpy(), float(mu)) #!", ANSWER], ""),
    "maybe_set_in_a_loop": (["w = a.b() #!", "for i in r:\n    if i: w = 1\n    mu = w", ANSWER], "q1"),
    "no_python": (["mu = 0", "mu = f(a?) #!", ANSWER, Q2], "q1"),
}  # fmt: skip


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_which_answers_depend_on_a_failed_statement(name):
    sources, expected = NOTEBOOKS[name]
    cells = [Cell(number, True, source) for number, source in enumerate(sources, 1)]
    failures = {
        mark: Failure(cell.number, "exception", statement=cell.source.partition(mark)[0].removeprefix("%%time\n").count("\n"))
        for cell in cells
        for mark in ("#!", "#?")
        if mark in cell.source
    }  # fmt: skip
    found = Dependence(cells, list(failures.values()), ["q1", "q2", "q3.b"]).on_failure(failures["#!"])
    assert found == set(expected.split())


@pytest.mark.parametrize("style", ["tape-loops", "keras"])
def test_training_loops_that_reuse_names_do_not_depend_on_each_other(style):
    _, cells = read_notebook((ROOT / f"submissions/{style}.ipynb").read_bytes())
    loops = [cell.number for cell in cells if cell.is_code and ("Tape()" in cell.source or ".fit(" in cell.source)]
    dependence = Dependence(cells, [], ["q1", "q2", "q3", "q4"])
    assert [dependence.on_compiled([cell]) for cell in loops] == [{"q1"}, {"q2"}, {"q3"}, {"q4"}]


def test_a_notebook_too_long_to_follow_depends_on_every_cell():
    cells = [Cell(1, True, "import absent"), Cell(2, True, "a = a + 1\n" * 5000)]
    failure = Failure(1, "exception")
    assert Dependence(cells, [failure], ["q1"]).on_failure(failure) == {"q1"}


START, GIVE = "mu, sigma = [0.5], 1.0", "exam.answer('q1', mu=mu[0], sigma=sigma)"
ABSENT = "import grader_test_missing as m\nmu[0], sigma = m.fit(exam.data('q1'))"
KERAS_2 = [
    TF + "\nmu, sigma = tf.Variable(0.5), tf.Variable(1.0)",
    "tf.keras.optimizers.SGD(0.1).minimize(lambda: mu**2, [mu, sigma])",
    "exam.answer('q1', mu=mu, sigma=sigma)",
]
SLOW = "import time\nend = time.time() + 30\nwhile time.time() < end: pass\n"
LOOP = (
    TF + "\nx = tf.constant(exam.data('q2'), tf.float32)\np = tf.Variable(0.5)\nfor _ in range(STEPS):\n"
    "    with tf.GradientTape() as tape:\n        loss = tf.reduce_mean((x - p)**2)\n"
    "    p.assign_sub(RATE * tape.gradient(loss, p))"
).replace("STEPS", "200")


def printing(source, text):
    return code(source) | {"outputs": [{"output_type": "stream", "name": "stdout", "text": text}]}


def failing(source, name, message):
    return code(source) | {"outputs": [{"output_type": "error", "ename": name, "evalue": message, "traceback": []}]}


def hand_in(course, id_, cells):
    notebook = course.notebook(id_)
    notebook["cells"] += [code(cell) if isinstance(cell, str) else cell for cell in cells]
    course.hand_in(f"{id_}.ipynb", notebook)


NOT_FOUND = "ModuleNotFoundError", "No module named 'grader_test_missing'"
NO_MINIMIZE = "AttributeError", "'SGD' object has no attribute 'minimize'"
VERSIONS = "[q2] recorded: p = 0.001\n    (python 3.9.6, keras 2.15.0)\n"
# id: cells for q1, the total, and the flags
CLASS = {
    "package": ([START, ABSENT, GIVE], None, ["missing_package"]),
    "package_there_too": ([START, failing(ABSENT, *NOT_FOUND), GIVE], 10, ["missing_package"]),
    "other_error_there": ([START, failing(ABSENT, "ValueError", "bad"), GIVE], None, ["missing_package"]),
    "unrelated_package": ([START, "import grader_test_missing", GIVE], 10, ["missing_package"]),
    "keras_2": ([printing("", VERSIONS), *KERAS_2], None, ["library_version"]),
    "keras_2_there_too": ([KERAS_2[0], failing(KERAS_2[1], *NO_MINIMIZE), KERAS_2[2]], 10, []),
    "own_slip": ([START, "mu[0] = exam.data('q1').meen()", GIVE], 10, []),
    "markdown": ([markdown(Q1)], None, ["not_run"]),
    "fenced": ([markdown("My answer:\n```python\nexam.answer(“q1”, mu=m, sigma=s)\n```")], None, ["not_run"]),
    "raw": ([markdown(Q1) | {"cell_type": "raw"}], None, ["not_run"]),
    "script": (["%%script false --no-raise-error\n" + Q1], None, ["not_run"]),
    "work_in_markdown": ([START, markdown("mu[0] = exam.data('q1').mean()"), GIVE], None, ["not_run"]),
    "blank_in_markdown": ([markdown('exam.answer("q1", mu=..., sigma=...)')], 10, []),
    "right_and_in_markdown": ([markdown(Q1), Q1], 20, []),
    "slow": ([SLOW + Q1], None, ["limit"]),
}


@pytest.fixture(scope="module")
def held(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("held") / "exam", "[limits]\ncell_seconds = 2\n" + SMALL, list(CLASS))
    for id_, (cells, _, _) in CLASS.items():
        hand_in(course, id_, [*cells, Q2])
    course.first = course.grade()
    return course


@pytest.mark.parametrize("id_", CLASS)
def test_what_holds_a_total(held, id_):
    graded = held.first[id_]
    assert (graded["total"], flags(graded)) == CLASS[id_][1:]
    assert graded["questions"]["q2"]["points"] == 10
    if graded["total"] is None:
        assert (graded["flags"][0]["question"], graded["flags"][0]["seen"]) == ("q1", False)
        assert "A TA will look at it" in held.feedback(id_)


def test_failures_saved_by_a_real_kernel_are_known_as_the_same(course):
    slips = ["import grader_test_missing", "import numpy as np\nnp.float_", "from scipy.stats import nrom"]
    saved = execute(course.notebook("s001", *(f"{slip}\n{Q1}" for slip in slips), Q2))
    course.hand_in("s001.ipynb", saved)
    course.submit("s002", *(f"{slip}\n{Q1}" for slip in slips), Q2)
    grades = course.grade()
    assert (grades["s001"]["total"], grades["s002"]["total"]) == (10, None)


def test_keras_2_code_gets_a_word_about_versions(held):
    detail = held.first["keras_2"]["flags"][0]["detail"]
    assert all(words in detail for words in ("'minimize'", "Keras 2", "keras 2.15.0 (ours 3."))
    assert all("Keras 2" in held.feedback("keras_2_there_too", suffix) for suffix in ("html", "ipynb"))


def test_seen_settles_a_limit_for_that_attempt_only_and_never_a_failure(held):
    with grader.review(held.path) as server:
        for id_ in ("markdown", "slow", "package"):
            flag = held.first[id_]["flags"][0]
            assert post(server.url, "seen", student=id_, flag=f"{flag['kind']}: {flag['detail']}") == 200
    assert [held.grades()[id_]["total"] for id_ in ("markdown", "slow", "package")] == [10, 10, None]
    hand_in(held, "markdown", [markdown(Q1 + " # again"), Q2])
    assert held.grade()["markdown"]["total"] is None


def test_an_example_in_the_instructors_prompt_is_no_answer(tmp_path):
    asked = "ask = 'choice'\ncorrect = true\nprompt = 'Answer like `exam.answer(\"c\", choice=2)`.'"
    course = Course(tmp_path / "exam", question("c", None, asked), 1)
    course.hand_in("s001.ipynb", course.sheet("s001"))
    graded = course.grade()["s001"]
    assert (graded["total"], flags(graded)) == (0, [])


def test_only_points_lost_after_a_compiled_loop_cost_a_second_run(course):
    right, wrong, give = LOOP.replace("RATE", "0.1"), LOOP.replace("RATE", "1e-6"), "exam.answer('q2', p=p)"
    cases = [
        ([right, give, "exam.answer('q1', mu=0, sigma=1)"], 1),
        ([wrong, printing(give, "[q2] recorded: p = 0.5\n")], 1),
        ([wrong, give], 2),
    ]
    for id_, (cells, _) in zip(course.ids, cases, strict=False):
        hand_in(course, id_, cells)
    graded = grader.grade(course.path)
    with open_folder(course.path) as folder:
        compiled = [folder.book.returned.run(graded.works[id_].run_id).compiled for id_ in course.ids[:3]]
    assert (compiled, graded.ran) == ([True, True, False], sum(runs for _, runs in cases))


EXTREMES = ["100000000000000000000", "-" + "9" * 300, "1e307", "-9e307", "5e-324", "0", "1e999", "1" + "0" * 400]
EXTREMES += ["True", "None", "'a'", "[]", "[1e307, 1]", "[[1]]", "{}", "1j", "float('nan')", "2**70", "[2**70] * 10"]


def test_no_saved_output_or_answer_makes_scoring_fail(tmp_path):
    kinds = {"q1": ("mu", "sigma"), "q2": ("p",), "i": ("p_se", "p_low", "p_high"), "l": ("loss",), "c": ("choice",)}
    toml = SMALL + question("i", "bernoulli", "ask = 'inference'") + question("l", "normal", "ask = 'loss'")
    course = Course(tmp_path / "exam", toml + question("c", None, "ask = 'choice'\nprompt = 'p'\ncorrect = true"), 40)
    for number, id_ in enumerate(course.ids):
        rng, cells = random.Random(number), []
        for part, names in kinds.items():
            pool = EXTREMES[:6] if number % 2 else EXTREMES
            given, saved = (", ".join(f"{name} = {rng.choice(pool)}" for name in names) for _ in range(2))
            cells.append(printing(f"exam.answer({part!r}, {given})", f"[{part}] recorded: {saved}\n"))
        hand_in(course, id_, cells)
    hand_in(course, "s001", [printing(Q1, "[q1] recorded: mu = 100000000000000000000, sigma = 1\n")])
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        grades = course.grade()
    assert {graded["status"] for graded in grades.values()} == {"graded"}
    assert grades["s001"]["total"] == 10


@pytest.mark.parametrize(("module", "name"), [(student, "score_part"), (copying, "_precision"), (results, "feedback")])
def test_a_failure_on_one_student_stops_nobody_else(course, monkeypatch, module, name):
    course.submit("s001", Q1, Q2)
    course.submit("s002", "exam.answer('q1', mu=123.456, sigma=1)")
    course.submit("s003", Q1)
    working = getattr(module, name)

    def broken(*arguments):
        if any("123.456" in repr(getattr(argument, "run", argument)) for argument in arguments):
            raise ArithmeticError("injected")
        return working(*arguments)

    monkeypatch.setattr(module, name, broken)
    grades = course.grade(expect=1)
    assert [(grades[id_]["status"], grades[id_]["total"]) for id_ in course.ids[:3]] == [
        ("graded", 20),
        ("error", None),
        ("graded", 10),
    ]
    assert "s002.ipynb: the grader failed" in course.said
    assert sorted(path.stem for path in course.path.glob("results/feedback/*.html")) == ["s001", "s003"]
    rows = "".join(f"Synthetic {id_},{number},{id_},{id_},A,\n" for number, id_ in enumerate(course.ids))
    header = "Student,ID,SIS User ID,SIS Login ID,Section,Exam (7)\n    Points Possible,,,,,20\n"
    said = run("export", course.path, "--into", course.write("lms.csv", header + rows), "--column", "Exam", expect=1)
    assert "Wrote 2 scores" in said.out
    assert "s002.ipynb: the grader failed" in said.out
    with grader.review(course.path) as server:
        assert post(server.url, "seen", student="s001", flag="none") == 200


def test_feedback_that_cannot_be_written_is_one_students_error_but_a_full_disk_is_not(course, monkeypatch):
    course.submit("s001", Q1)
    course.submit("s002", Q1)
    (course / "results/feedback/s001.html").mkdir(parents=True)
    assert [graded["status"] for graded in course.grade(expect=1).values()][:2] == ["error", "graded"]

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(results, "feedback", full)
    assert "The disk is full" in run("grade", course.path, expect=2).err


def test_a_typed_id_that_may_be_a_slip_waits_for_the_ta(tmp_path):
    course = Course(tmp_path / "exam", SMALL, ["20270012", "20270021", "31415926", "kim_a", "lee_b", "55500", "55501"])
    course.generate("--shared")
    typed = {
        "exam.ipynb": "20270012",  # 20270021 handed in nothing
        "exam (1).ipynb": "31415926",
        "midterm-lee_b-final.ipynb": "kim_a",
        "exam 55500.ipynb": "55500",  # its name agrees, so 55501's absence is no evidence
    }
    for name, id_ in typed.items():
        course.hand_in(name, course.notebook("exam", f"student_id = '{id_}'\nexam.sign_in(student_id)", Q1, Q2))
    totals = {id_: graded["total"] for id_, graded in course.grade().items() if graded["status"] != "missing"}
    assert totals == {"31415926": 20, "55500": 20}
    assert sorted(path.stem for path in course.path.glob("results/feedback/*.html")) == ["31415926", "55500"]
    doubted = {entry["file"]: entry for entry in course.results["unmatched"]}
    assert {name: entry["likely"] for name, entry in doubted.items()} == {
        "exam.ipynb": ["20270012", "20270021"],
        "midterm-lee_b-final.ipynb": ["kim_a", "lee_b"],
    }
    with grader.review(course.path) as server:
        for (name, entry), owner in zip(sorted(doubted.items()), ["20270012", "lee_b"], strict=True):
            assert post(server.url, "assign", file=name, digest=entry["digest"], student=owner) == 200
    grades = course.grade()
    assert [grades[id_]["total"] for id_ in ("20270012", "20270021", "kim_a", "lee_b")] == [20, None, None, 20]
