"""Pictures in Markdown. Only one that is held in its own address is shown, so nothing is ever fetched."""

import base64
import io
import logging
import re
from functools import lru_cache
from xml.etree.ElementTree import fromstring, tostring

from markdown_it import MarkdownIt
from markdown_it.common.utils import unescapeAll
from markdown_it.rules_inline import StateInline

from grader.sheets.typst_math import quoted

log = logging.getLogger(__name__)

_POINTS_PER_PIXEL = 0.75
_PICTURE = re.compile(
    r"!\[(?P<alt>(?:[^\[\]\\]|\\.|\[[^\[\]]{0,100}\]){0,1000}+)\]"
    r"\(\s*<?(?P<address>data:image/(?P<kind>png|jpeg|gif|svg\+xml);base64,[A-Za-z0-9+/=]++)>?"
    r"""(?:\s+(?:"[^"]{0,1000}"|'[^']{0,1000}'))?\s*\)"""
)


def pictures_plugin(parser: MarkdownIt, svg: bool) -> None:
    """Gives the token `picture`, with the attributes `src` and `alt`."""

    def picture(state: StateInline, silent: bool) -> bool:
        if not state.src.startswith("![", state.pos, state.posMax):
            return False
        found = _PICTURE.match(state.src, state.pos, state.posMax)
        if not found or (found["kind"] == "svg+xml" and not svg):
            # Taking the bracket keeps the rest from being read as a link.
            if not silent:
                state.pending += "!["
            state.pos += 2
            return True
        if not silent:
            state.push("picture", "img", 0).attrs = {"src": found["address"], "alt": unescapeAll(found["alt"])}
        state.pos = found.end()
        return True

    parser.inline.ruler.at("image", picture)


@lru_cache(maxsize=50)
def picture_to_typst(address: str, alt: str) -> str:
    """Typst shrinks a picture to fit the page. A damaged one gives way to its description, as in a browser."""
    try:
        svg = _as_svg(address)
    except Exception as error:
        log.warning("The picture %r is damaged, and is left out of the PDF: %s", alt, error)
        return f"#{quoted(alt)};"
    return f'#box(image(bytes({quoted(svg)}), format: "svg", alt: {quoted(alt)}));'


def _as_svg(address: str) -> str:
    """Typst's source cannot hold binary data, but it can hold an SVG that does."""
    from PIL import Image, ImageOps

    data = base64.b64decode(address.partition(",")[2])
    if address.startswith("data:image/svg"):
        return _self_contained(data)
    with Image.open(io.BytesIO(data)) as image:
        # A phone stores a photograph unturned, with a note that browsers obey and SVG does not.
        upright, packed = ImageOps.exif_transpose(image), io.BytesIO()
        kind = "jpeg" if image.format in ("JPEG", "MPO") else "png"
    upright.save(packed, kind, quality=90, compress_level=1)
    size = f'width="{upright.width * _POINTS_PER_PIXEL}" height="{upright.height * _POINTS_PER_PIXEL}"'
    address = f"data:image/{kind};base64,{base64.b64encode(packed.getvalue()).decode()}"
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}><image {size} href="{address}"/></svg>'


def _self_contained(svg: bytes) -> str:
    """Typst would read the files that an SVG links to. A browser leaves them out."""
    root = fromstring(svg)
    if root.tag != "{http://www.w3.org/2000/svg}svg":
        raise ValueError("it is not an SVG")
    for node in root.iter():
        node.attrib = {
            name: value
            for name, value in node.attrib.items()
            if not name.endswith("href") or value.startswith(("#", "data:"))
        }
    return tostring(root, "unicode")
