"""Keeps a part's fields, calibration and keys in step with the code and the settings that they are made from."""

import hashlib
import json
import logging
from dataclasses import replace

from grader import kinds
from grader.folder import ExamFolder
from grader.keys.drawing import Drawing, Unfair
from grader.keys.tolerance import settings_for
from grader.keys.trials import Trials
from grader.kinds.base import Kind
from grader.kinds.batch import Unusable
from grader.kinds.sources import Sources
from grader.portable.keys import Key
from grader.records.issue import Part, Revision

log = logging.getLogger(__name__)

KEY_FORMAT = 2  # raising it makes every key again from the stored data


class KeyMaker:
    def __init__(self, folder: ExamFolder, sources: Sources, recalibrates: bool = True) -> None:
        self.issued, self.sources, self.recalibrates = folder.book.issued, sources, recalibrates
        self.notes: list[str] = []

    def own_files(self, kind: Kind) -> str | None:
        """A digest of the instructor's files that the part's keys need. None if one has gone."""
        return self.sources.digest(_problems(kind), kind.files())

    def fresh(self, revision: Revision, part: Part, stored: Part | None, trials: Trials) -> Part:
        """The part with today's stamp. Where its problem file has gone, it stays as it was stored."""
        kind = kinds.of(part, revision.dataset)
        sources = self.own_files(kind)
        if sources is None:
            return part
        built_in = [self.sources.bank.digest(name) for name in _problems(kind)]
        inputs = [KEY_FORMAT, sources, built_in, kind.key_inputs()]
        stamp = hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]
        if stamp == part.stamp:
            return part
        log.info("%s: working out the keys of revision %d", part.name, revision.number)
        if not part.fields:
            part = replace(part, fields=kind.fields(trials.batch))
            kind = kinds.of(part, revision.dataset)
        # An upgrade of the grader must not move a tolerance that sheets have printed.
        is_edited = stored and (sources, kind.files()) != (stored.sources, kinds.of(stored, revision.dataset).files())
        if not stored or (is_edited and self.recalibrates):
            part = replace(part, calibration=trials.calibrate(kind), follows=kind.follows(trials.batch))
        drawn_with = part.drawn_with or settings_for(kinds.of(part, revision.dataset))
        return replace(part, sources=sources, stamp=stamp, drawn_with=drawn_with)

    def rebuild(self, revision: Revision, parts: list[Part], drawing: Drawing) -> None:
        """Make stale keys again from the stored samples. A student for whom that fails waits for the TA."""
        students = self.issued.students(revision)
        stamps = {part.name: self.issued.stamps(revision, part.name) for part in parts}
        stale = [part for part in parts if any(stamps[part.name].get(student) != part.stamp for student in students)]
        failed: dict[str, dict[str, str]] = {part.name: {} for part in stale}
        for first in range(0, len(students) if stale else 0, drawing.batch_size):
            some = students[first : first + drawing.batch_size]
            batch = drawing.batch([self.issued.sample(revision, student) for student in some])
            for part in stale:
                for student, key in zip(some, kinds.of(part, revision.dataset).keys(batch), strict=True):
                    if isinstance(key, Unusable):
                        failed[part.name][student], key = key.why, Key({}, failure=key.why)
                    self.issued.save_key(revision, part, student, key)
        for name, reasons in failed.items():
            if reasons:
                student, why = next(iter(reasons.items()))
                if len(reasons) == len(students):
                    cure = f"If the question is to change, use --reissue {revision.dataset.id}."
                    raise Unfair(f"On the data issued to {student} and to all others, {why}. {cure}", name)
                self.notes.append(f"{name}: there is no key for {', '.join(reasons)}, so the TA must mark it: {why}.")


def _problems(kind: Kind) -> list[str]:
    uses_problem = kind.dataset.problem and (kind.needs_problem or kind.files())
    return sorted({kind.dataset.problem or "", *kind.other_problems()}) if uses_problem else []
