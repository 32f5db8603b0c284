"""A part's key as the gaps of a Moodle cloze. Moodle marks each gap on its own."""

import html
import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from grader.portable.compare import judgement, within
from grader.portable.keys import Key, Settings
from grader.portable.records import Field, Point
from grader.portable.shapes import base_name

_MOST_WEIGHT = 50_000  # Moodle stores a question's mark with five digits before the point
_UNKNOWABLE = "true_values"  # no student has these, so an answer near them is only wrong
_COPIED, _COPY_SHARE = "start_values", 0.03  # only a near-exact match is evidence of a copy


@dataclass(frozen=True)
class Alternative:
    answer: str
    percent: int
    feedback: str = ""


@dataclass(frozen=True)
class Gap:
    label: str
    type: Literal["NUMERICAL", "MULTICHOICE", "MULTIRESPONSE_H"]
    alternatives: list[Alternative] = field(default_factory=list)

    def code(self, weight: int) -> str:
        def written(alternative: Alternative) -> str:
            credit = {100: "=", 0: ""}.get(alternative.percent, f"%{alternative.percent}%")
            feedback = f"#{_escaped(alternative.feedback)}" if alternative.feedback else ""
            return credit + alternative.answer + feedback

        return f"{{{weight}:{self.type}:{'~'.join(map(written, self.alternatives))}}}"


def gaps_for(fields: list[Field], key: Key, settings: Settings, hints: dict[str, str]) -> list[Gap]:
    """A decision counts only beside the right numbers, which Moodle cannot require. So only the numbers are asked."""
    if fields[0].type == "choices":
        return [_select_all(fields[0], key)]
    if settings.rule == "select":
        return _differences(key, settings, hints)
    by_name = {field.name: field for field in fields}
    names = ["stat"] if settings.rule == "test" else list(key.expected)
    gaps = []
    for name in names:
        asked, right = by_name[base_name(name)], [point[name] for point in (key.expected, *key.alternatives)]
        if asked.type == "number":
            gaps.append(_number(name, names, key, settings, hints))
        else:
            options = [True, False] if asked.type == "boolean" else range(1, asked.options + 1)
            choices = [Alternative(str(option), 100 if option in right else 0) for option in options]
            gaps.append(Gap(name, "MULTICHOICE", choices))
    return gaps


def whole_weights(points: list[Fraction]) -> list[int]:
    """Moodle takes only whole weights. These keep the proportions."""
    scale = min(Fraction(math.lcm(*(share.denominator for share in points))), _MOST_WEIGHT / sum(points))
    return [max(1, round(share * scale)) for share in points]


def _number(name: str, names: list[str], key: Key, settings: Settings, hints: dict[str, str]) -> Gap:
    """Moodle takes the first alternative that fits, so the best paid come first."""
    right = [_near(point[name], settings.allowed(name, point[name])) for point in (key.expected, *key.alternatives)]
    if name in key.optima:
        low, high = key.optima[name]
        right.append(_near((low + high) / 2, (high - low) / 2 + settings.allowed(name, key.expected[name])))
    mistaken = []
    for form, point in key.mistakes.items():
        mistake, wrong = form.partition("/")[0], _wrong_in(point, names, key, settings)
        if name not in wrong or mistake == _UNKNOWABLE:
            continue
        # The gaps that the mistake leaves right earn their points anyway. The others make up the rest of its credit.
        share = judgement(1 - len(wrong) / len(names), mistake, settings, {}, {}).share
        percent = round(100 * (1 - (1 - share) * len(names) / len(wrong)))
        stretch = _COPY_SHARE if mistake == _COPIED else key.stretch.get(form, {}).get(name, 1.0)
        allowed = settings.allowed(name, key.expected[name]) * stretch
        mistaken.append(Alternative(_near(point[name], allowed), percent, hints.get(mistake, "")))
    mistaken.sort(key=lambda alternative: -alternative.percent)
    alternatives = [Alternative(answer, 100) for answer in right] + mistaken
    return Gap(name, "NUMERICAL", list(dict.fromkeys(alternatives)))


def _wrong_in(point: Point, names: list[str], key: Key, settings: Settings) -> list[str]:
    def is_right(name: str) -> bool:
        references = [right[name] for right in (key.expected, *key.alternatives)]
        return any(within(point[name], value, settings.allowed(name, value)) for value in references)

    return [name for name in names if name in point and math.isfinite(point[name]) and not is_right(name)]


def _differences(key: Key, settings: Settings, hints: dict[str, str]) -> list[Gap]:
    """Scores may share a constant, so each is asked less the first."""
    first, *others = (name for name in key.expected if name != "choice")
    labels = {name: f"{name} - {first}" for name in others}

    def less_first(point: Point) -> Point:
        return {label: point[name] - point[first] for name, label in labels.items()}

    key = Key(less_first(key.expected), mistakes={name: less_first(point) for name, point in key.mistakes.items()})
    atol, rtol = (
        {label: own.get(name, 0.0) for name, label in labels.items()} for own in (settings.atol, settings.rtol)
    )
    settings = Settings(atol, rtol, settings.credit)
    return [_number(label, list(key.expected), key, settings, hints) for label in key.expected]


def _select_all(asked: Field, key: Key) -> Gap:
    """Moodle shares the credit among the right options. A wrong one costs its share of the wrong ones."""
    right = key.expected["choice"]
    cost = -math.ceil(100 / max(asked.options - len(right), 1))
    options = [Alternative(str(option), 100 if option in right else cost) for option in range(1, asked.options + 1)]
    return Gap(asked.name, "MULTIRESPONSE_H", options)


def _near(value: float, allowed: float) -> str:
    return f"{value:.12g}:{allowed:.9g}"


def _escaped(feedback: str) -> str:
    """Moodle splits a gap at these signs, then decodes entities once, and shows the result as HTML."""
    text = html.escape(html.escape(feedback, quote=False), quote=False)
    return text.translate({ord(sign): f"&#{ord(sign)};" for sign in "{}~\\"})
