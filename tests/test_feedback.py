"""Feedback and the class report for the example final, as synthetic students might answer it."""

import base64
import io
import json
import re
from dataclasses import replace
from types import SimpleNamespace

import nbformat
import pytest
from PIL import Image
from support import NORMAL, SMALL, Course, code, execute, markdown, printed, run

import grader
from grader.records.grades import StudentGrade, TickedItem
from grader.records.repair import Repair
from grader.reports.advice import advise, early_advice
from grader.reports.class_report import class_report
from grader.reports.feedback import feedback
from grader.scoring.disclosure import LineAtFault, ShownPart
from grader.wording import Wording

START = 'import numpy as np\nfrom scipy import stats\nx = exam.data("q1")\n'
MLE = START + "shape, _, scale = stats.gamma.fit(x, floc=0)\nrate = 1 / scale\n"
ESTIMATE = 'exam.answer("q1.a", shape=shape, rate=rate)'
PLOT = "import matplotlib.pyplot as plt\nplt.figure(figsize=(4, 2))\nplt.hist(x, density=True)\nplt.show()"
PROOF = "The score is $n\\alpha/\\lambda - \\sum x_i$, so\n\n$$\\hat\\lambda = \\frac{\\hat\\alpha}{\\bar x}$$\n\n"
HOSTILE = "<img src=x onerror=alert(1)> [b](javascript:alert(1)) ![a](http://127.0.0.1:9/a.png)"
SCORES = """fits = [(stats.expon, 1), (stats.gamma, 2), (stats.weibull_min, 2)]
scores = [-2 * model.logpdf(x, *model.fit(x, floc=0)).sum() + 2 * k + 100 for model, k in fits]
"""
TOO_SHORT = """t, event = exam.data("q2")
lam = 1.0
for step in range(15):
    lam += 0.2 * (event.mean() / lam - t.mean())
exam.answer("q2.c", rate=lam)"""
WORK = {
    "ada": {
        "q1.a": START + "shape, rate = 1.37, 0.83\n" + ESTIMATE,
        "q1.b": 'exam.answer("q1.b", mean=shape / rate, hang_up=stats.gamma.sf(PATIENCE, shape, scale=1 / rate))',
        "q1.d": 'exam.answer("q1.d", stat=1234.5, p=0.0, reject=True)',
        "q2.c": 't, event = exam.data("q2")\nraise RuntimeError("<b>no</b> luck")\nexam.answer("q2.c", rate=t.sum())',
        "q3.c": 'exam.answer("q3.c", cov=[[0.5, 0.1], [0.1, 0.25]], too_few=True)',
        "q6.a": 'exam.answer("q6.a", f=lambda x, rate: rate)',
        "q6.b": 'exam.answer("q6.b", choice=[UNBIASED, CONSISTENT])',
        "q6.c": 'exam.answer("q6.c", choice=True)',
    },
    "bo": {
        "q1.a": MLE + ESTIMATE,
        "q1.b": 'exam.answer("q1.b", mean=shape / rate, hang_up=0.987)',
        "q1.e": SCORES + 'exam.answer("q1.e", scores=scores, choice=np.argmax(scores) + 1)',
        "q2.c": TOO_SHORT,
        "q6.b": 'exam.answer("q6.b", choice=[UNBIASED])',
    },
    "cy": {"q1.a": MLE + ESTIMATE, "q1.b": 'exam.answer("q1.b", mean=shape / rate, hang_up=0.987)'},
}


def photograph():
    packed = io.BytesIO()
    Image.new("RGB", (900, 120), "#cde").save(packed, "jpeg")
    return base64.b64encode(packed.getvalue()).decode()


