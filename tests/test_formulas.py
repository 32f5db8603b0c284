"""Mathematics and pictures, in a real browser and in real PDFs."""

import base64
import io
import random
import re
import unicodedata
from pathlib import Path

import pypdf
import pytest
from PIL import Image
from support import ROOT

from grader.sheets.blocks import Block, Document
from grader.sheets.formats import Formats
from grader.sheets.markdown import to_html, to_typst_markup
from grader.wording import Wording

FORMULAS = Path(__file__).with_name("formulas.md").read_text()


@pytest.fixture(scope="module")
def render():
    formats = Formats(Wording("en"))
    return lambda markdown, format_: formats.render(Document("T", "owner", [Block("markdown", markdown)]), format_)


@pytest.fixture
def show(render, page, tmp_path):
    def show(markdown):
        (tmp_path / "page.html").write_text(render(markdown, "html"))
        page.goto((tmp_path / "page.html").as_uri())
        page.evaluate("document.fonts.ready")
        assert (page.errors, [url for url in page.requests if not url.startswith(("data:", "file:"))]) == ([], [])
        return page

    return show


def pages(pdf):
    return pypdf.PdfReader(io.BytesIO(pdf)).pages


def text_of(pdf):
    return "".join(unicodedata.normalize("NFKC", "".join(page.extract_text() for page in pages(pdf))).split())


def picture(kind, size=(60, 40), **options):
    packed = io.BytesIO()
    Image.linear_gradient("L").resize(size).save(packed, kind, **options)
    return f"![a [{kind}] plot](data:image/{kind};base64,{base64.b64encode(packed.getvalue()).decode()})"


def svg(inner):
    source = f'<svg xmlns="http://www.w3.org/2000/svg" width="90" height="40">{inner}</svg>'
    return f"![drawing](data:image/svg+xml;base64,{base64.b64encode(source.encode()).decode()})"


def test_formulas_as_people_write_them_are_typeset(render, show):
    page = show(FORMULAS)
    for text in (page.inner_text("main"), text_of(render(FORMULAS, "pdf"))):
        assert not re.search(r"\\[a-zA-Z]{2}|&|4pt", text)
        assert all(part in "".join(text.split()) for part in ("정규분포의밀도", "[1]", "$5", "30%,평균"))
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_browser_aligns_and_stretches_with_the_pages_own_font(show):
    page = show(
        r"\begin{align} aaaa &= b \\ c &= dddd \end{align} $$\begin{pmatrix} 1 \\ 2 \\ 3 \end{pmatrix} \boldsymbol\beta$$"
    )
    first, second = (sign.bounding_box() for sign in page.locator("mo:text('=')").all())
    assert first["x"] == pytest.approx(second["x"], abs=0.5)
    assert first["y"] + 10 < second["y"]
    matrix = page.locator("mtable").last.bounding_box()
    assert page.locator("mo:text('(')").bounding_box()["height"] > 0.9 * matrix["height"]
    assert "BOLD" in unicodedata.name(page.locator("mi").last.text_content())
    tools = page.context.new_cdp_session(page)
    root = tools.send("DOM.getDocument")["root"]["nodeId"]
    tools.send("CSS.enable")
    for node in tools.send("DOM.querySelectorAll", {"nodeId": root, "selector": "mi, mn, mo"})["nodeIds"]:
        assert all(
            font["isCustomFont"] for font in tools.send("CSS.getPlatformFontsForNode", {"nodeId": node})["fonts"]
        )


def test_the_pdf_aligns_lines(render):
    places = {}

    def visit(text, matrix, text_matrix, *_):
        places[text.strip()] = (matrix[4] + text_matrix[4], matrix[5] + text_matrix[5])

    source = r"\begin{align} aaaa &\text{one} \\ c &\text{another} \end{align}"
    pages(render(source.replace("&", "&\\quad"), "pdf"))[0].extract_text(visitor_text=visit)
    assert places["one"][0] == pytest.approx(places["another"][0])
    assert places["one"][1] > places["another"][1] + 8


def test_a_page_carries_the_smallest_font_that_serves(render):
    assert "@font-face" not in render("No formula, only &lt;math> and <math>.", "html")
    assert 50_000 < len(render(r"$\hat\sigma^2 \in \mathbb{R}$", "html")) < 100_000
    assert len(render(r"$\mathfrak{g}$", "html")) > 200_000


def test_the_same_text_gives_the_same_bytes(render):
    document = Document("T", "owner", [Block("markdown", FORMULAS)])
    for format_ in ("html", "pdf"):
        assert Formats(Wording("en")).render(document, format_) == render(FORMULAS, format_)


