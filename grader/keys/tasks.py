"""Checks a question against its problem and its kind, and fills in the defaults."""

import hashlib
import math
import re
from dataclasses import replace

from grader.config.exam import ExamConfig
from grader.config.sample import read_sample
from grader.config.schema import Asked, Question
from grader.errors import suggest
from grader.model.problem import SUPPORTS, Outline
from grader.portable import kinds
from grader.portable.capture import BOUNDS
from grader.portable.keys import Task
from grader.portable.records import Data, Point

_DATA_KEYS = ("problem", "n", "predictors", "start", "truth", "known", "data")


def kind_of(exam: ExamConfig, question: Question) -> kinds.Kind:
    if question.ask not in kinds.names():
        raise exam.question_error(question, "ask", f"Unknown kind. {suggest(question.ask, kinds.names())}")
    kind = kinds.named(question.ask)
    if kind.USES != "nothing" and question.problem is None:
        raise exam.question_error(question, "problem", "This key is required. `grader problems` lists its values.")
    return kind


def fixed_sample(exam: ExamConfig, question: Question, outline: Outline) -> Data | None:
    if question.data is None:
        return None
    supports = {name: SUPPORTS[support] for name, support in outline.columns.items()}
    return read_sample(exam.folder / question.data, supports, regression=bool(outline.linear))


def resolve(exam: ExamConfig, question: Question, outline: Outline | None) -> Task:
    kind, given = kind_of(exam, question), question.model_fields_set

    def refuse(key: str, message: str) -> Exception:
        return exam.question_error(question, key, message)

    for key in Asked.model_fields:
        if key in given and key not in kind.KEYS:
            owners = " or ".join(f'"{name}"' for name in kinds.names() if key in kinds.named(name).KEYS)
            raise refuse(key, f"This key belongs to ask = {owners}. Set that, or remove the key.")
        if key not in given and kind.KEYS.get(key) is ...:
            raise refuse(key, f'This key is required with ask = "{question.ask}". Add it.')
    asked = {key: getattr(question, key) if key in given else default for key, default in kind.KEYS.items()}
    task = Task(question.id, question.ask, asked)
    if outline:
        task = _with_problem(exam, question, outline, task)
    elif stray := given.intersection(_DATA_KEYS):
        raise refuse(min(stray), "This key needs a 'problem'. Add one, or remove the key.")
    if complaint := kind.complaint(task):
        raise refuse("ask", complaint)
    tolerance = question.tolerance
    if tolerance.model_fields_set:
        if not any(field.type == "number" for field in kind.fields(task)):
            raise refuse("tolerance", "This question has no number to compare. Remove the key.")
        if tolerance.se and (kind.USES != "fit" or len(tolerance.model_fields_set) > 1):
            raise refuse("tolerance", "'se' stands alone, and only where estimates are asked. Use atol or rtol.")
        if not (tolerance.se or tolerance.atol or tolerance.rtol):
            raise refuse("tolerance", "No computed answer can meet a tolerance of 0. Give a positive one.")
    for name in question.credit:
        if name not in (valid := mistake_names(task, outline)):
            raise refuse(f"credit.{name}", f"This question has no such mistake. {suggest(name, valid)}")
    return task


def mistake_names(task: Task, outline: Outline | None) -> list[str]:
    of_problem = outline.mistakes if outline and task.ask == "estimate" else []
    return list(dict.fromkeys([*kinds.named(task.ask).MISTAKES, *of_problem]))


def changes(issued: Task, now: Task) -> list[str]:
    """The keys whose change means that the issued sheets no longer ask this question."""
    names = {"sample_digest": "data", "domains": "parameters"}
    keys = ("problem", "ask", "sample_digest", "n", "truth", "known", "domains", "columns", "start")
    changed = [names.get(key, key) for key in keys if getattr(issued, key) != getattr(now, key)]
    if "parameters" in changed:
        changed = [key for key in changed if key != "start"]
    if changed or kinds.named(now.ask).same_question(issued, now):
        return changed[:1] if issued.problem != now.problem else changed
    return [key for key in now.asked if issued.asked[key] != now.asked[key]] or ["start"]


