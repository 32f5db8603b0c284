"""`grader init`: a new exam folder."""

import shutil
from pathlib import Path

from grader.config.exam import read_exam
from grader.config.roster import SUFFIXES
from grader.errors import GraderError
from grader.files import AnyPath, packaged
from grader.folder import prepare
from grader.keys.secret import new_secret


def init(directory: AnyPath, seed: str | None = None, from_: AnyPath | None = None) -> Path:
    """Make the midterm, or a copy of the exam in `from_`, with a new secret. `seed` fixes the secret."""
    path, secret = Path(directory), new_secret(seed)
    for existing in (path / "exam.toml", path / "private"):
        if existing.exists():
            raise GraderError(f"{existing} is already there, and was left as it is. Choose a new folder.")
    source = Path(from_) if from_ else packaged("templates") / "starter"
    names = ["problems", "templates", *(question.data for question in read_exam(source).questions if question.data)]
    if not any(path.glob("roster.*")):
        names += [f"roster{suffix}" for suffix in SUFFIXES]
    path.mkdir(parents=True, exist_ok=True)
    for name in [*names, "exam.toml"]:
        old, new = source / name, path / name
        if old.is_dir():
            shutil.copytree(old, new, dirs_exist_ok=True)
        elif old.is_file() and not new.exists():
            new.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(old, new)
    prepare(path, secret)
    return path