def filled_in(sheet, work):
    text = "\n".join(cell["source"] for cell in sheet["cells"] if cell["cell_type"] == "markdown")
    own = {
        "PATIENCE": re.search(r"hangs up after ([\d.]+)", text)[1],
        "UNBIASED": re.search(r"(\d)\. It is unbiased", text)[1],
        "CONSISTENT": re.search(r"(\d)\. It is consistent", text)[1],
    }
    for cell in sheet["cells"]:
        if (blank := re.match(r'exam\.answer\("([\w.]+)"', cell["source"])) and blank[1] in work:
            cell["source"] = re.sub("|".join(own), lambda found: own[found[0]], work[blank[1]])
    if "q6.a" in work:
        at = next(at for at, cell in enumerate(sheet["cells"]) if "mle-grader part q1.f" in cell["source"])
        proof = markdown(f"{PROOF}{HOSTILE}\n\n![my notes](attachment:notes.jpg)")
        sheet["cells"][at + 1 : at + 2] = [
            proof | {"attachments": {"notes.jpg": {"image/jpeg": photograph()}}},
            code(PLOT),
        ]
    return sheet


def sit_the_final(path):
    course = object.__new__(Course)
    course.path = path
    run("init", path, "--example", "final", "--seed", "feedback")
    course.enrol(WORK)
    course.generate()
    for student, work in WORK.items():
        course.hand_in(f"{student}.ipynb", filled_in(course.sheet(student), work))
    course.edit('title = "A dose and its effect"', 'title = "A dose and its effect"\nvoid = true')
    course.graded = grader.grade(path)
    return course


@pytest.fixture(scope="module")
def final(tmp_path_factory):
    return sit_the_final(tmp_path_factory.mktemp("final") / "exam")


def opened(page, course, name):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((course / f"results/{name}.html").as_uri())
    return page


def section(page, part):
    return page.locator(f"[id='part-{part}']")


def words(element):
    return " ".join(element.inner_text().split())


def test_feedback_opens_with_a_summary_and_nothing_is_clipped_on_a_phone(final, page):
    summary = words(opened(page, final, "feedback/ada").locator("#summary"))
    assert "q1 A call centre – / 32 q1.a Estimate wrong 0 / 6 q1.b Calculation follows through 4 / 4" in summary
    assert "q1.f Written answer waiting for your TA" in summary
    assert "q7 Planning a study not answered 0 / 10" in summary
    for name in ("feedback/ada", "feedback/bo", "report"):
        opened(page, final, name)
        assert (
            page.evaluate(
                "[document.documentElement, ...document.querySelectorAll('main > table, section > table')].filter(e => e.scrollWidth > e.clientWidth + 1).length"
            )
            == 0
        )
        assert page.evaluate("[...document.links].filter(a => !document.getElementById(a.hash.slice(1))).length") == 0
    assert (page.errors, [url for url in page.requests if url.startswith("http")]) == ([], [])


def test_follow_through_says_what_was_followed(final, page):
    assert "your own estimate in q1.a (shape = 1.37, rate = 0.83)" in words(
        section(opened(page, final, "feedback/ada"), "q1.b")
    )


def test_only_the_wrong_rows_are_marked(final, page):
    def wrong(part):
        return section(page, part).locator("tr.off th").all_inner_texts()

    opened(page, final, "feedback/bo")
    assert (wrong("q1.a"), wrong("q1.b"), wrong("q1.e")) == ([], ["hang_up"], ["choice"])
    assert all(text in words(section(page, "q1.e")) for text in ("weibull", "off by one constant"))
    opened(page, final, "feedback/ada")
    assert wrong("q3.c")[:4] == ["cov[0,0]", "cov[0,1]", "cov[1,0]", "cov[1,1]"]
    assert wrong("q1.d") == ["stat"]
    assert "count only beside a right statistic" in words(section(page, "q1.d"))


def test_where_no_cause_was_found_the_checks_suit_the_kind(final, page):
    opened(page, final, "feedback/ada")
    assert all(part in words(section(page, "q1.d")) for part in ("found no cause", "likelihood ratio, Wald or score"))
    assert "tiny input" in words(section(page, "q6.a"))
    assert "found no cause" not in words(section(page, "q7"))


def test_a_crash_is_named_and_linked(final, page):
    part = section(opened(page, final, "feedback/ada"), "q2.c")
    assert all(text in words(part) for text in ("a cell failed", "RuntimeError: <b>no</b> luck"))
    part.locator("a").first.click()
    assert "raise RuntimeError" in page.inner_text(":target + pre")
    assert "failed" not in words(section(page, "q2.a"))


