"""nbclient, nbgrader and Otter, given the same notebooks and cores. The last two get an environment of their own."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

from grader.portable import receipts
from grader.runner.libraries import environment

HOME = Path(__file__).parent / ".peers"
Answers = dict[str, dict[str, dict[str, float]]]  # by student, question and keyword
Command = tuple[list[Any], Path]

_LIBRARIES = ("tensorflow", "keras", "tf_keras", "tensorflow-probability", "numpy", "scipy", "pandas", "matplotlib")
_TEST_CELL = {
    "cell_type": "code",
    "id": "test",
    "metadata": {
        "nbgrader": {
            "grade": True,
            "grade_id": "t",
            "locked": True,
            "points": 1,
            "schema_version": 3,
            "solution": False,
        }
    },
    "source": "assert exam._answers",
    "outputs": [],
    "execution_count": None,
}
_OTTER_TEST = """from otter.test_files import test_case
OK_FORMAT = False
name = "q"
@test_case(points=1)
def test_answers(env):
    import json, os
    with open(os.environ["ANSWERS"], "w") as file:
        json.dump({question: answer.values for question, answer in env["exam"]._answers.items()}, file)
"""


def install() -> None:
    if not (HOME / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", HOME], check=True)
        same = [f"{name}=={version(name)}" for name in _LIBRARIES]
        subprocess.run([HOME / "bin/pip", "install", "-q", "nbgrader", "otter-grader", "setuptools", *same], check=True)
        (HOME / "installed").touch()


def nbclient(notebooks: list[Path], work: Path, cores: int) -> tuple[float, Answers]:
    copies = [_copy(notebook, work / notebook.name) for notebook in notebooks]
    execute = ["jupyter", "execute", "--inplace", "--allow-errors"]
    # Long notebooks need handing out one by one to keep the cores busy. Short ones are faster in one process per core.
    batches = [[copy] for copy in copies] if len(copies) < 50 else [copies[core::cores] for core in range(cores)]
    seconds = _timed([([*execute, *batch], work) for batch in batches], work, cores)
    return seconds, {copy.stem: _printed_answers(copy) for copy in copies}


def nbgrader(notebooks: list[Path], work: Path, cores: int) -> tuple[float, Answers]:
    """`autograde` is serial, so each core gets a course folder with its share of the class."""
    courses = [work / f"course{core}" for core in range(cores)]
    for core, course in enumerate(courses):
        _copy(notebooks[0], course / "source/mid/exam.ipynb", _TEST_CELL)
        (course / "nbgrader_config.py").write_text("c = get_config()\nc.Execute.timeout = 600\n")
        _timed([(["nbgrader", "generate_assignment", "mid"], course)], work, 1)
        for notebook in notebooks[core::cores]:
            _copy(notebook, course / f"submitted/{notebook.stem}/mid/exam.ipynb", _TEST_CELL)
    seconds = _timed([(["nbgrader", "autograde", "mid"], course) for course in courses], work, cores)
    return seconds, {
        path.parents[1].name: _printed_answers(path) for path in work.glob("*/autograded/*/mid/exam.ipynb")
    }


def otter(notebooks: list[Path], work: Path, cores: int) -> tuple[float, Answers]:
    """`otter run`, which needs no Docker."""
    (work / "tests").mkdir()
    (work / "tests/q.py").write_text(_OTTER_TEST)
    _timed([(["otter", "generate", "--no-requirements"], work)], work, 1)
    copies = [_copy(notebook, work / notebook.stem / "exam.ipynb") for notebook in notebooks]
    seconds = _timed(
        [(["otter", "run", "-a", work / "autograder.zip", copy], copy.parent) for copy in copies], work, cores
    )
    return seconds, {copy.parent.name: json.loads((copy.parent / "answers.json").read_text()) for copy in copies}


PEERS = {"nbgrader": nbgrader, "otter": otter}


def _timed(commands: list[Command], work: Path, cores: int) -> float:
    # Our one-thread settings, which keep two kernels from fighting over two cores.
    programs = Path(sys.executable).parent if commands[0][0][0] == "jupyter" else HOME / "bin"
    variables = os.environ | environment(work / "settings") | {"PATH": f"{programs}:{os.environ['PATH']}"}

    def run(command: Command) -> None:
        arguments, folder = command
        done = subprocess.run(
            arguments,
            cwd=folder,
            env=variables | {"ANSWERS": str(folder / "answers.json")},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(done.stdout[-2000:] + done.stderr[-2000:])

    began = time.perf_counter()
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(run, commands))
    return time.perf_counter() - began


def _copy(source: Path, target: Path, *extra_cells: dict[str, Any]) -> Path:
    notebook = json.loads(source.read_text())
    notebook["cells"] += extra_cells
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(json.dumps(notebook))
    return target


def _printed_answers(path: Path) -> dict[str, dict[str, float]]:
    outputs = [output for cell in json.loads(path.read_text())["cells"] for output in cell.get("outputs", [])]
    return receipts.read("".join("".join(output.get("text", "")) for output in outputs))