def _with_problem(exam: ExamConfig, question: Question, outline: Outline, task: Task) -> Task:
    def refuse(key: str, message: str) -> Exception:
        return exam.question_error(question, key, message)

    sample = fixed_sample(exam, question, outline)
    if sample and (clash := question.model_fields_set & {"n", "truth", "predictors"}):
        raise refuse(min(clash), "A fixed sample in 'data' takes the place of this key. Remove one of the two.")
    defaults = _parameter_defaults(exam, question, outline, sample)
    domains = {name: outline.domains[like] for name, like in defaults.items()}
    ranges = {name: value if isinstance(value, list) else [value, value] for name, value in question.truth.items()}
    points: list[tuple[str, Point]] = [("start", question.start), ("at", question.at or {})]
    points += [("compare", point) for point in question.compare or []]
    points += [("truth", {name: ends[side] for name, ends in ranges.items()}) for side in (0, 1)]
    for key, point in points:
        for name, value in point.items():
            if name not in domains:
                raise refuse(f"{key}.{name}", f"{outline.name} has no parameter '{name}'. {suggest(name, domains)}")
            low, high = BOUNDS[domains[name]]
            if not low < value < high:
                wanted = f"above {low:g}" if math.isinf(high) else f"strictly between {low:g} and {high:g}"
                raise refuse(f"{key}.{name}", f"{value:g} is out of range. Give a value {wanted}.")
    for name, (low, high) in ranges.items():
        if low > high:
            raise refuse(f"truth.{name}", f"The range runs backwards. Write [{high:g}, {low:g}].")
    for name, value in question.known.items():
        if name not in outline.known:
            raise refuse(f"known.{name}", f"{outline.name} takes no known '{name}'. {suggest(name, outline.known)}")
        if name == "sigma" and value <= 0:
            raise refuse("known.sigma", "A standard deviation is above 0. Give a positive value.")
    return replace(
        task,
        problem=outline.name,
        columns=list(outline.columns),
        domains=domains,
        n=len(next(iter(sample.values()))) if sample else question.n or outline.n,
        truth={} if sample else {name: ranges.get(name, outline.truth[like]) for name, like in defaults.items()},
        known=outline.known | question.known,
        start={name: question.start.get(name, outline.start[like]) for name, like in defaults.items()},
        sample_digest=hashlib.sha256(b"".join(c.tobytes() for c in sample.values())).hexdigest() if sample else None,
    )


def _parameter_defaults(exam: ExamConfig, question: Question, outline: Outline, sample: Data | None) -> dict[str, str]:
    """Each parameter, and the one of the problem whose defaults it takes. They differ only for added slopes."""
    coefficients = [name for name in outline.domains if re.fullmatch(rf"{outline.linear}\d+", name)]
    count = question.predictors or len(coefficients) - 1
    if "X" in outline.columns and not question.predictors:
        listed = [name for name in question.truth if re.fullmatch(rf"{outline.linear}\d+", name)]
        if len(listed) > 1 and set(listed) == {f"{outline.linear}{index}" for index in range(len(listed))}:
            count = len(listed) - 1
    if sample and outline.linear:
        first = next(iter(sample.values()))
        count = first.size // len(first)
    if count != len(coefficients) - 1 and not (outline.linear and "X" in outline.columns):
        cure = f"The number of predictors in {outline.name} is fixed. Use multiple_regression, or take them out."
        raise exam.question_error(question, "data" if sample else "predictors", cure)
    names = [f"{outline.linear}{index}" for index in range(count + 1)]
    others = {name: name for name in outline.domains if name not in coefficients}
    return {name: name if name in coefficients else coefficients[-1] for name in names} | others
