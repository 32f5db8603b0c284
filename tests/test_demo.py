import csv
import os
import shutil
import site
import subprocess
import sys

import pytest
from sample_class import CLASS
from support import ROOT, refusal, run

EXPECTED = {id_: total for id_, (*_, total) in CLASS.items()}


def totals(folder):
    with open(folder / "results/grades.csv", encoding="utf-8-sig") as table:
        return {row["id"]: float(row["total"]) if row["total"] else None for row in csv.DictReader(table)}


def test_each_sample_student_gets_the_expected_score(tmp_path):
    said = run("demo", tmp_path / "demo").out
    assert totals(tmp_path / "demo") == EXPECTED
    assert "q1 variance_for_sd, q4 stopped_early" in said
    suggested = [word for word in said.split() if word.endswith(".html")]
    assert len(suggested) == 4
    assert all(map(os.path.isfile, suggested))
    assert "Ran 0" in run("demo", tmp_path / "demo").out
    assert "not empty" in refusal("demo", tmp_path)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_when_installed_outside_the_checkout(tmp_path, source):
    clone, environment = tmp_path / "clone", tmp_path / "environment"
    litter = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "demo-exam")
    shutil.copytree(ROOT, clone, ignore=litter)
    pip = [sys.executable, "-m", "pip", "-q"]
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, clone], check=True)
        (target,) = tmp_path.glob("*.whl")
    else:
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-C", clone]
        for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Test"]):
            subprocess.run([*git, *arguments], check=True)
        target = f"git+file://{clone}"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    subprocess.run([*pip, "--python", environment / "bin/python", "install", "--no-deps", target], check=True)
    shutil.rmtree(clone)
    packages = next(environment.glob("lib/*/site-packages"))
    assert {path.name.partition("-")[0] for path in packages.iterdir()} == {"grader", "mle_grader"}
    # Hard links stand in for downloading TensorFlow again.
    ours = shutil.ignore_patterns("*mle_grader*", "grader_test_*", "tmp*")
    link = os.link if packages.stat().st_dev == os.stat(site.getsitepackages()[0]).st_dev else shutil.copy
    shutil.copytree(site.getsitepackages()[0], packages, ignore=ours, copy_function=link, dirs_exist_ok=True)
    subprocess.run([environment / "bin/grader", "demo"], cwd=tmp_path, check=True, capture_output=True)
    assert totals(tmp_path / "demo-exam") == EXPECTED
