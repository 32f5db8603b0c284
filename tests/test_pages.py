import json
import re
import tomllib

import pypdf
import pytest
from support import Q1, ROOT, Course, markdown, question, refusal

from grader.wording import Wording

NAME = '가상 <b>x</b> #panic("a") $1$ *y* \\ ]'
TITLE = "<script>document.title='hacked'</script> = @x"
HOSTILE = "<img src=x onerror=alert(1)> ![a](http://127.0.0.1:9/a.png) [b](javascript:alert(1)) $\\href{javascript:a}{b} \\text{<i>c</i>}$"
PAGES = ["sheets/s001.html", "solutions/SOLUTION-s001.html", "results/feedback/s001.html", "results/report.html"]


@pytest.fixture(scope="module", params=["en", "ko"])
def exam(request, tmp_path_factory):
    toml = (
        f"title = {json.dumps(TITLE)}\nlanguage = '{request.param}'\n"
        + question("q1", "normal")
        + question("q2", "multiple_regression")
    )
    course = Course(tmp_path_factory.mktemp("pages") / "exam", toml, generate=False)
    course.write("roster.csv", 'id,name\ns001,"{}"\ns002,Synthetic Other\n'.format(NAME.replace('"', '""')))
    course.generate("--format", "ipynb,html,pdf")
    shown = f"print({HOSTILE!r})\nfrom IPython.display import HTML\ndisplay(HTML({HOSTILE!r}))\nraise ValueError({HOSTILE!r})"
    notebook = course.notebook("s001", Q1.replace("std", "var"), shown)
    course.hand_in("s001.ipynb", notebook | {"cells": [*notebook["cells"], markdown(HOSTILE)]})
    course.grade()
    course.language = request.param
    return course


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_self_contained_inert_and_fits_a_phone(exam, page, name):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((exam / name).as_uri())
    assert (page.errors, [url for url in page.requests[1:] if not url.startswith("data:")]) == ([], [])
    assert TITLE in page.inner_text("h1")
    assert "report" in name or NAME in page.inner_text("main")
    assert page.locator("script, main img, main b:text('x'), main i, main [href]:not([href^='#'])").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    # Whatever scrolls sideways can be reached with Tab.
    scrolling = page.evaluate(
        "[...document.querySelectorAll('main *')].filter(e => e.scrollWidth > e.clientWidth + 1 && getComputedStyle(e).overflowX == 'auto').length"
    )
    reached = set()
    for _ in range(40):
        page.keyboard.press("Tab")
        reached.add(page.evaluate("[...document.querySelectorAll('*')].indexOf(document.activeElement)"))
    assert len(reached) >= scrolling


def test_a_sheets_picture_does_not_give_the_estimate_away(tmp_path):
    course = Course(tmp_path / "exam", question("q", "bernoulli"), 1, generate=False)
    course.generate("--format", "ipynb,html")
    x, picture = course.exam("s001").data("q"), (course / "sheets/s001.html").read_text().partition("<svg")[2]
    assert f">{x.sum():.0f}<" not in picture
    zeros, ones = map(float, re.findall(r'<rect x=.*? height="([\d.]+)"', picture))
    assert abs(ones / (zeros + ones) - x.mean()) > 0.0005


def test_mathematics_is_typeset(exam, page):
    page.goto((exam / PAGES[0]).as_uri())
    numerator, denominator = (page.locator("mfrac").first.locator("> *").nth(part).bounding_box() for part in (0, 1))
    assert numerator["y"] + numerator["height"] <= denominator["y"]
    assert page.locator("svg").count() == 2
    assert page.evaluate("document.fonts.ready.then(fonts => [...fonts].map(font => font.status))") == ["loaded"]
    assert (exam / PAGES[0]).stat().st_size < 150_000
    assert "@font-face" not in (exam / "results/report.html").read_text()