def test_options_are_shown_as_text_in_the_students_own_order(final, page):
    part = section(opened(page, final, "feedback/ada"), "q6.b")
    rows = [words(row) for row in part.locator("table tr").all()[1:]]
    sheet = json.dumps(final.sheet("ada"))
    for option, marks in {
        "It is unbiased.": "picked",
        "It is consistent.": "picked right",
        "It is asymptotically normal.": "right",
    }.items():
        number = re.search(rf"(\d)\. {option}", sheet)[1]
        assert f"{number} {option} {marks}" in rows
    assert "1 True picked 2 False right" in words(section(page, "q6.c"))


def test_a_written_answer_keeps_its_maths_code_and_pictures_and_stays_inert(final, page):
    answer = section(opened(page, final, "feedback/ada"), "q1.f").locator(".answer")
    assert answer.locator("mfrac").count() == 1
    assert [picture.evaluate("e => e.naturalWidth > 0") for picture in answer.locator("img").all()] == [True, True]
    assert all(text in words(answer) for text in (HOSTILE, "plt.hist"))
    assert "attachment:" not in words(page.locator("main"))


def test_the_notebook_is_valid_and_needs_no_trust(final):
    saved = json.loads(final.feedback("ada", "ipynb"))
    nbformat.validate(saved)
    bundles = [output["data"] for cell in saved["cells"] for output in cell.get("outputs", []) if "data" in output]
    assert {kind for bundle in bundles for kind in bundle} == {"image/png", "image/jpeg"}
    for bundle in bundles:
        Image.open(io.BytesIO(base64.b64decode(*bundle.values()))).verify()
    text = " ".join(cell["source"] for cell in saved["cells"] if cell["cell_type"] == "markdown")
    assert not re.search(r"<\w|\]\(", text)
    assert all(
        part in text for part in ("It is unbiased. · **picked**", "your own estimate in q1.a", "\\frac{\\hat\\alpha}")
    )


def test_a_void_question_is_neutral_and_a_scaled_total_is_explained(final, page):
    student = next(id_ for id_, work in final.graded.works.items() if "q4.a" in work.grade.questions)
    opened(page, final, f"feedback/{student}")
    assert section(page, "q4.a").locator(".verdict").get_attribute("class") == "verdict void"
    assert "your paper is worth 85 points. Your total is scaled to 100" in words(page.locator("main"))


def test_the_report_counts_mistakes_and_options_while_answers_wait(final, page):
    text = words(opened(page, final, "report").locator("main"))
    assert "3 of 3 students are graded, and 2 of them have a final total" in text
    assert "1 student. This model has the highest score." in text
    assert "It is consistent. ✓ right 1 It is unbiased. 2 It is asymptotically normal. ✓ right 0" in text
    assert "q1.f A call centre: Written answer 1 waiting, 2 not answered" in text
    assert not re.search(r"\b[a-z]+_[a-z]+ \(\d|void|Synthetic", text)
    asked = {row.split()[0]: row.split()[-3] for row in map(words, page.locator("#parts tr").all())}
    assert int(asked["q4.a"]) + int(asked["q5.a"]) == int(asked["q1.a"]) == 3


def test_a_repair_that_the_grader_found_reaches_both_formats_and_the_report(final, page):
    repair = final.grades()["bo"]["questions"]["q2.c"]["repair"]
    part = section(opened(page, final, "feedback/bo"), "q2.c")
    assert all(repair[name].strip() in words(part) for name in ("line", "becomes", "why"))
    assert "Your optimiser's path" in words(part)
    part.locator("a").first.click()
    assert "range(15)" in page.inner_text(":target + pre")
    assert f"+ {repair['becomes'].strip()}" in "".join(
        c["source"] for c in json.loads(final.feedback("bo", "ipynb"))["cells"]
    )
    assert f"1 student. {repair['why']}" in words(opened(page, final, "report").locator("main"))


def with_grade(work, part, **changes):
    questions = work.grade.questions | {part: replace(work.grade.questions[part], **changes)}
    return replace(work, grade=replace(work.grade, questions=questions))


