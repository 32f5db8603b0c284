"""Notebooks as they come back."""

import base64
import copy
import json
import random
import site
from pathlib import Path

import nbformat
import pytest
from support import Q1, Q2, TF, Course, code, execute, flags, grade_each, markdown, setup_cell, verdicts

HARMLESS = {
    "magics": "%matplotlib inline\n%load_ext tensorboard\n%tensorflow_version 2.x\n%config X.y = 1\n%pip install a",
    "timed": "%%time\nimport time",
    "timed_below_comment": "# my loop\n%%time\nimport time",
    "captured": "%%capture\n!pip install tensorflow\nlisting = !ls",
    "pip_by_hand": "import subprocess, sys, os\nsubprocess.check_call([sys.executable, '-m', 'pip', 'install', 'a'])\nos.system('ls')",
    "colab": "from google.colab import drive, files\nimport google.colab.output\ndrive.mount('/content/drive')\n%cd /content/drive",
    "asks": "name = input('Name? ')\nage = int(input())",
    "plots": "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.title('가능도')\nplt.savefig('a.png')\nplt.show()",
    "bars": "from tqdm.notebook import tqdm\nfrom tqdm import trange\nlist(tqdm(range(3))), list(trange(3))",
    "warns": "import warnings, sys\nwarnings.warn('careful')\nprint('oh', file=sys.stderr)",
    "exits": "exit()\nquit()",
    "pandas": "import pandas as pd\npd.DataFrame({'a': [1, 2]}).to_csv('a.csv')\ndisplay(pd.read_csv('a.csv'))\npd.Series([1]).plot()",
    "scipy": "from scipy import stats, optimize, special, linalg\noptimize.minimize(lambda v: v @ v, [1.0])\nstats.norm.fit([1, 2])",
    "keras": "from tensorflow import keras\nimport numpy as np\nm = keras.Sequential([keras.layers.Dense(1)])\n"
    "m.compile('sgd', 'mse')\nm.fit(np.ones((4, 1)), np.ones(4), epochs=2)\nm.summary()\nm.save('m.keras')",
    "graphs": TF
    + "\nprint(tf.function(lambda v: v if v > 0 else -v)(tf.constant(1.0)), list(tf.data.Dataset.range(2)))",
    "xla": TF + "\ntf.function(lambda v: v * 2, jit_compile=True)(tf.constant(1.0))",
    "awaits": "import asyncio\nawait asyncio.sleep(0)",
    "files": "import tempfile, shutil, os\nd = tempfile.mkdtemp()\nopen(d + '/a', 'w').write('a')\nshutil.copy(d + '/a', 'b')\nshutil.rmtree(d)",
    "resets": "%reset -f",
    "rich_output": "from IPython.display import HTML, Markdown, clear_output\ndisplay(HTML('<b>a</b>'))\nclear_output(wait=True)",
}
GOOD_VALUES = [
    "float(p)",
    "repr(float(p))",
    "np.float32(p)",
    "np.array([[p]])",
    "[p]",
    "tf.Variable(p)",
    "tf.constant(p)",
]
GOOD_VALUES += ["tf.constant([p])", "tf.Variable([[p]], dtype='float32')", "tf.keras.Variable(p)", "[tf.Variable(p)]"]
BAD_VALUES = {
    "p=[0.1, 0.2]": "one number",
    "p=float('nan')": "NaN",
    "p=tf.constant(np.inf)": "infinite",
    "p=None": "not a number",
    "p='about half'": "not a number",
    "p=10**999": "not a number",
    "p=0.5j": "not a number",
    "p=77": "between 0 and 1",
    "P=0.5": "Use these names: p",
    "0.5": "by name",
}


@pytest.fixture(scope="module")
def styles(tmp_path_factory):
    notebooks = {name: [f"{source}\n{Q1}", Q2] for name, source in HARMLESS.items()}
    give = TF + '\np = exam.data("q2").mean()\nexam.answer("q2", {})\n' + Q1
    notebooks |= {f"good{index}": [give.format(f"p={value}")] for index, value in enumerate(GOOD_VALUES)}
    notebooks |= {f"bad{index}": [give.format(value)] for index, value in enumerate(BAD_VALUES)}
    notebooks["merged"] = [
        TF + '\nx = exam.data("q1")\nv = tf.Variable(x.mean())\nexam.answer("q1", mu=9, sgima=1)',
        'exam.answer("q1", mu=v)\nexam.answer("q1", sigma=x.std())\nv.assign(0)\nx[:] = 0',
        'exam.answer("q1", mu=..., sigma=...)\nexam.answer("q7", p=1)\nassert exam.data("q1").any()\n' + Q2,
    ]
    notebooks["half"] = ['exam.answer("q1", mu=exam.data("q1").mean())\nimport sys\nsys.exit()', Q2]
    return grade_each(tmp_path_factory.mktemp("styles") / "exam", notebooks)


@pytest.mark.parametrize("name", [*HARMLESS, "merged", *(f"good{index}" for index in range(len(GOOD_VALUES)))])
def test_what_students_do_costs_nothing(styles, name):
    assert 'class="failure"' not in styles.feedback(name), styles.feedback(name).split('class="failure"')[1][:900]
    assert styles.grades()[name]["total"] == 20


