"""What runs on Colab runs here, and what does not is told apart from a student's own slip."""

from importlib.util import find_spec

import pytest
from support import Q1, Q2, TF, grade_each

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
        "try:\n    import arviz as az\nexcept ImportError:\n    pass\naz.summary(x)",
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
        "@tf.function\ndef f(a): return tf.log(a)\nf(v)",
        "@tf.function\ndef f(a): return a * tf.constant(1.0, tf.float64)\nf(v)",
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
        "pd.read_csv('/content/drive/MyDrive/stats/mine.csv')",
        "from google.colab import files\nuploaded = files.upload()\nname = next(iter(uploaded))",
        "uploaded['mine.csv']",
        "n = int(input('How many steps? '))\nprint(1 / n)",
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
        "@tf.function\ndef f(a): return tf.reduce_maen(a)\nf(v)",
        "@tf.function\ndef f(a): return a + tf.ones(3)\nf(tf.ones(4))",
        "f'{v:.2f}'",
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
    assert named == {None, "pymc", "numpyro", "autograd", "tabulate", "emcee", "arviz"}


START = """import os, sys
import numpy as np, pandas as pd, matplotlib.pyplot as plt, tensorflow as tf
x = exam.data("q1")
df = pd.DataFrame({"x": x, "y": (x + np.sin(np.arange(200)) * 9 > x.mean()).astype(int)})
model = tf.keras.Sequential([tf.keras.Input((1,)), tf.keras.layers.Dense(1)])"""
# The cells of one notebook. Each runs on Colab.
ON_COLAB = {
    "one_element": "float(tf.Variable([1.0])), float(model.get_weights()[0]), '%.2f' % np.ones(1)",
    "old_numpy": "np.trapz(x), np.in1d(x, x), np.row_stack([x, x]), np.reshape(x, newshape=(2, -1))\nnp.percentile(x, 50, interpolation='linear')",
    "old_pandas": "df.mean()[0], df.applymap(abs), df.fillna(method='ffill')\nd = df.copy()\nd['y'][0] = 7\nassert d.y[0] == 7",
    "old_matplotlib": "plt.cm.get_cmap('viridis', 4)\nplt.boxplot([x], labels=['a'], vert=False)\nplt.style.use('seaborn-v0_8-whitegrid')",
    "old_scipy": "from scipy import optimize, special\nimport scipy.misc\noptimize.minimize(lambda v: v @ v, [1.0], method='L-BFGS-B', options={'disp': True})",
    "surface": "from mpl_toolkits.mplot3d import Axes3D\nplt.figure().add_subplot(projection='3d').plot_surface(*np.mgrid[:3, :3], np.eye(3))",
    "animation": "from matplotlib.animation import FuncAnimation\nFuncAnimation(plt.figure(), lambda i: plt.plot([i]), frames=2).to_jshtml()",
    "core_display": "from IPython.core.display import display, HTML, clear_output, Math\ndisplay(HTML('<style>.container { width:100% }</style>'))",
    "formats": "from IPython.display import set_matplotlib_formats\nset_matplotlib_formats('retina')",
    "inline_formats": "from matplotlib_inline import backend_inline\nbackend_inline.set_matplotlib_formats('svg')",
    "exported": "get_ipython().magic('matplotlib inline')\nget_ipython().system('nvidia-smi')",
    "latex": "%%latex\n$\\hat\\mu$",
    "same_quotes": """fit = {"mu": 1.5}\nassert f"mu = {fit["mu"]:.{2}f}, {{{", ".join(fit)}}}" + f'{fit['mu']}' == "mu = 1.50, {mu}1.5" """,
    "saved_figure": "plt.plot(x)\nplt.savefig('/content/a.png')\nassert os.path.exists('a.png') and os.getcwd() == '/content'",
    "read_back": "name = 'd'\ndf.to_csv(f'/content/{name}.csv')\nassert len(pd.read_csv(os.path.join('/content', 'd.csv'))) == 200",
    "saved_model": "model.save('/content/m.keras')\nmodel.save_weights('/content/m.weights.h5')\ntf.keras.models.load_model('m.keras').load_weights('m.weights.h5')",
    "spreadsheet": "df.to_excel('/content/a.xlsx')\nassert len(pd.read_excel('a.xlsx')) == 200",
    "about_me": "import getpass, platform\nprint(getpass.getuser(), platform.platform(), os.cpu_count())",
    "temporary": "np.save('/tmp/my_estimate.npy', x)\nassert len(np.load('/tmp/my_estimate.npy')) == 200",
    "shell_folder": "!mkdir -p /content/out/plots results\nnp.savetxt('out/plots/x.txt', x)\nnp.savetxt('results/x.txt', x)",
    "drive": "from google.colab import drive\ndrive.mount('/content/drive', force_remount=True)\nBASE = '/content/drive/My Drive/Colab Notebooks/통계/'\n"
    "np.save(BASE + 'x.npy', x)\nnp.load('drive/MyDrive/Colab Notebooks/통계/x.npy')",
    "drive_new_folder": "from pathlib import Path\nos.makedirs('/content/drive/MyDrive/new')\nPath('/content/drive/MyDrive/new/a.txt').write_text('a')",
    "drive_chdir": "os.chdir('/content/gdrive/MyDrive/hw 3')\nnp.save('here', x)\nnp.load('/content/gdrive/MyDrive/hw 3/here.npy')",
    "drive_cd": "%cd /content/drive/My\\ Drive/exam\nassert os.getcwd().endswith('exam')\n%cd /content",
    "own_computer": "os.chdir(r'C:\\Users\\me\\Desktop')\ncontent = 4\nassert 8 /content == 2",
    "module": "%%writefile /content/tools.py\ndef half(a):\n    return a / 2",
    "module_used": "%load_ext autoreload\n%autoreload 2\nfrom tools import half\nassert half(4) == 2",
    "module_again": "%%writefile tools.py\ndef half(a):\n    return a / 4",
    "module_reloaded": "import importlib, tools\nassert importlib.reload(tools).half(4) == 1",
    "interact": "from ipywidgets import interact, FloatSlider\nseen = []\n@interact(mu=FloatSlider(min=0, max=2, value=1), s=(0.1, 2.0))\n"
    "def show(mu, s):\n    seen.append(mu)\n    plt.plot(x - mu)\n    plt.show()\nassert seen",
    "widgets": "import ipywidgets as w\nout, button = w.Output(), w.Button(description='Fit')\nbutton.on_click(print)\nwith out:\n    print(1)\ndisplay(w.VBox([button, out]))",
    "seaborn": "import seaborn as sns\nsns.set(style='whitegrid')\nsns.distplot(x)\nsns.histplot(df, x='x', kde=True)",
    "sklearn": "from sklearn.linear_model import LogisticRegression\nfrom sklearn.model_selection import cross_val_score\n"
    "cross_val_score(LogisticRegression(penalty=None, multi_class='ovr', n_jobs=-1), df[['x']], df.y, cv=2, n_jobs=2)",
    "forest": "from sklearn.ensemble import RandomForestClassifier\nRandomForestClassifier(3, n_jobs=2).fit(df[['x']], df.y).predict(df[['x']])",
    "mixture": "from sklearn.mixture import GaussianMixture\nGaussianMixture(2).fit(x[:, None])",
    "joblib": "from joblib import Parallel, delayed\nassert Parallel(n_jobs=-1)(delayed(abs)(v) for v in [-1, 2]) == [1, 2]",
    "statsmodels": "import statsmodels.api as sm, statsmodels.formula.api as smf\nprint(sm.Logit(df.y, sm.add_constant(x)).fit().summary())\nsmf.ols('y ~ x', df).fit().conf_int()",
    "sympy": "import sympy as sp\nsp.init_printing()\np = sp.symbols('p', positive=True)\nscore = sp.diff(3 * sp.log(p) + sp.log(1 - p), p)\ndisplay(score)\nsp.lambdify(p, score)(0.5), sp.solve(score, p)",
    "probability": "import tensorflow_probability as tfp\nloc = tf.Variable(0.0)\n"
    "tfp.math.minimize(lambda: -tfp.distributions.Normal(loc, 1.0).log_prob(2.0), num_steps=3, optimizer=tf.optimizers.Adam(0.1))\nassert loc > 0",
    "pylab": "%pylab inline\nplot(linspace(0, 1))",
}


