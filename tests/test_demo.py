import csv
import os
import shutil
import site
import subprocess
import sys
import tomllib

import pytest
from packaging.specifiers import SpecifierSet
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


@pytest.mark.parametrize("minor", range(9, 17))
def test_make_takes_the_pythons_that_the_package_does(tmp_path, minor):
    python = tmp_path / "python"  # this one, claiming to be another
    python.write_text(
        f"""#!/bin/sh
case $1 in
  --version) echo Python 3.{minor}.0 ;;
  -c) exec "{sys.executable}" -c "import sys; sys.version_info = (3, {minor}, 0); $2" ;;
  *) echo "$@" > asked ;;
esac
"""
    )
    python.chmod(0o755)
    command = ["make", "-f", ROOT / "Makefile", ".venv/bin/pip", f"PYTHON={python}"]
    made = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    if f"3.{minor}" in SpecifierSet(project["requires-python"]):
        assert (tmp_path / "asked").read_text() == "-m venv .venv\n"
    else:
        assert made.returncode and not (tmp_path / "asked").exists()
        assert "needs Python 3.11 to 3.14" in made.stderr and f"is Python 3.{minor}.0" in made.stderr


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