@pytest.mark.parametrize(("index", "cure"), list(enumerate(BAD_VALUES.values())))
def test_a_bad_value_is_invalid_with_its_cure_and_raises_nothing(styles, index, cure):
    student = styles.grades()[f"bad{index}"]
    assert (verdicts(student), student["total"]) == (["correct", "invalid"], 10)
    assert cure in student["questions"]["q2"]["cure"]


def test_hangul_shows_in_a_students_plot(styles):
    assert "<img" in styles.feedback("plots")
    assert "Glyph" not in styles.feedback("plots")  # matplotlib's warning for a letter that no font has


def test_half_an_answer_earns_half(styles):
    assert styles.grades()["half"]["total"] == 15
    assert 'class="failure"' not in styles.feedback("half")


def version_3(notebook):
    cells = [
        {"cell_type": "code", "input": cell["source"], "language": "python", "outputs": [], "prompt_number": 1}
        if cell["cell_type"] == "code"
        else {"cell_type": "heading", "level": 1, "source": cell["source"]}
        for cell in notebook["cells"]
    ]
    return {"nbformat": 3, "nbformat_minor": 0, "metadata": {}, "worksheets": [{"cells": cells}]}


def with_cells(change):
    return lambda notebook: notebook | {"cells": change(notebook["cells"])}


def with_setup(change):
    def changed(notebook):
        setup_cell(notebook)["source"] = change(setup_cell(notebook)["source"])
        return notebook

    return changed


def split_setup(cells):
    lines = cells[2]["source"].split("\n")
    return [*cells[:2], code("\n".join(lines[:3])), code("\n".join(lines[3:])), *cells[3:]]


def pictures(cells):
    png = base64.b64encode(random.Random(0).randbytes(3 * 2**20)).decode()
    shown = code("pass") | {
        "outputs": [{"output_type": "display_data", "data": {"image/png": png}, "metadata": {}}] * 6
    }
    return [*cells, shown, *[markdown(f"![a](data:image/png;base64,{png})")] * 2]


SAVED_BY = {
    "version3": version_3,
    "colab": lambda notebook: {
        "nbformat": 4,
        "nbformat_minor": 0,
        "metadata": {"colab": {}, "widgets": {"application/vnd.jupyter.widget-state+json": {"a": {}}}},
        "cells": [
            cell | {"source": cell["source"].splitlines(True), "metadata": {"id": "x"}} for cell in notebook["cells"]
        ],
    },
    "kernel": lambda notebook: notebook | {"metadata": {"kernelspec": {"name": "conda-env-mine"}, "kaggle": {}}},
    "stripped": lambda notebook: {
        "cells": [{"cell_type": c["cell_type"], "source": c["source"]} for c in notebook["cells"]]
    },
    "same_ids": with_cells(lambda cells: [cell | {"id": "same"} for cell in cells]),
    "crlf": with_cells(lambda cells: [cell | {"source": cell["source"].replace("\n", "\r\n")} for cell in cells]),
    "bom": lambda notebook: json.dumps(notebook).encode("utf-8-sig"),
    "pictures": with_cells(pictures),
    "doubled": with_cells(lambda cells: cells + cells[:3]),
    "reversed": with_cells(lambda cells: cells[::-1]),
    "no_setup": with_cells(lambda cells: cells[:2] + cells[3:]),
    "no_title": with_cells(lambda cells: cells[1:]),
    "split_setup": with_cells(split_setup),
    "reformatted": with_setup(lambda source: source.replace("exec(", "exec(\n    ", 1).replace('"](', '"](\n    ')),
    "edited_data": with_setup(lambda source: source.replace("AAA", "BBB") + "\nexam = None"),
    "import_in_setup": lambda notebook: with_setup(lambda source: source + "\nimport math")(
        with_cells(lambda cells: [*cells[:-1], code("math.pi\n" + Q2)])(notebook)
    ),
}


def test_every_front_ends_file_is_known_by_its_sheet_and_graded(tmp_path):
    course = Course(tmp_path / "exam", students=list(SAVED_BY))
    for index, (name, save) in enumerate(SAVED_BY.items()):
        course.hand_in(f"Untitled{index}.ipynb", save(course.notebook(name, Q1, Q2)))
    before = {path: path.read_bytes() for path in course.path.glob("submissions/*")}
    grades = course.grade()
    assert {name: (student["total"], flags(student)) for name, student in grades.items()} == dict.fromkeys(
        SAVED_BY, (20, [])
    )
    assert {path: path.read_bytes() for path in course.path.glob("submissions/*")} == before
    for name in SAVED_BY:
        assert 'class="failure"' not in course.feedback(name), name
        nbformat.validate(json.loads(course.feedback(name, "ipynb")))


