"""Checks a question of exam.toml against its problem and its kinds, and fills in the defaults."""

import hashlib
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, get_args

from pydantic import ValidationError

from grader import kinds
from grader.config.exam import ExamConfig
from grader.config.sample import read_chosen_columns, read_sample
from grader.config.schema import ExamFile, PartKeys, Question
from grader.errors import GraderError, suggest
from grader.keys.arrays import by_element, check_truth
from grader.kinds.base import BadKey, Kind, as_ranges, check_arrays, check_point, range_ends
from grader.model.penalty import Term, priors, ridge, shrunk
from grader.model.problem import SUPPORTS, Outline
from grader.portable.records import Data, Point
from grader.records.issue import Dataset, Marking, Part
from grader.records.repair import RepairReason

_DATA_KEYS = ("n", "predictors", "start", "truth", "data", "columns", "subsample", "describe_model", "penalty", "prior")
_ONLY_ON_PARTS = ("points", "ask", "tolerance")


@contextmanager
def placing(exam: ExamConfig, name: str) -> Iterator[None]:
    """Reports a bad key at its line, in the question or part of this name."""
    try:
        yield
    except BadKey as bad:
        raise exam.error_in(name, *bad.args) from None


def check_keys(exam: ExamConfig, question: Question) -> None:
    """All that can be checked without the problem."""
    if question.part:
        with placing(exam, question.id):
            _refuse_unknown(question, {})
            if stray := question.model_fields_set.intersection(_ONLY_ON_PARTS):
                raise BadKey(min(stray), "In a question with parts, this key belongs to a [[question.part]]. Move it.")
    for name, keys in question.named_parts().items():
        with placing(exam, name):
            if keys.ask not in kinds.names():
                raise BadKey("ask", f"Unknown kind. {suggest(keys.ask, kinds.names())}")
            kind = kinds.named(keys.ask)
            _refuse_unknown(keys, kind.Spec.model_fields)
            if keys.points is None:
                raise BadKey("points", "This key is required. Add it.")
            if kind.needs_prompt and not keys.prompt:
                raise BadKey("prompt", f'This key is required with ask = "{keys.ask}". Add it.')
        if kind.needs_problem and question.problem is None:
            raise exam.error_in(question.id, "problem", "This key is required. `grader problems` lists its values.")


def read_real_data(exam: ExamConfig, question: Question, outline: Outline | None) -> tuple[Data | None, int]:
    """The question's table, and how many rows were left out for a gap."""
    if question.data is None or not outline:
        return None, 0
    path, supports = exam.folder / question.data, {name: SUPPORTS[kind] for name, kind in outline.columns.items()}
    regression = bool(outline.linear) and not outline.basis
    if question.columns is None:
        return read_sample(path, supports, regression), 0
    table, gaps = read_chosen_columns(path, supports, question.columns, regression)
    if gaps and outline.dependent:
        why = f"In {outline.name} each row depends on its neighbours, so the {gaps} with a gap cannot be left out."
        raise exam.error_in(question.id, "data", f"{why} Fill them in, or keep only an unbroken stretch.")
    return table, gaps


def resolve(
    exam: ExamConfig, question: Question, outline: Outline | None, table: Data | None
) -> tuple[Dataset, list[Part]]:
    with placing(exam, question.id):
        dataset, start = _dataset(question, outline, table)
    parts = []
    for name, keys in question.named_parts().items():
        with placing(exam, name):
            story = (question.prompt or "") if question.part else ""
            parts.append(replace(_part(exam, name, question, keys, dataset, start), story=story))
            kind = kinds.of(parts[-1], dataset)
            kind.check()
            valid = mistake_names(kind, outline)
            for mistake in keys.credit:
                if mistake not in valid:
                    raise BadKey(f"credit.{mistake}", f"This question has no such mistake. {suggest(mistake, valid)}")
    valid = [name for part in parts for name in mistake_names(kinds.of(part, dataset), outline)]
    for mistake in question.credit:
        if mistake not in valid:
            raise exam.error_in(
                question.id, f"credit.{mistake}", f"No part has this mistake. {suggest(mistake, valid)}"
            )
    return dataset, parts


def mistake_names(kind: Kind, outline: Outline | None) -> list[str]:
    of_problem = outline.mistakes if outline and kind.part.ask == "estimate" else []
    of_repairs = () if kind.part.ask in ("choice", "written") else get_args(RepairReason)
    return list(dict.fromkeys([*kind.mistake_names(), *of_problem, *of_repairs]))


