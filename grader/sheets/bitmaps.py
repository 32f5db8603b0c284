"""A plot as a PNG, for notebooks. JupyterLab shows no SVG until its reader trusts the file."""

import base64
import io
from functools import cache, lru_cache
from typing import Any

from grader.files import hangul_fonts
from grader.sheets.plots import BOTTOM, HEIGHT, LEFT, RIGHT, TOP, WIDTH, Pair, Plot

_ZOOM = 2  # it is shown at half its size, which smooths the edges
# A picture with a palette is written several times faster than one in full colour.
_PALETTE = bytes.fromhex("ffffff 444444 888888 6b9bd1 1f5fa8 b4430b")
_PAPER, _INK, _AXIS, _CURVE, _ESTIMATE, _ANSWER = range(6)


def png(plot: Plot) -> str:
    """In base64. It draws the plots of feedback, which have no bars."""
    from PIL import Image, ImageDraw

    image = Image.new("P", (WIDTH * _ZOOM, HEIGHT * _ZOOM), _PAPER)
    image.putpalette(_PALETTE)
    draw = ImageDraw.Draw(image)

    def line(points: list[Pair], colour: int, width: int = 1) -> None:
        draw.line([(x * _ZOOM, y * _ZOOM) for x, y in points], colour, width * _ZOOM)

    def circle(centre: Pair, radius: int, **style: Any) -> None:
        draw.ellipse([(at + side * radius) * _ZOOM for side in (-1, 1) for at in centre], **style)

    def text(x: float, y: float, words: str, share_left: float = 0.5, colour: int = _INK) -> None:
        mask = _lettering(words)
        image.paste(colour, (round(x * _ZOOM - share_left * mask.width), round((y - 11) * _ZOOM)), mask)

    line([(LEFT, TOP), (LEFT, BOTTOM), (RIGHT, BOTTOM)], _AXIS)
    for x, value in plot.x_ticks:
        line([(x, BOTTOM), (x, BOTTOM + 3)], _AXIS)
        text(x, BOTTOM + 15, f"{value:.6g}")
    for y, value in plot.y_ticks:
        text(LEFT - 5, y + 4, f"{value:.6g}", 1)
    text((LEFT + RIGHT) / 2, HEIGHT - 4, plot.label)
    if plot.level is not None:
        for x in range(LEFT, RIGHT, 8):
            line([(x, plot.level), (x + 4, plot.level)], _ESTIMATE)
    line(list(plot.curve), _CURVE, 2)
    for dot in plot.dots:
        circle(dot, 2, fill=_ESTIMATE)
    if plot.peak:
        circle(plot.peak, 4, fill=_ESTIMATE)
    if plot.answer:
        circle(plot.answer, 8, outline=_ANSWER, width=2 * _ZOOM)
        if plot.beyond and plot.answer[0] > WIDTH / 2:
            text(plot.answer[0], BOTTOM - 14, f"{plot.beyond} →", 1, _ANSWER)
        elif plot.beyond:
            text(plot.answer[0], BOTTOM - 14, f"← {plot.beyond}", 0, _ANSWER)
    packed = io.BytesIO()
    image.save(packed, "png", compress_level=1)
    return base64.b64encode(packed.getvalue()).decode()


@lru_cache(maxsize=2000)
def _lettering(words: str) -> Any:
    from PIL import Image, ImageDraw

    mask = Image.new("1", (int(_font().getlength(words)) + 2 * _ZOOM, 15 * _ZOOM))
    ImageDraw.Draw(mask).text((0, 11 * _ZOOM), words, 1, _font(), anchor="ls")
    return mask


@cache
def _font() -> Any:
    from PIL import ImageFont

    return ImageFont.truetype(hangul_fonts() / "NanumGothic.ttf", 11 * _ZOOM)
