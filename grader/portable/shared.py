"""The one notebook for a whole class: finds a student's seed by their id, and repeats their draw."""

from __future__ import annotations

import hashlib
import unicodedata
from typing import Any

from .draws import draw, generator, same_draw
from .records import Data


def lookup(salt: str, student_id: object) -> tuple[str, int]:
    """The name of a student's entry, and the number that masks their seed."""
    typed = unicodedata.normalize("NFKC", str(student_id)).strip().casefold()
    digest = hashlib.sha256(f"{salt}\n{typed}".encode()).hexdigest()
    return digest[:16], int(digest[16:48], 16)


def redraw(sheet: dict[str, Any], student_id: object) -> dict[str, Data]:
    name, mask = lookup(sheet["shared"]["salt"], student_id)
    if name not in sheet["shared"]["students"]:
        raise ValueError(sheet["messages"]["unknown_id"].format(id=student_id))
    masked, draws = sheet["shared"]["students"][name]
    seed = f"{int(masked, 16) ^ mask:032x}"
    datasets = {}
    for question, (attempt, expected) in draws.items():
        recipe = sheet["shared"]["recipes"][question]
        namespace: dict[str, Any] = {}
        exec(recipe["sampler"], namespace)
        rng = generator(seed, question, attempt)
        _, data = draw(namespace["sample"], rng, dict(recipe["truth"]), recipe["known"], recipe["n"])
        if not same_draw(data, expected):
            raise ValueError(sheet["messages"]["other_data"].format(question=question))
        datasets[question] = data
    return datasets