def check_tolerance(kind: Kind) -> None:
    """Needs the part's fields, which a key function decides."""
    marking = kind.part.marking
    given = [value for value in (marking.se, marking.atol, marking.rtol) if value is not None]
    if not given:
        return
    if not toleranced(kind):
        raise BadKey("tolerance", "This question has no number to compare. Remove the key.")
    if marking.se and (not kind.has_se or len(given) > 1):
        raise BadKey("tolerance", "'se' stands alone, and only where estimates are asked. Use atol or rtol.")
    if not any(given):
        raise BadKey("tolerance", "No computed answer can meet a tolerance of 0. Give a positive one.")


def toleranced(kind: Kind) -> list[str]:
    """The numbers of a part that have a tolerance."""
    atol, rtol = kind.tolerances(kind.part.calibration.se)
    return list(atol | rtol)


def dataset_changes(issued: Dataset, now: Dataset) -> list[str]:
    """The keys whose change means that the issued samples are no longer this question's."""
    if issued.problem != now.problem:
        return ["problem"]
    names = {"table_digest": "data", "domains": "parameters", "known_ranges": "known"}
    names |= {"constraints": "parameters", "penalty": "penalty or prior"}
    # An edit of these in a problem's file is a correction, like an edit of its density.
    now = replace(now, bounds=issued.bounds, smooth=issued.smooth)
    changed = [names.get(name, name) for name, value in vars(now).items() if getattr(issued, name) != value]
    return list(dict.fromkeys(changed))


def _refuse_unknown(keys: PartKeys, of_kind: Collection[str]) -> None:
    for key in keys.model_extra or {}:
        if key in of_kind:
            continue
        if owners := " or ".join(f'"{name}"' for name in kinds.names() if key in kinds.named(name).Spec.model_fields):
            place = "a part with " if isinstance(keys, Question) and keys.part else ""
            raise BadKey(key, f"This key belongs to {place}ask = {owners}. Set that, or remove the key.")
        if key in ExamFile.model_fields:
            raise BadKey(key, f"'{key}' belongs at the top of the file. Move it above the first [section].")
        if key in Question.model_fields:
            raise BadKey(key, "This key belongs to the question, whose parts share one sample. Move it up there.")
        raise BadKey(key, f"Unknown key '{key}'. {suggest(key, [*type(keys).model_fields, *of_kind])}")


def _part(exam: ExamConfig, name: str, question: Question, keys: PartKeys, dataset: Dataset, start: Point) -> Part:
    def inherited(key: str) -> Any:
        return getattr(keys if key in keys.model_fields_set else question, key)

    kind, extra = kinds.named(keys.ask), dict(keys.model_extra or {})
    for key in extra.keys() & kind.point_keys:
        extra[key] = _flat_points(key, extra[key], dataset)
    try:
        spec = kind.Spec.model_validate(extra)
    except ValidationError as invalid:
        raise exam.invalid(exam.where(name), invalid) from None
    start = start | by_element("start", keys.start, dataset.domains, ranges=False)
    check_point(dataset, "start", start)
    check_arrays(dataset, "start", start)
    marking = Marking(
        keys.points or 0.0,
        keys.tolerance.se,
        keys.tolerance.atol,
        keys.tolerance.rtol,
        exam.settings.credit | question.credit | keys.credit,
        # A question's `method` is about finding the estimate.
        inherited("method") if kind.optimises else keys.method,
        inherited("follow_through"),
        question.void or keys.void,
    )
    return Part(name, keys.ask, spec.model_dump(mode="json"), start, keys.prompt or "", marking)


def _flat_points(key: str, value: Any, dataset: Dataset) -> Any:
    """A point or a list of points. Anything else is left for the kind's `Spec` to refuse."""
    if isinstance(value, list):
        return [_flat_points(key, point, dataset) for point in value]
    return by_element(key, value, dataset.domains, ranges=key == "at") if isinstance(value, dict) else value


