"""Proves every question for `generate`, and keeps the outcomes so that a change of wording runs nothing."""

import json

from grader.errors import GraderError
from grader.gradebook.issued_format import key_from, to_text
from grader.issuing.formulas import formula_notes
from grader.issuing.issuer import Issuer
from grader.issuing.proof import Failure, Proof
from grader.portable.keys import Key
from grader.records.issue import Sample
from grader.sheets.compose import Composer


def prove(issuer: Issuer, composer: Composer, with_shared: bool) -> list[str]:
    """Refuses a new question that fails. Returns notes on those that are out already, and on formulas."""
    folder, notes = issuer.folder, []
    earlier: dict[str, Proof] = {}
    for id_, posed in composer.questions.items():
        seed, sample, keys = _example(issuer, id_)
        proof = Proof(composer, issuer.sources, posed, sample, keys)
        faults = [
            (fault, bool({id_, other_id} & issuer.new))
            for other_id, other in earlier.items()
            if (fault := other.check_names(proof))
        ]
        earlier[id_] = proof
        if with_shared and (fault := proof.check_redraw(issuer.drawing(id_), folder.secret, seed)):
            faults.append((fault, id_ in issuer.new or not (folder.path / "sheets" / "exam.ipynb").exists()))
        if failure := _outcome(issuer, proof):
            faults.append((proof.explain(failure), id_ in issuer.new))
        for fault, is_new in faults:
            if is_new:
                raise GraderError(fault)
            notes.append(f"{id_} is issued already, but: {fault}")
        notes += formula_notes(folder.exam, id_, composer.solved(posed, sample, keys))
    return list(dict.fromkeys(notes))


def _outcome(issuer: Issuer, proof: Proof) -> Failure | None:
    facts, name, stamp = issuer.folder.book.facts, f"proof of {proof.posed.question.id}", proof.stamp
    stored = json.loads(facts.get(name) or "{}")
    if stamp not in stored:
        failure = proof.run()
        stored = {stamp: failure.to_json() if failure else None}
        facts.put(name, json.dumps(stored))
    return Failure.from_json(stored[stamp]) if stored[stamp] else None


def _example(issuer: Issuer, id_: str) -> tuple[str, Sample, dict[str, Key]]:
    """The seed, sample and keys of the first student who has the question."""
    folder, revision = issuer.folder, issuer.current[id_]
    for student in issuer.issued.students(revision):
        keys = {part.name: issuer.issued.key(revision, part.name, student) for part in revision.asked}
        if not any(key.failure for key in keys.values()):
            return folder.secret.seed(student), issuer.issued.sample(revision, student), keys
    return _nobodys(issuer, id_)


def _nobodys(issuer: Issuer, id_: str) -> tuple[str, Sample, dict[str, Key]]:
    """A pooled question that nobody has yet may fall to a late student."""
    revision, drawing, facts = issuer.current[id_], issuer.drawing(id_), issuer.folder.book.facts
    seed, name = issuer.folder.secret.derive("proof"), f"example of {id_}"
    stamp = " ".join([str(revision.number), *(part.stamp for part in revision.asked)])
    stored = json.loads(facts.get(name) or "{}")
    if stamp not in stored:
        with issuer.blaming(id_):
            ((_, sample, keys),) = drawing.draw_fair({"": seed}, revision.number)
        stored = {stamp: [sample.attempt, {part: to_text(key) for part, key in keys.items()}]}
        facts.put(name, json.dumps(stored))
    attempt, texts = stored[stamp]
    return seed, drawing.sample(seed, attempt), {part: key_from(text) for part, text in texts.items()}