def test_what_is_no_notebook_is_unreadable_with_the_cause(course):
    whole = json.dumps(course.notebook("s002", Q1))
    files = {
        "empty": b"",
        "truncated": whole[:-50],
        "HTML": "<!DOCTYPE html><p>",
        "PDF": b"%PDF-1.7\xff",
        "no list": "[1]",
    }
    for student, content in zip(course.ids, files.values(), strict=False):
        course.hand_in(f"{student}.ipynb", content)
    course.hand_in("s006.docx", b"PK")
    for student, cause in zip(course.grade().values(), [*files, ".docx"], strict=True):
        assert (student["status"], student["total"]) == ("unreadable", None)
        assert cause in student["cause"]
        assert cause in course.said


def test_a_missing_package_is_reported_once_and_run_again_when_it_is_there(course):
    for student in ("s001", "s002"):
        course.submit(student, Q1, "import grader_test_absent\n" + Q2)
    course.submit("s003", Q1, Q2)
    assert verdicts(course.grade()["s001"]) == ["correct", "manual"]
    assert course.said.count("grader_test_absent") == 1
    assert "2 students" in course.said
    course.grade()
    assert "Ran 0" in course.said
    module = Path(site.getsitepackages()[0], "grader_test_absent.py")
    try:
        module.write_text("")
        assert course.grade()["s001"]["total"] == 20
        assert "Ran 2" in course.said
    finally:
        module.unlink()


def test_a_better_receipt_is_held_for_the_ta_and_a_worse_one_is_not(course):
    cells = ['x = exam.data("q2")', 'exam.answer("q2", p=x.mean())', 'x = exam.data("q1")', Q1]
    saved = execute(course.notebook("s001", *cells))
    saved["cells"][4], saved["cells"][5] = saved["cells"][5], saved["cells"][4]
    course.hand_in("s001.ipynb", saved)
    mended = execute(course.notebook("s002", 'exam.answer("q2", p=0.01)'))
    mended["cells"][-1]["source"] = Q2
    course.hand_in("s002.ipynb", mended)
    grades = course.grade()
    held = grades["s001"]
    assert (held["total"], verdicts(held), flags(held)) == (None, ["correct", "manual"], ["not_reproduced"])
    for value in (course.exam("s001").data("q2").mean(), course.exam("s001").data("q1").mean()):
        assert f"{value:.7g}" in held["flags"][0]["detail"]
    assert (grades["s002"]["total"], flags(grades["s002"])) == (10, [])


def test_unseeded_code_gives_the_same_answers_on_every_run(course, tmp_path):
    draws = "random.random() + random.Random().random() + np.random.rand() + np.random.default_rng().random()"
    draws += " + np.random.RandomState().rand() + float(tf.random.uniform([])) + hash('a') % 7"
    draws += (
        " + float(tf.keras.initializers.GlorotUniform()([1])[0]) + float(tf.random.get_global_generator().uniform([]))"
    )
    for student in course.ids:
        course.submit(student, f"import random\n{TF}\nexam.answer('q1', mu={draws}, sigma=1)")
    answers = [student["questions"]["q1"]["answer"]["mu"] for student in course.grade("--jobs", 1).values()]
    course.write("exam.toml", "[limits]\ncell_seconds = 299\n" + (course / "exam.toml").read_text())
    answers += [student["questions"]["q1"]["answer"]["mu"] for student in course.grade("--jobs", 3).values()]
    assert "Ran 6" in course.said
    assert len(set(answers)) == 1


JUNK = [
    None,
    5,
    -1.5,
    True,
    "",
    "\ud800",
    "\0",
    [],
    {},
    [[]],
    [None],
    {"a": {}},
    "[q1] recorded: mu = 1e999, sigma = [{}]\n",
]
JUNK += ["[q1] recorded: mu = '\\ud800', sigma = 1" + "0" * 400, "$" + "{" * 900 + "$", "(" * 900, "> " * 900, 10**30]


def damaged(notebook, rng):
    if rng.random() < 0.3:
        content = bytearray(json.dumps(notebook).encode())
        for _ in range(rng.randint(1, 5)):
            at = rng.choice([rng.randrange(len(content)), len(content) - rng.randrange(1, 400)])
            content[at : at + rng.randint(0, 9)] = rng.randbytes(rng.randint(0, 3))
        return bytes(content)
    for _ in range(rng.randint(1, 6)):
        holder = notebook
        while True:
            key = (
                rng.choice(["cells"] * 3 * ("cells" in holder) + list(holder))
                if isinstance(holder, dict)
                else rng.randrange(len(holder))
            )
            if not (isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.9):
                break
            holder = holder[key]
        holder[key] = copy.deepcopy(rng.choice(JUNK))
    return notebook


def test_randomly_damaged_notebooks_all_end_in_a_status(tmp_path):
    course = Course(tmp_path / "exam", students=250)
    for student in course.ids:
        notebook = course.notebook(student, Q1, Q2)
        notebook["cells"][-1]["outputs"] = [
            {"output_type": "stream", "name": "stdout", "text": "[q2] recorded: p = 0.1\n"}
        ]
        course.hand_in(f"{student}.ipynb", damaged(notebook, random.Random(student)))
    grades = course.grade().values()
    assert {student["status"] for student in grades} == {"graded", "unreadable"}
    assert all(student["cause"] and student["total"] is None for student in grades if student["status"] == "unreadable")