def test_feedback_shows_the_mistake_and_the_failure(exam):
    hints = Wording(exam.language).messages["hints"]
    reference = exam.grades()["s001"]["questions"]["q1"]["reference"]
    for suffix, plot in (("html", "<svg"), ("ipynb", "image/png")):
        text = exam.feedback("s001", suffix)
        assert all(part in text for part in (hints["variance_for_sd"], f"{reference['sigma']:.7g}", "ValueError", plot))
    cells = json.loads(exam.feedback("s001", "ipynb"))["cells"]
    assert not re.search(
        r"<\w|\]\(|\\href", " ".join(cell["source"] for cell in cells if cell["cell_type"] == "markdown")
    )
    # JupyterLab shows nothing else until the reader trusts the notebook.
    assert {kind for cell in cells for output in cell.get("outputs", []) for kind in output.get("data", {})} == {
        "image/png"
    }
    assert not (exam / "results/feedback/s002.html").exists()


def test_pdfs_keep_markup_as_text_and_carry_their_fonts(exam):
    pages = pypdf.PdfReader(exam / "sheets/s001.pdf").pages
    for number, page in enumerate(pages, 1):
        text = "".join(page.extract_text().split())
        assert "".join(f"{NAME} (s001) {number} / {len(pages)}".split()) in text
    assert "".join(TITLE.split()) in "".join(pages[0].extract_text().split())
    assert any("Nanum" in font.get_object()["/BaseFont"] for font in pages[0]["/Resources"]["/Font"].values())
    assert ("최대우도추정량" in pages[0].extract_text()) == (exam.language == "ko")
    together = [page.extract_text() for page in pypdf.PdfReader(exam / "sheets/all-sheets.pdf").pages]
    second = next(index for index, text in enumerate(together) if "Synthetic Other" in text)
    assert second % 2 == 0
    assert "1/" in "".join(together[second].split())


def test_korean_has_every_template_and_message():
    def keys(table):
        return {
            key: keys(value) if isinstance(value, dict) else set(re.findall(r"\{\w+\}", str(value)))
            for key, value in table.items()
        }

    english, korean = (ROOT / "templates" / language for language in ("en", "ko"))
    assert {path.relative_to(english) for path in english.rglob("*")} == {
        path.relative_to(korean) for path in korean.rglob("*")
    }
    for path in english.glob("messages*.toml"):
        # The detail of an unreadable file is a library's English, which Korean leaves out.
        text = path.read_text().replace("{detail}", "") if path.name == "messages.causes.toml" else path.read_text()
        assert keys(tomllib.loads(text)) == keys(tomllib.loads((korean / path.name).read_text())), path


def test_a_third_language_needs_only_text_files(tmp_path):
    course = Course(tmp_path / "exam", 'language = "de"\n' + question("q1", "normal", "n = 50"), 1, generate=False)
    course.write(
        "templates/de/normal.md.j2",
        "Eine Stichprobe: $\\binom{n}{k} \\mathbb{R} \\begin{pmatrix} a & b \\end{pmatrix} \\sqrt[3]{x}$",
    )
    course.write("templates/de/messages.toml", '[notebook]\nabsent = "Es fehlt: {namen}"')
    assert "notebook.absent" in refusal("generate", course.path)
    course.write("templates/de/messages.toml", '[notebook]\nrecorded = "notiert"')
    course.generate("--format", "ipynb,pdf")
    assert "Eine Stichprobe" in pypdf.PdfReader(course / "sheets/s001.pdf").pages[0].extract_text()
    course.submit("s001", Q1)
    course.grade()
    assert "[q1] notiert: mu = " in course.feedback("s001")


def test_the_class_reports_figures(course):
    answers = {id_: {"q1": {"mu": 0, "sigma": 9}, "q2": {"p": 0.3}} for id_ in course.ids[:4]}
    answers["s001"]["q2"] = {"p": float(course.exam("s001").data("q2").mean())}
    for id_ in ("s001", "s002"):
        x = course.exam(id_).data("q1")
        answers[id_]["q1"] = {"mu": float(x.mean()), "sigma": float(x.std())}
    course.answer_all(answers)
    text = " ".join(re.sub("<[^>]+>|&nbsp;", " ", (course / "results/report.html").read_text()).split())
    assert "mean 7.5, median 5, lowest 0, highest 20" in text
    assert "q1 normal: Estimate 10 4 0.50 0.58 q2 bernoulli: Estimate 10 4 0.25 0.58" in text
    assert "Running an optimiser until it converges 3 30 Finding the MLE 2 20" in text
    assert "3 students. These are the start values." in text
    assert "2 students. Wrong, and no cause was found. q1, normal: Estimate (2). Example from q1: mu = 0" in text
