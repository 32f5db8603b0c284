"""Small SVG pictures. They are drawn from templates, since matplotlib would take longer than all the grading."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from markupsafe import Markup

from grader.portable.records import Data, Point
from grader.wording import Wording

LEFT, RIGHT, TOP, BOTTOM = 44, 284, 12, 118
_MAX_POINTS = 300
_FARTHEST = 12  # standard errors; an answer beyond is drawn at the edge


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
    return _draw(wording, label=label, bars=bars, x_ticks=x_ticks, y_ticks=y_ticks)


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
    return _draw(wording, label=label, dots=dots, x_ticks=_ticks(x.min(), x.max()), y_ticks=y_ticks)


def peaks(wording: Wording, estimate: Point, se: Point, answer: Point) -> list[Markup]:
    """Per parameter: the profile likelihood in its normal approximation, with the estimate and the answer on it."""
    pictures = []
    for name, centre in estimate.items():
        z = (answer[name] - centre) / se[name] if name in answer else None
        span = math.ceil(min(max(3, 1.1 * abs(z or 0)), _FARTHEST))
        at = None if z is None else max(-span, min(span, z))
        low, high = centre - span * se[name], centre + span * se[name]
        pictures.append(
            _draw(
                wording,
                label=name,
                curve=_CURVES[span],
                peak=_on_curve(0, span),
                answer=None if at is None else _on_curve(at, span),
                beyond=f"{answer[name]:.4g}" if z is not None and abs(z) > span else "",
                x_ticks=_ticks(low, high),
                y_ticks=[(BOTTOM, 0), (TOP, 1)],
            )
        )
    return pictures


def _on_curve(z: float, span: int) -> tuple[float, float]:
    return _scale(z, -span, span), BOTTOM - math.exp(-z * z / 2) * (BOTTOM - TOP)


def _scale(value: Any, low: float, high: float) -> Any:
    return LEFT + (value - low) / ((high - low) or 1) * (RIGHT - LEFT)


def _ticks(low: float, high: float) -> Sequence[tuple[float, float]]:
    rough = ((high - low) or 1) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * digit for digit in (1, 2, 5, 10) if power * digit >= rough)
    return [(_scale(k * step, low, high), k * step) for k in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _draw(wording: Wording, **parts: Any) -> Markup:
    blank = {"bars": (), "dots": (), "curve": "", "answer": None}
    return Markup(wording.render("pages/plot.svg.j2", **blank | parts, left=LEFT, right=RIGHT, top=TOP, bottom=BOTTOM))


_CURVES = {
    span: " ".join("{:.1f},{:.1f}".format(*_on_curve(z, span)) for z in (-span, *np.linspace(-3, 3, 31), span))
    for span in range(3, _FARTHEST + 1)
}
