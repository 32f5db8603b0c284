"""The one notebook for a whole class: opens a student's entry with their id, and repeats their draw."""

from __future__ import annotations

import base64
import hashlib
import json
import unicodedata
import zlib
from typing import Any

from .arrays import unpack
from .draws import draw, generator, same_draw
from .records import Data, question_of

# Ids are short, so each guess at one is made slow.
ITERATIONS = 200_000


def folded(student_id: object) -> str:
    return unicodedata.normalize("NFKC", str(student_id)).strip().casefold()


def entry_key(salt: str, student_id: object, iterations: int) -> str:
    return hashlib.pbkdf2_hmac("sha256", folded(student_id).encode(), salt.encode(), iterations).hex()


def entry_name(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:16]


def seal(entry: dict[str, Any], key: str, common: str) -> str:
    """`common` is text that every entry resembles, which lets each be small."""
    packer = zlib.compressobj(9, zdict=common.encode())
    packed = packer.compress(json.dumps(entry, ensure_ascii=False).encode()) + packer.flush()
    return base64.b64encode(_masked(packed, key)).decode()


def open_entry(sheet: dict[str, Any], student_id: object) -> dict[str, Any]:
    table = sheet["shared"]
    if "iterations" in table:
        key = entry_key(table["salt"], student_id, table["iterations"])
        if sealed := table["students"].get(entry_name(key)):
            unpacker = zlib.decompressobj(zdict=table["common"].encode())
            return json.loads(unpacker.decompress(_masked(base64.b64decode(sealed), key)))
    elif entry := _format_1_entry(sheet, student_id):
        return entry
    raise ValueError(sheet["messages"]["unknown_id"].format(id=student_id))


def own_parts(sheet: dict[str, Any], entry: dict[str, Any]) -> dict[str, Any]:
    return {name: spec for name, spec in sheet["questions"].items() if question_of(name) in entry["questions"]}


def redraw(sheet: dict[str, Any], entry: dict[str, Any]) -> dict[str, Data]:
    datasets = {}
    for question, (attempt, expected, known) in entry["draws"].items():
        recipe, rng = sheet["shared"]["recipes"][question], generator(entry["seed"], question, attempt)
        if "table" in recipe:
            data = subsample(unpack(recipe["table"]), rng, recipe["n"])
        else:
            namespace: dict[str, Any] = {}
            exec(recipe["sampler"], namespace)
            truth, constraints = dict(recipe["truth"]), recipe.get("constraints")
            _, data = draw(namespace["sample"], rng, truth, recipe["known"] | known, recipe["n"], constraints)
        if not same_draw(data, expected):
            raise ValueError(sheet["messages"]["other_data"].format(question=question))
        datasets[question] = data
    return datasets


def subsample(table: Data, rng: Any, n: int) -> Data:
    """Rows without replacement, in the table's order."""
    rows = sorted(rng.permutation(len(next(iter(table.values()))))[:n])
    return {name: column[rows] for name, column in table.items()}


def _masked(content: bytes, key: str) -> bytes:
    return bytes(a ^ b for a, b in zip(content, hashlib.shake_256(key.encode()).digest(len(content))))


def _format_1_entry(sheet: dict[str, Any], student_id: object) -> dict[str, Any] | None:
    """`grader check` runs sheets of every format with today's code."""
    digest = hashlib.sha256(f"{sheet['shared']['salt']}\n{folded(student_id)}".encode()).hexdigest()
    if digest[:16] not in sheet["shared"]["students"]:
        return None
    masked, draws = sheet["shared"]["students"][digest[:16]]
    return {
        "seed": f"{int(masked, 16) ^ int(digest[16:48], 16):032x}",
        "draws": {question: [*drawn, {}] for question, drawn in draws.items()},
        "questions": list(sheet["questions"]),
    }
