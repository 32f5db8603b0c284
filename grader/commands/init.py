"""`grader init`: a new exam folder."""

import shutil
from pathlib import Path

from grader.config.exam import read_exam
from grader.config.roster import SUFFIXES
from grader.errors import GraderError, suggest
from grader.files import AnyPath, packaged
from grader.folder import prepare
from grader.issuing.own_files import named_in
from grader.keys.secret import new_secret


def init(directory: AnyPath, seed: str | None = None, from_: AnyPath | None = None, example: str | None = None) -> Path:
    """Make a short exam, an `example`, or a copy of the exam in `from_`, with a new secret. `seed` fixes the secret."""
    path, secret = Path(directory), new_secret(seed)
    for existing in (path / "exam.toml", path / "private"):
        if existing.exists():
            raise GraderError(f"{existing} is already there, and was left as it is. Choose a new folder.")
    examples = packaged("templates") / "examples"
    if example and from_:
        raise GraderError("--example and --from each name an exam to start from. Give one of them.")
    if example and example not in (known := sorted(folder.name for folder in examples.iterdir())):
        raise GraderError(f"--example: there is no example '{example}'. {suggest(example, known)}")
    starter = packaged("templates") / "starter"
    source = examples / example if example else Path(from_ or starter)
    names = ["problems", "templates", *named_in(read_exam(source))]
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
    if example and not any(path.glob("roster.*")):
        shutil.copyfile(starter / "roster.csv", path / "roster.csv")
    prepare(path, secret)
    return path
