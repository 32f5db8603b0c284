"""`grader practice`: a fresh practice notebook, with no exam folder."""

import json
import tempfile
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from grader.commands.generate import generate
from grader.errors import GraderError, suggest
from grader.files import AnyPath, write
from grader.folder import prepare
from grader.keys.secret import new_secret
from grader.model.bank import Bank
from grader.wording import Wording, languages

_MIDTERM = ("normal", "bernoulli", "linear_regression", "logistic_regression")


def practice(
    problems: str | Sequence[str] = (),
    language: str = "en",
    seed: str | int | None = None,
    output: AnyPath | None = None,
) -> Path:
    """Write the notebook to `output`, or under an unused name in the working directory."""
    names = [problems] if isinstance(problems, str) else problems or _MIDTERM
    for name in names:
        Bank().path(name)
    if language not in languages():
        raise GraderError(f"--language: there is no wording in '{language}'. {suggest(language, languages())}")
    unused = (Path("practice.ipynb" if number == 1 else f"practice-{number}.ipynb") for number in count(1))
    target = Path(output) if output else next(path for path in unused if not path.exists())
    if target.exists():
        raise GraderError(f"{target} is already there, and may hold your work. Choose another name.")
    title = json.dumps(Wording(language).messages["sheet"]["practice_title"], ensure_ascii=False)
    lines = [f"title = {title}", f'language = "{language}"', 'mode = "practice"']
    lines += [
        f'[[question]]\nid = "q{number}"\nproblem = "{name}"\npoints = 10' for number, name in enumerate(names, 1)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write(folder / "exam.toml", "\n".join(lines))
        write(folder / "roster.csv", "id,name\npractice,\n")
        prepare(folder, new_secret(None if seed is None else str(seed)))
        write(target, generate(folder).sheets[0].read_bytes())
    return target