@pytest.mark.parametrize(
    "markdown",
    [
        "So\n$$\na\n+ b\n- c\n$$\nholds.",
        "So $$\n\\begin{aligned}\na &= b\n\\end{aligned}\n$$ holds.",
        "$$\n\\begin{aligned}\na &= b\n\\end{aligned}\n$$ holds.",
        "> \\[\n> a\n> =\n> b\n> \\]",
        "1. So\n   \\begin{gather*}\n   a \\\\\n\n   b\n   \\end{gather*}",
        r"So \\( a \\) holds.",
        r"\[x\] is a box, and \[x^2\] a formula.",
        r"$\mathop{\rm argmax}\limits_\theta \left< a \right> \text{50% of x_1} \operatorname{\mathbb{E}}$",
    ],
)
def test_one_formula_is_found(markdown):
    html = to_html(markdown)
    assert html.count("<math") == 1
    assert not re.search(r"[$\\]|<ul|<code|<h\d|&gt;", html)


def test_code_is_not_a_formula():
    assert "<math" not in to_html("`\\(a\\)` `$a$`\n\n```\n$$\na\n$$\n```\n\n    \\[ a \\]")


@pytest.mark.parametrize(
    "latex",
    [
        r"\frac{1}{",
        r"\left( a",
        r"\href{javascript:a}{b}",
        r"\input{exam.toml}",
        r"\def\a#1{#1#1}\a{x}",
        r"\hspace{9999em}",
        pytest.param("x^{" * 1000 + "}" * 1000, id="deep"),
        pytest.param("x+" * 3000, id="long"),
    ],
)
def test_what_cannot_be_typeset_is_shown_as_code(render, latex):
    markdown = f"Before ${latex}$ after $y$."
    assert f"<code>{latex}</code>" in to_html(markdown, False)
    assert re.search(f"Before{re.escape(''.join(latex[:20].split()))}.*aftery", text_of(render(markdown, "pdf")))


def test_text_in_a_formula_stays_text(render):
    markdown = r'$\text{" #panic("a") <img src=x> // }$'
    assert "#panic(”a”)<imgsrc=x>//" in text_of(render(markdown, "pdf")).replace('"', "”")
    assert "&lt;img" in to_html(markdown, False)


def test_no_jumble_of_latex_fails_a_pdf_or_makes_a_tag(render):
    pieces = r"""x 1 2.5 . , ; ' " # < > / * ( ) [ ] | & \\ ^ _ {} {a,b} {;} 가 \{ \} \, \! \# \$ \frac \sqrt \sqrt[3] \hat \vec
        \overline \underbrace \overset \binom \boxed \cancel \phantom \sum \int \log \lim \limits \not \big( \Big. \mathbf
        \text \textbf \texttt \color{red} \displaystyle \substack \xrightarrow \left(x\middle|y\right. \left.\right. \tag
        \begin{cases}\end{cases} \begin{matrix}&\\\\\end{matrix} \begin{array}{|c||l|}\hline a\\\hline\end{array}""".split()
    pieces = [*pieces[:-2], " ".join(pieces[-2:])]
    chance = random.Random(0)
    formulas = [" ".join(chance.choices(pieces, k=chance.randint(1, 6))) for _ in range(600)]
    markdown = "\n\n".join(f"So ${latex} $ and $${latex} $$" for latex in formulas)
    html = to_html(markdown, False)
    assert html.count("<math") > 400
    assert all(tag in ("p", "span", "code") or tag.startswith("m") for tag in re.findall(r"<(\w+)", html))
    assert not re.search(r"<[^>]*(href|src|id)=", html)
    assert len(pages(render(markdown, "pdf"))) > 5


def test_pictures_are_shown_and_fit(render, show):
    drawing = svg('<text y="20">drawn</text><image href="missing.png" width="9" height="9"/>')
    markdown = "\n\n".join([picture("png", (3000, 300)), picture("jpeg"), picture("gif"), drawing])
    page = show(markdown)
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [3000, 60, 60, 90]
    assert page.locator("img").first.get_attribute("alt") == "a [png] plot"
    assert page.locator("img").first.bounding_box()["width"] <= 800
    (printed,) = pages(render(markdown, "pdf"))
    assert sorted(image.image.size for image in printed.images) == [(60, 40), (60, 40), (3000, 300)]
    assert "drawn" in printed.extract_text()


def test_a_phones_photograph_is_printed_upright(render):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert pages(render(picture("jpeg", exif=exif), "pdf"))[0].images[0].image.size == (40, 60)


def test_other_pictures_stay_text(render):
    for address in ("http://127.0.0.1:9/a.png", "plot.png", ROOT / "README.md", "data:text/html;base64,AAAA"):
        assert to_html(f"![a]({address})") == f"<p>![a]({address})</p>\n"
        assert not re.search(r"image\(|link\(", to_typst_markup(f"![a]({address})"))
    assert "<img" in to_html(picture("png"), False)
    assert "<img" not in to_html(svg(""), False)
    assert "damaged" in text_of(render("![damaged](data:image/png;base64,AAAA)", "pdf"))
