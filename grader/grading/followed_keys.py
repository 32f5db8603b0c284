"""Makes the keys that follow from students' own estimates. They are kept, so that rescoring needs no TensorFlow."""

import hashlib
import json
import logging
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from grader import kinds
from grader.errors import GraderError
from grader.folder import ExamFolder
from grader.issuing.key_maker import KeyMaker
from grader.kinds.base import is_possible
from grader.kinds.batch import Batch, Unusable
from grader.kinds.sources import Sources
from grader.portable.keys import Key
from grader.portable.records import Point
from grader.records.issue import Revision

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    revision: Revision
    part: str
    student: str  # whose sample
    estimate: Point

    @property
    def id(self) -> str:
        part = self.revision.part(self.part)
        assert part
        inputs = [self.part, self.revision.number, part.stamp, self.student, self.estimate]
        return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()


def followed_keys(folder: ExamFolder, sources: Sources, requests: list[Request]) -> list[Key]:
    """An empty key means that nothing follows. One with a `failure` means that we could not tell."""
    issued = folder.book.issued
    keys = [issued.followed_key(request.id) for request in requests]
    wanted: dict[tuple[str, int], list[int]] = defaultdict(list)
    for index, request in enumerate(requests):
        if keys[index] is None and is_possible(request.revision.dataset, request.estimate):
            wanted[request.part, request.revision.number].append(index)
    for (name, _), indices in wanted.items():
        log.info("%s: following %d students' own estimates", name, len(indices))
        size = max(1, 200_000 // max(requests[indices[0]].revision.dataset.n, 1))
        for first in range(0, len(indices), size):
            some = indices[first : first + size]
            for index, key in zip(some, _make(folder, sources, [requests[index] for index in some]), strict=True):
                keys[index] = key
    return [key or Key({}) for key in keys]


def _make(folder: ExamFolder, sources: Sources, requests: list[Request]) -> list[Key]:
    revision, issued = requests[0].revision, folder.book.issued
    part = revision.part(requests[0].part)
    assert part
    kind = kinds.of(part, revision.dataset)
    if KeyMaker(folder, sources).own_files(kind) != part.sources:
        return [Key({}, failure="the files that its key was made with have changed or gone")] * len(requests)
    batch = Batch(revision.dataset, sources, [issued.sample(revision, request.student) for request in requests])
    try:
        with np.errstate(all="ignore"), sources.bank.blaming(revision.dataset.problem):
            made = kind.follow(batch, [request.estimate for request in requests])
    except (GraderError, ArithmeticError, ValueError) as error:
        # One student's extreme estimate must not fail the others'.
        if len(requests) > 1:
            return [key for request in requests for key in _make(folder, sources, [request])]
        made = [Unusable(str(error).rstrip("."), is_fault=True)]
    keys = [key if isinstance(key, Key) else Key({}, failure=key.why if key.is_fault else "") for key in made]
    for request, key in zip(requests, keys, strict=True):
        issued.save_followed_key(request.id, key)
    return keys
