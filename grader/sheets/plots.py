"""Small plots. They are laid out here, since matplotlib would take longer than all the grading."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup

from grader.portable.records import Data, Point
from grader.wording import Wording

WIDTH, HEIGHT = 300, 152
LEFT, RIGHT, TOP, BOTTOM = 44, 284, 12, 118
_MAX_POINTS = 300
_FARTHEST = 12  # standard errors; an answer beyond is drawn at the edge

Pair = tuple[float, float]


@dataclass(frozen=True)
class Plot:
    """Positions are in pixels, from the top left."""

    label: str
    x_ticks: Sequence[Pair]  # position and value
    y_ticks: Sequence[Pair]
    bars: Sequence[tuple[float, float, float]] = ()  # left, width and height
    dots: Sequence[Pair] = ()
    curve: Sequence[Pair] = ()
    level: float | None = None  # a dashed line across
    peak: Pair | None = None
    answer: Pair | None = None
    beyond: str = ""  # the answer, where it lies off the scale


def svg(wording: Wording, plot: Plot) -> Markup:
    return Markup(wording.render("pages/plot.svg.j2", **vars(plot), left=LEFT, right=RIGHT, top=TOP, bottom=BOTTOM))


def histogram(wording: Wording, values: Any, label: str, edges: Any = None, counted: bool = True) -> Markup:
    if edges is None:
        low, high = values.min(), values.max()
        few_integers = high - low < 40 and np.array_equal(values, values.round())
        edges = np.arange(low - 0.5, high + 1) if few_integers else 20
    counts, edges = np.histogram(values, edges)
    xs, heights = _scale(edges, edges[0], edges[-1]), counts / max(counts.max(), 1) * (BOTTOM - TOP)
    bars = [(xs[at], xs[at + 1] - xs[at], height) for at, height in enumerate(heights) if height]
    y_ticks = [(BOTTOM, 0), (TOP, int(counts.max()))] if counted else []
    x_ticks = (
        _ticks(edges[0], edges[-1])
        if len(counts) > 2
        else [((a + b) / 2, v + 0.5) for a, b, v in zip(xs, xs[1:], edges, strict=False)]
    )
    return svg(wording, Plot(label, x_ticks, y_ticks, bars=bars))


def data_picture(wording: Wording, data: Data) -> Markup:
    """Of part of the sample, and without counts: the bars of a whole Bernoulli sample would give its estimate away."""
    (name, first), *others = data.items()
    stride = math.ceil(len(first) / _MAX_POINTS)
    x = first.reshape(len(first), -1)[::stride, 0]
    if not others or others[-1][0] != "y":
        return histogram(wording, x, name, counted=False)
    y = data["y"][::stride]

    def up(values: Any) -> Any:
        return BOTTOM - 4 - (values - y.min()) / (np.ptp(y) or 1) * (BOTTOM - TOP - 4)

    dots = list(zip(_scale(x, x.min(), x.max()), up(y), strict=True))
    y_ticks = [(up(value), float(f"{value:.2g}")) for value in (y.min(), y.max())]
    label = f"y ~ {name}[:, 0]" if first.ndim > 1 else f"y ~ {name}"
    return svg(wording, Plot(label, _ticks(x.min(), x.max()), y_ticks, dots=dots))


def peaks(wording: Wording, estimate: Point, se: Point, answer: Point) -> list[Markup]:
    return [svg(wording, peak(name, centre, se[name], answer.get(name))) for name, centre in estimate.items()]


def peak(name: str, centre: float, se: float, answer: float | None) -> Plot:
    """One parameter's profile likelihood in its normal approximation, with the estimate and the answer on it."""
    z = 0.0 if answer is None else (answer - centre) / se
    span = math.ceil(min(max(3, 1.1 * abs(z)), _FARTHEST))
    return Plot(
        name,
        _ticks(centre - span * se, centre + span * se),
        [(BOTTOM, 0), (TOP, 1)],
        curve=_CURVES[span],
        peak=_on_curve(0, span),
        answer=None if answer is None else _on_curve(max(-span, min(span, z)), span),
        beyond=f"{answer:.4g}" if abs(z) > span else "",
    )


def path(label: str, values: list[tuple[int, float]], reference: float) -> Plot | None:
    """One parameter's value after so many steps, beside the estimate. None if too few of the values can be drawn."""
    values = [(step, value) for step, value in values if abs(value) < 1e100]
    if len(values) < 2:
        return None
    heights = [reference, *(value for _, value in values)]
    low, high, last = min(heights), max(heights), values[-1][0]

    def up(value: float) -> float:
        return BOTTOM - 8 - (value - low) / ((high - low) or 1) * (BOTTOM - TOP - 8)

    curve = [(_scale(step, 0, last), up(value)) for step, value in values]
    # The estimate always has a label, and each end of the scale has one where there is room.
    labelled = [reference, *(end for end in (low, high) if abs(up(end) - up(reference)) > 12)]
    y_ticks = [(up(value), float(f"{value:.3g}")) for value in labelled]
    x_ticks = [(x, step) for x, step in _ticks(0, last) if step == round(step)]
    return Plot(label, x_ticks, y_ticks, curve=curve, dots=curve, level=up(reference), answer=curve[-1])


def _on_curve(z: float, span: int) -> tuple[float, float]:
    return _scale(z, -span, span), BOTTOM - math.exp(-z * z / 2) * (BOTTOM - TOP)


def _scale(value: Any, low: float, high: float) -> Any:
    return LEFT + (value - low) / ((high - low) or 1) * (RIGHT - LEFT)


def _ticks(low: float, high: float) -> Sequence[tuple[float, float]]:
    rough = ((high - low) or 1) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * digit for digit in (1, 2, 5, 10) if power * digit >= rough)
    return [(_scale(k * step, low, high), k * step) for k in range(math.ceil(low / step), math.floor(high / step) + 1)]


_CURVES = {
    span: [_on_curve(z, span) for z in (-span, *np.linspace(-3, 3, 31).tolist(), span)]
    for span in range(3, _FARTHEST + 1)
}
