"""Samples that are nobody's, with their keys. A repair must work on them too, which rules out luck."""

import hashlib
import json
import logging
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from grader import kinds
from grader.errors import GraderError
from grader.folder import ExamFolder
from grader.gradebook.issued_format import key_from, to_text
from grader.issuing.key_maker import KeyMaker
from grader.keys.drawing import Drawing
from grader.kinds.batch import Batch
from grader.kinds.sources import Sources
from grader.portable.arrays import pack
from grader.portable.draws import generator
from grader.portable.keys import Key
from grader.records.issue import Part, Revision, Sample

log = logging.getLogger(__name__)

_DRAWS = 6  # some have no estimate
_BATCH_OBSERVATIONS = 1_000_000


@dataclass(frozen=True)
class Spare:
    data: dict[str, object]  # packed, as a sheet holds it
    key: Key


class Spares:
    """Students with the same known values share theirs, so the same code meets the same samples."""

    def __init__(self, folder: ExamFolder, sources: Sources) -> None:
        self.folder, self.sources, self.cache = folder, sources, folder.book.returned.cache

    def like(self, wanted: list[tuple[Revision, Part, Sample]]) -> list[list[Spare] | None]:
        """For each student's sample. None where the keys cannot be made any more."""
        ids = [self._id(*request) for request in wanted]
        stored = {id_: self.cache.get("spares", id_) for id_ in set(ids)}
        found = {id_: _read(text) for id_, text in stored.items() if text}
        missing = defaultdict[tuple[str, int], dict[str, tuple[Revision, Part, Sample]]](dict)
        for id_, (revision, part, sample) in zip(ids, wanted, strict=True):
            if id_ not in found:
                missing[part.name, revision.number][id_] = revision, part, sample
        for requests in missing.values():
            revision, part, _ = next(iter(requests.values()))
            waiting, size = list(requests), max(1, _BATCH_OBSERVATIONS // (_DRAWS * max(revision.dataset.n, 1)))
            for some in (waiting[first : first + size] for first in range(0, len(waiting), size)):
                made = self._make(revision, part, [requests[id_][2] for id_ in some])
                for id_, spares in zip(some, made, strict=False):
                    found[id_] = spares
                    self.cache.put("spares", id_, json.dumps([[spare.data, to_text(spare.key)] for spare in spares]))
        return [found.get(id_) for id_ in ids]

    def _id(self, revision: Revision, part: Part, own: Sample) -> str:
        rows = None if revision.dataset.truth else pack(own.data)
        inputs = [to_text(revision), part.name, own.known, own.variants.get(part.name), rows]
        return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()

    def _make(self, revision: Revision, part: Part, owns: list[Sample]) -> list[list[Spare]]:
        kind = kinds.of(part, revision.dataset)
        if KeyMaker(self.folder, self.sources).own_files(kind) != part.sources:
            return []
        try:
            with np.errstate(all="ignore"), self.sources.bank.blaming(revision.dataset.problem):
                samples = [self._draw(revision, own, attempt) for own in owns for attempt in range(_DRAWS)]
                keys = kind.keys(Batch(revision.dataset, self.sources, samples))
        except (GraderError, ArithmeticError, ValueError):
            log.info("%s: no second sample could be made", part.name, exc_info=True)
            return []
        drawn = list(zip(samples, keys, strict=True))
        groups = [drawn[first : first + _DRAWS] for first in range(0, len(drawn), _DRAWS)]
        return [_two_apart([Spare(pack(s.data), key) for s, key in group if isinstance(key, Key)]) for group in groups]

    def _draw(self, revision: Revision, own: Sample, attempt: int) -> Sample:
        dataset, seed = revision.dataset, self.folder.secret.derive("second sample")
        if not dataset.truth:
            rows = generator(seed, dataset.id, attempt).randint(0, max(dataset.n, 1), dataset.n)
            return replace(own, data={name: column[rows] for name, column in own.data.items()})
        with_own_values = replace(dataset, known=dataset.known | own.known, known_ranges={})
        drawn = Drawing(with_own_values, [], self.sources, None).sample(seed, attempt)
        return replace(drawn, known=own.known, variants=own.variants)


def _two_apart(spares: list[Spare]) -> list[Spare]:
    """The first, and the one whose key is least like it, so that no fixed guess is near to both."""

    def distance(other: Spare) -> float:
        pairs = zip(spares[0].key.expected.values(), other.key.expected.values(), strict=True)
        return sum(abs(first - second) for first, second in pairs if isinstance(first, float))

    return [spares[0], max(spares[1:], key=distance)] if len(spares) > 1 else spares


def _read(text: bytes) -> list[Spare]:
    return [Spare(data, key_from(key)) for data, key in json.loads(text)]