@pytest.fixture(scope="module")
def on_colab(generated):
    return run_class(generated, {"all": [START, *ON_COLAB.values()]})["all"]


@pytest.mark.parametrize(("cell", "name"), list(enumerate(["start", *ON_COLAB], 1)))
def test_what_runs_on_colab_runs_here(on_colab, cell, name):
    run, _ = on_colab
    assert run.finished and not run.error
    assert [
        failure.traceback + (failure.summary or failure.cause) for failure in run.failures if failure.cell == cell
    ] == []


def test_a_student_is_shown_the_path_that_they_wrote(failures):
    failure = failures["pd.read_csv('/content/drive/MyDrive/stats/mine.csv')"]
    assert "'/content/drive/MyDrive/stats/mine.csv'" in failure.summary
    assert "'/content/drive/MyDrive/stats/mine.csv'" in failure.traceback


def test_each_notebook_gets_the_keras_that_it_chose(tmp_path):
    is_keras = "import tensorflow as tf\nfrom tensorflow.keras.layers import Dense\n"
    is_keras += (
        "assert {{c.__module__.split('.')[0] for c in (Dense, tf.keras.Model, tf.optimizers.SGD)}} == {{'{}'}}\n"
    )
    minimize = "v = tf.Variable(0.0)\ntf.keras.optimizers.SGD(0.5).minimize(lambda: (v - 1)**2, [v])\nassert v == 1\n"
    legacy = "import os\nos.environ['TF_USE_LEGACY_KERAS'] = '1'\n"
    notebooks = {
        "legacy": [legacy, is_keras.format("tf_keras") + minimize + Q1, Q2],
        "classmate": [is_keras.format("keras") + Q1, Q2],
        "turned_off": ["%env TF_USE_LEGACY_KERAS=0", is_keras.format("keras") + Q1, Q2],
        "too_late": [is_keras.format("keras") + legacy + is_keras.format("keras") + Q1, Q2],
    }
    if find_spec("jax"):
        fit = "import keras\nm = keras.Sequential([keras.layers.Dense(1)])\nm.compile('sgd', 'mse')\nm.fit(exam.data('q2')[:, None], exam.data('q2'))\n"
        notebooks["on_jax"] = [
            "import os\nos.environ['KERAS_BACKEND'] = 'jax'",
            fit + "assert keras.backend.backend() == 'jax'\n" + Q1,
            Q2,
        ]
    course = grade_each(tmp_path / "exam", notebooks, options=("--jobs", 1))
    for name, student in course.grades().items():
        assert student["total"] == 20, course.feedback(name).split('class="failure"')[-1][:900]