@pytest.mark.parametrize("language", ["en", "ko"])
def test_a_repair_shows_its_line_edit_reason_and_path(final, page, language):
    path = [
        (0, {"shape": 1.0, "rate": 1.0}),
        (5, {"shape": 1.2, "rate": float("inf")}),
        (10, {"shape": 1.37, "rate": 0.83}),
    ]
    repair = Repair(
        7,
        3,
        "  for i in range(10):  # <b>\n```",
        "  for i in range(400):  # <b>\n```",
        "more_steps",
        "stopped_early",
        "Go on.",
        path,
    )
    work, wording = (
        with_grade(final.graded.works["ada"], "q1.a", repair=repair, reason="stopped_early"),
        Wording(language),
    )
    pages = feedback(wording, "Final", work, [])
    page.set_content(pages["html"])
    part = section(page, "q1.a")
    assert part.locator("mark").all_inner_texts() == ["10", "400"]
    assert all(text in words(part) for text in ("Go on.", "# <b>", wording.messages["feedback"]["path"]))
    assert part.locator("polyline").count() == 2
    assert "- ```\n+   for i in range(400)" in json.loads(pages["ipynb"])["cells"][1]["source"]
    page.set_content(class_report(wording, replace(final.graded.grades, students=[work.grade]), final.graded.parts))
    assert "until it converges 1 student. Go on. q1.a, A call centre" in words(page.locator("main"))


def test_a_tas_marks_are_shown_and_full_marks_drop_the_hint(final):
    wording, work = Wording("en"), final.graded.works["bo"]
    assert "highest score" in advise(wording, work.grade.questions["q1.e"], "select").mistake
    work = with_grade(work, "q1.e", points=4, verdict="correct", overridden=True)
    work = with_grade(
        work, "q1.f", points=2, verdict="partial", overridden=True, rubric=[TickedItem("sets the score to zero", 2)]
    )
    for text in feedback(wording, "Final", work, []).values():
        assert "highest score" not in text
        assert "sets the score to zero (+2)" in text


def test_before_the_release_there_is_only_the_mistake_and_its_line():
    line = LineAtFault(7, 3, "range(10)")
    advice = early_advice(Wording("en"), ShownPart({}, mistake="variance_for_sd", line=line))
    assert (advice.mistake[:21], advice.line, advice.repair, advice.checks) == ("This is the variance.", line, None, [])


def test_the_report_lists_a_mistake_that_costs_nothing_and_keeps_half_points(tmp_path):
    course = Course(tmp_path / "exam", NORMAL.replace("points = 10\nn = 200", "points = 112.5\nn = 30"), 1)
    course.submit("s001", 'x = exam.data("q1")\nexam.answer("q1", mu=x.mean(), sigma=x.std(ddof=1))')
    course.grade()
    text = (course / "results/report.html").read_text()
    assert all(part in text for part in ("mean 112.5, median 112.5", "The MLE divides by n.", "It cost no points."))


def test_a_mistyped_id_stops_the_notebook_with_a_plain_message(course):
    course.generate("--shared")
    saved = execute(course.notebook("exam", 'exam.sign_in("s0001")', 'exam.data("q1")'))
    errors = [output for cell in saved["cells"] for output in cell.get("outputs", []) if "ename" in output]
    assert [(error["ename"], error["traceback"]) for error in errors] == [("ValueError", [e["evalue"]]) for e in errors]
    assert ["'s0001' is not on" in errors[0]["evalue"], "Type your student id" in errors[1]["evalue"]] == [True, True]


def test_practice_says_nothing_of_handing_in_or_of_order_after_a_correction(tmp_path):
    course = Course(tmp_path / "exam", 'mode = "practice"\n' + SMALL, 1)
    answers = ['exam.answer("q2", p=0.3)', *['exam.answer("q1", mu=1, sigma=2)'] * 2]
    said = printed(execute(course.notebook("s001", *answers, "exam.check()")))
    assert "start values" in said
    assert not re.search("hand(ing)? (it )?in|out of order|The grader runs", said)


def test_an_unreadable_file_is_explained_in_the_exams_language():
    grade = StudentGrade("s001", "Synthetic", "unreadable", None, 10, cause="the file is empty")
    for text in feedback(Wording("ko"), "Final", SimpleNamespace(grade=grade), []).values():
        assert "파일이 비어 있습니다" in text
