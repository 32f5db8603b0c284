"""Rebuild the pages' maths fonts: `python tools/math_font.py NewCMMath-Book.otf`. It needs `fonttools[woff]`.

They are built ahead because cutting a font down takes longer than writing a class's pages.
"""

import base64
import io
import sys

from fontTools import subset
from fontTools.ttLib import TTFont

from grader.files import packaged
from grader.sheets.mathml import COMMON, RARE

NAME = "Grader Math"


def font_face(source: str, characters: str) -> str:
    font = TTFont(source, recalcTimestamp=False)
    # Chromium does not choose the script forms of primes by itself, and would raise the plain ones twice.
    for table in font["cmap"].tables:
        for code in {0x2032, 0x2033, 0x2034} & set(table.cmap):
            table.cmap[code] = table.cmap[code].removesuffix(".st") + ".st"  # tables may share one map
    subsetter = subset.Subsetter(
        subset.Options(layout_features=[], hinting=False, desubroutinize=True, notdef_outline=True)
    )
    subsetter.populate(text=characters)
    subsetter.subset(font)
    for record in font["name"].names:
        if record.nameID in (1, 3, 4, 6):
            record.string = NAME.replace(" ", "") if record.nameID == 6 else NAME
    font["CFF "].cff.fontNames = [NAME.replace(" ", "")]
    font.flavor, packed = "woff2", io.BytesIO()
    font.save(packed)
    address = "data:font/woff2;base64," + base64.b64encode(packed.getvalue()).decode()
    return (
        "/* Derived from New Computer Modern Math, (C) Antonis Tsolomitis, under the GUST Font License. */\n"
        f'@font-face{{font-family:"{NAME}";src:url({address})}}\n'
    )


if __name__ == "__main__":
    for name, characters in {"common": COMMON, "full": COMMON | RARE}.items():
        (packaged("templates") / f"fonts/math-{name}.css").write_text(font_face(sys.argv[1], "".join(characters)))
