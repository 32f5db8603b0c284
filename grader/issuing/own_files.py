"""The files that an author writes for an exam."""

import re
from contextlib import suppress
from pathlib import Path

from grader.config.exam import ExamConfig
from grader.sheets.prompts import picture_paths

Versions = dict[Path, tuple[int, int]]


def named_in(exam: ExamConfig) -> list[str]:
    """Its real data, pictures and key functions."""
    names = [question.data for question in exam.questions if question.data]
    for keys in [keys for question in exam.questions for keys in [question, *question.part]]:
        options = (keys.model_extra or {}).get("options")
        texts = [keys.prompt, keys.solution, *(options if isinstance(options, list) else [])]
        names += [str(path) for text in texts for path in picture_paths(str(text))]
    return names + re.findall(r"""["']([^"'\n]+\.py):\w+["']""", exam.text)


def versions(paths: list[Path]) -> Versions:
    """Changes when one of them is saved, made or removed."""
    found = {}
    for path in paths:
        with suppress(OSError, ValueError):
            status = path.stat()
            found[path] = status.st_mtime_ns, status.st_size
    return found


def always_read(folder: Path) -> list[Path]:
    """Editors' hidden and backup files are not among them."""
    paths = [folder / "exam.toml", *folder.glob("problems/*.py"), *folder.glob("templates/**/*.*")]
    return [path for path in paths if not path.name.startswith((".", "#")) and not path.name.endswith("~")]
