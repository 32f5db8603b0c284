"""The stored form of revisions and keys: JSON whose names are fixed here, apart from the classes in memory.

To rename a field, write `new_name=stored_name` below. A field that is added needs a default, which older rows get.
"""

import json
from typing import Any

from grader.model.penalty import Term
from grader.model.problem import Outline
from grader.portable.keys import Key, Settings
from grader.portable.records import Field
from grader.records.issue import Calibration, Dataset, Marking, Part, Revision

_NAMES: dict[type, str] = {
    Revision: "number dataset parts outline problem_digest key_given",
    Dataset: "id problem columns domains n truth known known_ranges table_digest subsample "
    "constraints bounds smooth penalty",
    Term: "element family arguments",
    Part: "name ask spec start prompt marking fields withdrawn sources declined stamp calibration follows drawn_with "
    "story",
    Marking: "points se atol rtol credit method follow_through void",
    Field: "name type domain options true_or_false shape probes sizes outputs",
    Calibration: "se",
    Settings: "atol rtol credit domains rule",
    Outline: "name columns domains truth start known n linear mistakes shapes constraints bounds any_predictors basis "
    "dependent smooth",
    Key: "expected alternatives mistakes stretch se alternative_se hessian optima working failure",
}
# For each class, the stored name of each field.
STORED_NAMES = {
    kind: {entry.partition("=")[0]: entry.rpartition("=")[2] for entry in names.split()}
    for kind, names in _NAMES.items()
}
# By stored name, the class of the record or the records in it.
_NESTED: dict[type, dict[str, type]] = {
    Revision: {"dataset": Dataset, "parts": Part, "outline": Outline},
    Dataset: {"penalty": Term},
    Part: {"marking": Marking, "fields": Field, "calibration": Calibration, "drawn_with": Settings},
}


def to_text(record: Revision | Key) -> str:
    return json.dumps(record, default=_plain, separators=(",", ":"))


def revision_from(text: str) -> Revision:
    return _record(Revision, json.loads(text))


def key_from(text: str) -> Key:
    return _record(Key, json.loads(text))


def _plain(record: Any) -> dict[str, Any]:
    return {stored: getattr(record, name) for name, stored in STORED_NAMES[type(record)].items()}


def _record(kind: type, plain: Any) -> Any:
    if plain is None:
        return None
    if isinstance(plain, list):
        return [_record(kind, item) for item in plain]
    nested = _NESTED.get(kind, {})
    return kind(
        **{
            name: _record(nested[stored], plain[stored]) if stored in nested else plain[stored]
            for name, stored in STORED_NAMES[kind].items()
            if stored in plain
        }
    )
