"""Proves an author's own problem before a question is issued on it, and again whenever its file changes.

The built-in problems are proved by the tests.
"""

import hashlib
import json
import logging
import os
from collections.abc import Callable
from functools import partial
from typing import Protocol

from grader import kinds
from grader.errors import GraderError
from grader.kinds.batch import sized_like
from grader.kinds.sources import Sources
from grader.records.issue import Dataset, Revision
from grader.solver.proof import prove

log = logging.getLogger(__name__)

PROOF_FORMAT = 1  # raising it proves every problem again


class Facts(Protocol):
    """Where results are kept: the gradebook, or the preview's memory."""

    def get(self, name: str, /) -> str | None: ...

    def put(self, name: str, value: str, /) -> None: ...


def objections(revision: Revision, sources: Sources, facts: Facts) -> list[str]:
    """Why the keys cannot be trusted. Results are kept, so that rescoring needs no TensorFlow."""
    found = []
    for fact, run in _proofs(revision, sources).items():
        if (objection := facts.get(fact)) is None:
            objection = run()
            facts.put(fact, objection)
        if objection:
            found.append(objection.replace("{folder}", f"{sources.folder / 'problems'}{os.sep}"))
    return found


def is_settled(revision: Revision, sources: Sources, facts: Facts) -> bool:
    """Are the objections known without any work?"""
    return all(facts.get(fact) is not None for fact in _proofs(revision, sources))


def _proofs(revision: Revision, sources: Sources) -> dict[str, Callable[[], str]]:
    """By the name under which the result is kept."""
    dataset, proofs = revision.dataset, dict[str, Callable[[], str]]()
    for name, exact in _problems_used(revision).items():
        if name not in sources.bank.paths or not sources.is_own(name):
            continue
        # With real data, or as another model to compare, a problem is proved on its own defaults.
        drawn = dataset if name == dataset.problem and dataset.truth else None
        settings = [drawn.truth, drawn.known, drawn.known_ranges, drawn.n] if drawn else None
        inputs = json.dumps([PROOF_FORMAT, name, sources.bank.digest(name), settings, exact])
        fact = f"proof {hashlib.sha256(inputs.encode()).hexdigest()[:16]}"
        proofs[fact] = partial(_objection, name, drawn, exact, sources)
    return proofs


def _problems_used(revision: Revision) -> dict[str, bool]:
    """For each: does a part need the density's scale and constants, and not only its peak?"""
    dataset = revision.dataset
    asked = [kinds.of(part, dataset) for part in revision.asked]
    used = {}
    if dataset.problem and any(kind.needs_problem or kind.files() for kind in asked):
        used[dataset.problem] = bool(dataset.penalty) or any(kind.needs_exact_density for kind in asked)
    return used | {name: True for kind in asked for name in kind.other_problems()}


def _objection(name: str, drawn: Dataset | None, exact: bool, sources: Sources) -> str:
    log.info("proving %s", name)
    try:
        with sources.bank.blaming(name):
            problem = sources.problem(name)
            if drawn:
                known = drawn.known | {key: (low + high) / 2 for key, (low, high) in drawn.known_ranges.items()}
                prove(
                    sized_like(problem, drawn), drawn.truth, {key: known[key] for key in problem.known}, drawn.n, exact
                )
            else:
                prove(problem, problem.outline().truth, problem.known, problem.n, exact)
    except GraderError as error:
        # The exam's folder may move.
        return str(error).replace(f"{sources.folder / 'problems'}{os.sep}", "{folder}")
    return ""
