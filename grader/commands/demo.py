"""`grader demo`: the midterm, with a synthetic class."""

import shutil
from pathlib import Path

from grader.commands.generate import generate
from grader.commands.grade import grade
from grader.commands.init import init
from grader.errors import GraderError
from grader.files import AnyPath, packaged
from grader.keys.secret import read_secret
from grader.scoring.graded import GradedClass

DEMO_SEED = "mle-grader demo"  # published, so never for a real exam


def demo(directory: AnyPath = "demo-exam", sandbox: bool = True, progress: bool = False) -> GradedClass:
    path, samples = Path(directory), packaged("submissions")
    if not ((path / "private" / "secret").exists() and read_secret(path / "private").text == DEMO_SEED):
        if path.exists() and any(path.iterdir()):
            raise GraderError(f"{path} is not empty, and was left as it is. Give the demo a new folder.")
        init(path, seed=DEMO_SEED)
        shutil.copyfile(samples / "roster.csv", path / "roster.csv")
        # One sample never ends, and nobody should wait the usual five minutes for it.
        settings = (path / "exam.toml").read_text(encoding="utf-8")
        (path / "exam.toml").write_text(settings.replace("cell_seconds = 300", "cell_seconds = 10 "), encoding="utf-8")
        for notebook in samples.glob("*.ipynb"):
            shutil.copyfile(notebook, path / "submissions" / notebook.name)
    generate(path, "ipynb,html", progress=progress)
    return grade(path, sandbox=sandbox, progress=progress)