def test_a_students_numbers_do_not_depend_on_classmates(generated):
    # Names in two halves are not imported ahead for this student, as they are for the classmate.
    cells = [
        "import random, numpy as np\nfrom importlib import import_module",
        "import_module('stats' + 'models.api'), import_module('sym' + 'py')",
        "draws = [np.random.default_rng().random(), np.random.rand(), random.random(), random.Random().random()]",
        "draws += [import_module('sym' + 'py.core.random').rng.random()]",
        "exam.answer('q1', mu=sum(draws), sigma=1)",
    ]
    alone, _ = run_class(generated, {"student": cells})["student"]
    together, _ = run_class(generated, {"student": cells, "classmate": ["import statsmodels.api, sympy"]})["student"]
    assert alone.failures == together.failures == []
    assert alone.answers["q1"].values["mu"] == together.answers["q1"].values["mu"]


@pytest.mark.skipif(not find_spec("torch"), reason="needs PyTorch")
def test_unseeded_pytorch_draws_the_same_on_every_run(generated):
    cells = ["import torch\nexam.answer('q1', mu=torch.rand(1).item(), sigma=1)"]
    first, second = (run for run, _ in run_class(generated, {"a": cells, "b": cells}).values())
    assert first.answers["q1"].values["mu"] == second.answers["q1"].values["mu"]


@pytest.mark.skipif(not find_spec("tensorboard"), reason="needs TensorBoard")
def test_tensorboard_logs_can_be_written(generated):
    fit = "model.compile('sgd', 'mse')\nmodel.fit(x[:, None], x, callbacks=[tf.keras.callbacks.TensorBoard('logs')])"
    by_hand = "with tf.summary.create_file_writer('/content/logs').as_default():\n    assert tf.summary.scalar('loss', 1, step=0)"
    run, _ = run_class(generated, {"logs": [START, fit, by_hand, "%tensorboard --logdir logs", Q1]})["logs"]
    assert (run.failures, list(run.answers)) == ([], ["q1"])
