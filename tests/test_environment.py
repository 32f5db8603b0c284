"""What runs on Colab runs here, and what does not is told apart from a student's own slip."""

import pytest
from support import TF

from grader.intake.notebook import read_paper
from grader.records.run import Job
from grader.records.submission import Cell
from grader.runner.libraries import needed_by
from grader.runner.trusted.pool import run_locally


def run_class(course, notebooks):
    """Each named list of cells, run as one class: {name: (run, outputs)}."""
    sheet = read_paper((course / "sheets/s001.ipynb").read_bytes())
    jobs = {
        name: Job([Cell(number, True, source) for number, source in enumerate(cells, 1)], sheet, 120, 4096)
        for name, cells in notebooks.items()
    }
    modules = set().union(*map(needed_by, notebooks.values()))
    return dict(run_locally(jobs.items(), modules, True, 1))


FAILING = {
    "package": [
        "import pymc as pm",
        "from numpyro.infer import MCMC",
        "import autograd.numpy as anp",
        "import google.generativeai as genai",
        "import winsound",
        "pd.DataFrame({'a': [1]}).to_markdown()",
        "try:\n    import emcee\nexcept ImportError:\n    raise RuntimeError('install emcee first')",
    ],
    "interface": [
        "tf.keras.optimizers.SGD(0.1).minimize(lambda: v**2, [v])",
        "tf.keras.optimizers.Adam(lr=0.1)",
        "tf.keras.optimizers.Adam().lr",
        "tf.keras.optimizers.legacy.Adam()",
        "tf.keras.metrics.Mean().reset_states()",
        "tf.keras.layers.Input(shape=1)",
        "tf.keras.layers.Dense(1)(tf.ones(3))",
        "tf.keras.optimizers.SGD().apply_gradients(zip([], []))",
        "from keras.wrappers.scikit_learn import KerasRegressor",
        "from keras.utils import np_utils",
        "tf.Session()",
        "tf.log(v)",
        "v * tf.constant(1.0, tf.float64)",
        "np.NaN",
        "np.float(1)",
        "np.product(x)",
        "x.ptp()",
        "np.array([1, [2]])",
        "np.uint8(1) + 300",
        "pd.DataFrame().append({})",
        "pd.DataFrame({'a': ['b']}).mean()",
        "pd.DataFrame({'a': [1]}).drop('a', 1)",
        "from scipy.integrate import simps",
        "%%R\nx <- 1",
    ],
    "sandbox": [
        "import socket\nsocket.socket()",
        "import subprocess\nsubprocess.check_output(['nvidia-smi'])",
        "import multiprocessing\nmultiprocessing.Pool(2)",
        "pd.read_csv('C:/Users/me/Desktop/data.csv')",
        "np.loadtxt('data.txt')",
        "tf.keras.models.load_model('mine.keras')",
        "tf.io.read_file('mine.txt')",
        "gpus = tf.config.list_physical_devices('GPU')\ntf.config.experimental.set_memory_growth(gpus[0], True)",
        "if tf.test.gpu_device_name() != '/device:GPU:0':\n    raise SystemError('GPU device not found')",
    ],
    None: [
        "x.meen()",
        "x.numpy()",
        "np.sqrt(x).sume()",
        "np.sqtr(x)",
        "tf.reduce_maen(x)",
        "tf.variable(1.0)",
        "v.asign(1.0)",
        "pd.Series(x).meen()",
        "[1].mean()",
        "None.numpy()",
        "sigmaa + 1",
        "1 / 0",
        "x + np.ones(7)",
        "x @ np.ones(7)",
        "x.reshape(7, 7)",
        "tf.ones(3) + tf.ones(4)",
        "tf.matmul(tf.ones((2, 3)), tf.ones((2, 3)))",
        "np.linalg.inv(np.zeros((2, 2)))",
        "x[1000]",
        "float(x)",
        "a, b = x",
        "{}['mu']",
        "pd.DataFrame({'a': [1]})['b']",
        "'a' + 1",
        "v.assign_sub(0.1 * None)",
        "tf.keras.optimizers.SGD().apply_gradients([(None, v)])",
        "def nll(mu): pass\nnll(sigma=1)",
        "class Model: pass\nModel().mu",
        "for i in range(3)\n    pass",
        "assert x.mean() > 1e9, 'too small'",
        "exam.data('q9')",
        "import later",
        "from tools import absent",
        "import tools\ntools.absent",
        "import tools\ntools.half(1, 2)",
        "import tools\ntools.half('a')",
    ],
}
FAILING_CELLS = [(source, cause) for cause, sources in FAILING.items() for source in sources]


@pytest.fixture(scope="module")
def failures(generated):
    start = TF + "\nimport pandas as pd\nx, v = exam.data('q1'), tf.Variable(1.0)"
    cells = [start, "%%writefile tools.py\ndef half(a):\n    return a / 2", *(source for source, _ in FAILING_CELLS)]
    run, _ = run_class(generated, {"all": [*cells, "%%writefile later.py\na = 1"]})["all"]
    return {cells[failure.cell - 1]: failure for failure in run.failures}


@pytest.mark.parametrize(("source", "cause"), FAILING_CELLS)
def test_a_failure_that_may_be_ours_is_told_from_a_slip(failures, source, cause):
    assert failures[source].may_be_ours == cause, failures[source].summary


def test_only_what_can_be_installed_is_named_as_missing(failures):
    named = {failure.missing_package for failure in failures.values()}
    assert named == {None, "pymc", "numpyro", "autograd", "tabulate", "emcee"}