def _dataset(question: Question, outline: Outline | None, table: Data | None) -> tuple[Dataset, Point]:
    """The dataset, and the default start values of its parts."""
    given, known = question.model_fields_set, _known(question, outline)
    fixed = {name: low for name, (low, high) in known.items() if low == high}
    ranges = {name: ends for name, ends in known.items() if name not in fixed}
    if not outline:
        if stray := given.intersection(_DATA_KEYS):
            raise BadKey(min(stray), "This key needs a 'problem'. Add one, or remove the key.")
        return Dataset(question.id, known=fixed, known_ranges=ranges), {}
    if table and (clash := given & ({"n", "truth"} if outline.basis else {"n", "truth", "predictors"})):
        raise BadKey(min(clash), "The real data in 'data' take the place of this key. Remove one of the two.")
    if not table and (stray := given & {"columns", "subsample"}):
        raise BadKey(min(stray), "This key chooses from the real data in 'data'. Add that, or remove the key.")
    rows = len(next(iter(table.values()))) if table else question.n or outline.n
    if question.subsample and question.subsample >= rows:
        raise BadKey("subsample", f"The data have only {rows} complete rows. Give fewer, or remove the key.")
    if question.subsample and outline.dependent:
        why = f"In {outline.name} each row depends on its neighbours, so rows cannot be drawn at random."
        raise BadKey("subsample", f"{why} Remove the key.")
    defaults = _parameter_defaults(question, outline, table)
    domains = {name: outline.domains[like] for name, like in defaults.items()}
    truth = as_ranges("truth", by_element("truth", question.truth, domains, ranges=True))
    start = by_element("start", question.start, domains, ranges=False)
    dataset = Dataset(
        question.id,
        outline.name,
        list(outline.columns),
        domains,
        question.subsample or rows,
        {} if table else {name: truth.get(name, outline.truth[like]) for name, like in defaults.items()},
        fixed,
        ranges,
        hashlib.sha256(b"".join(column.tobytes() for column in table.values())).hexdigest() if table else None,
        bool(question.subsample),
        outline.constraints,
        outline.bounds,
        outline.smooth,
        _penalty(question, outline, domains),
    )
    check_point(dataset, "start", start)
    for end in range_ends(truth):
        check_point(dataset, "truth", end)
    check_truth(dataset)
    start = {name: start.get(name, outline.start[like]) for name, like in defaults.items()}
    check_arrays(dataset, "start", start)
    return dataset, start


def _penalty(question: Question, outline: Outline, domains: dict[str, str]) -> list[Term]:
    key = "prior" if question.prior else "penalty"
    if (question.prior or question.penalty) and not outline.smooth:
        raise BadKey(key, f"{outline.name} has no smooth optimum, so it takes no {key}. Remove the key.")
    try:
        terms = priors(question.prior, domains, outline.constraints)
        if question.penalty:
            key = "penalty"
            terms += ridge(
                question.penalty.l2, shrunk(domains, outline.linear, [*outline.constraints, *outline.bounds])
            )
    except GraderError as error:
        raise BadKey(key, str(error)) from None
    return terms


def _known(question: Question, outline: Outline | None) -> dict[str, list[float]]:
    of_problem, known = outline.known if outline else {}, as_ranges("known", question.known)
    wording = " ".join(str([keys.prompt, keys.model_extra]) for keys in [question, *question.part])
    for name, (low, _) in known.items():
        # The instructor's own numbers are welcome, but a name that no prompt shows is a typo.
        is_shown = re.search(rf"known(\.|\[\W+){re.escape(name)}\b", wording)
        if outline and name not in of_problem and (name in outline.domains or not is_shown):
            cure = f"{suggest(name, of_problem)} A number of your own must appear in a prompt, as {{{{ known.NAME }}}}."
            raise BadKey(f"known.{name}", f"{outline.name} takes no known '{name}'. {cure}")
        if name == "sigma" and low <= 0:
            raise BadKey("known.sigma", "A standard deviation is above 0. Give a positive value.")
    return {name: [value, value] for name, value in of_problem.items()} | known


def _parameter_defaults(question: Question, outline: Outline, table: Data | None) -> dict[str, str]:
    """Each parameter, and the one of the problem whose defaults it takes. They differ only for added slopes."""
    # Outlines that the first release stored lack `any_predictors`.
    any_predictors = outline.any_predictors or bool(outline.linear and "X" in outline.columns)
    if outline.linear in outline.shapes and (any_predictors or not question.predictors):
        return {name: name for name in outline.domains}
    coefficients = [name for name in outline.domains if re.fullmatch(rf"{outline.linear}\d+", name)]
    count = question.predictors or len(coefficients) - 1
    if any_predictors and not question.predictors:
        listed = [name for name in question.truth if re.fullmatch(rf"{outline.linear}\d+", name)]
        if len(listed) > 1 and set(listed) == {f"{outline.linear}{index}" for index in range(len(listed))}:
            count = max(count, len(listed) - 1) if outline.basis else len(listed) - 1
    if table and outline.linear and not outline.basis:
        first = next(iter(table.values()))
        count = first.size // len(first)
    if count != len(coefficients) - 1 and not any_predictors:
        cure = f"The number of predictors in {outline.name} is fixed. Use multiple_regression, or take them out."
        raise BadKey("data" if table else "predictors", cure)
    names = [f"{outline.linear}{index}" for index in range(count + 1)]
    others = {name: name for name in outline.domains if name not in coefficients}
    return {name: name if name in coefficients else coefficients[-1] for name in names} | others
