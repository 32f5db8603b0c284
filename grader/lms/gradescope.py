"""Gradescope's export of submissions."""

import re
from contextlib import suppress
from typing import Any

from grader.lms.interface import Notes, Parts, timed
from grader.records.submission import Upload

NAME = "Gradescope"

_METADATA = "submission_metadata.yml"


def is_note(parts: Parts) -> bool:
    return parts[-1] == _METADATA


def upload(parts: Parts, depth: int, notes: Notes) -> Upload | None:
    path = (*parts[:depth], _METADATA)
    if not re.fullmatch(r"submission_\d+", parts[depth]) or path not in notes.texts:
        return None
    if path not in notes.parsed:
        notes.parsed[path] = _parse(notes.texts[path])
    try:
        submission = notes.parsed[path][parts[depth]]
        submitter = submission[":submitters"][0]
        aliases = [
            str(submitter[key]) for key in (":sid", ":email") if submitter.get(key) not in (None, "", "~", "null")
        ]
    except (LookupError, TypeError, AttributeError):
        return Upload(NAME, parts[depth])
    sender = Upload(NAME, aliases[0] if aliases else parts[depth], str(submitter.get(":name", "")), aliases)
    return timed(sender, str(submission.get(":created_at", "")))


def _parse(text: str) -> Any:
    import yaml

    with suppress(yaml.YAMLError, RecursionError):
        # This loader builds only strings, so that the id 0123 is not read as octal.
        return yaml.load(text, yaml.BaseLoader)
