"""Runs the Gradescope package from its zip, and prints its peak memory against the default container's.

See docs/packages.md.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from gradescope_container import Container, user
from installations import public_base

import grader
from grader.commands.demo import DEMO_SEED
from grader.files import packaged

DEFAULT_MB = 768
SAMPLES = ("closed-form", "tape-loops", "keras", "slips")


def held(process):
    """In MB: what the kernel cannot take back, so not the libraries' files. Shared pages count once."""
    anonymous = 0
    for member in [process, *process.children(recursive=True)]:
        with suppress(OSError):
            lines = Path(f"/proc/{member.pid}/smaps_rollup").read_text().splitlines()[1:]
            sizes = {line.split()[0]: int(line.split()[1]) / 1024 for line in lines}
            anonymous += sizes.get("Pss_Anon:", 0) + sizes.get("Pss_Shmem:", 0)
    return anonymous


def measure(container, name, notebook, users):
    container.hand_in({"exam.ipynb": notebook}, users)
    command, peak, began = [container.root / "run_autograder"], 0, time.perf_counter()
    with subprocess.Popen(command, env=container.environment, stderr=subprocess.DEVNULL) as running:
        while running.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, held(psutil.Process(running.pid)))
            time.sleep(0.1)
    score = json.loads((container.root / "results/results.json").read_text()).get("score")
    verdict = "fits" if peak < DEFAULT_MB else "DOES NOT FIT"
    print(f"{name:28} {peak:5.0f} MB  {verdict:12} {time.perf_counter() - began:4.0f} s  score {score}", flush=True)


def main(root, download):
    midterm = grader.init(root / "midterm", seed=DEMO_SEED)
    (midterm / "roster.csv").write_bytes((packaged("submissions") / "roster.csv").read_bytes())
    grader.generate(midterm)
    base = None if download else public_base() or sys.executable
    container = Container(root / "autograder", grader.package(midterm, "gradescope").path, base)
    for name in SAMPLES:
        measure(container, f"midterm, {name}", (packaged("submissions") / f"{name}.ipynb").read_text(), [])
    final = grader.init(root / "final", seed="benchmark", example="final")
    grader.generate(final)
    container.unpack(grader.package(final, "gradescope").path)
    solution = (final / "solutions/SOLUTION-s001.ipynb").read_text()
    measure(container, "final, right", solution, user("s001"))
    # A wrong estimate makes the grader load TensorFlow too, for follow-through and repairs.
    slipped = solution.replace('\\"q1.a\\", shape=shape', '\\"q1.a\\", shape=2 * shape')
    assert slipped != solution
    measure(container, "final, a wrong estimate", slipped, user("s001"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--download", action="store_true", help="let setup.sh install the libraries, as on Gradescope")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        main(Path(folder), parser.parse_args().download)
