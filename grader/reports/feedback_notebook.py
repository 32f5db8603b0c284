"""Feedback as a notebook. It has only Markdown, plain text and bitmaps, which Jupyter shows without trusting it."""

import re
from typing import Any

from grader.records.grades import StudentGrade
from grader.reports.edits import as_diff
from grader.reports.parts import PartFeedback, QuestionFeedback
from grader.scoring.graded import RanCell
from grader.sheets import plots
from grader.sheets.bitmaps import png
from grader.sheets.ipynb import code_cell, markdown_cell, notebook
from grader.sheets.markdown import as_text
from grader.wording import Wording

# What would make a notebook viewer fetch, link or render: tags, pictures, links and MathJax's own commands for them.
_ACTIVE = re.compile(r"<(?=\S)|!(?=\[)|\](?=[(:])|\\(?=href|url|require|style|class|cssId|unicode)")

Json = dict[str, Any]


def feedback_notebook(
    wording: Wording, title: str, student: StudentGrade, questions: list[QuestionFeedback], cells: list[RanCell]
) -> str:
    top = wording.render("pages/feedback.md.j2", title=title, student=student, questions=questions, text=as_text)
    made = [markdown_cell(top)]
    for question in questions:
        for part in question.parts:
            made += _part(wording, question, part)
    if cells:
        made.append(markdown_cell(f"## {wording.messages['feedback']['as_it_ran']}"))
    return notebook([*made, *(cell for ran in cells for cell in _as_it_ran(wording, ran))])


def _part(wording: Wording, question: QuestionFeedback, part: PartFeedback) -> list[Json]:
    text = wording.render(
        "pages/feedback_part.md.j2", question=question, part=part, text=as_text, inert=_inert, as_diff=as_diff
    )
    made = [markdown_cell(text)]
    if part.plots:
        size = {"image/png": {"width": plots.WIDTH, "height": plots.HEIGHT}}
        outputs = [_picture("image/png", png(plot)) | {"metadata": size} for plot in part.plots]
        made.append(code_cell(f"# {' '.join(part.caption.split())}", outputs))
    # A student's text has a cell to itself, so that an unclosed fence or formula in it cannot swallow ours.
    if part.text:
        made.append(markdown_cell(_inert(part.text)))
    return [*made, *(cell for ran in part.written for cell in _as_it_ran(wording, ran))]


def _inert(markdown: str) -> str:
    return _ACTIVE.sub(lambda found: found[0] + " ", markdown)


def _picture(media_type: str, encoded: str) -> Json:
    return {"output_type": "display_data", "metadata": {}, "data": {media_type: encoded}}


def _as_it_ran(wording: Wording, ran: RanCell) -> list[Json]:
    say = wording.messages["feedback"]
    if not ran.cell.is_code:
        pasted = [_picture(*address.removeprefix("data:").split(";base64,")) for address in ran.cell.pictures]
        text = markdown_cell(_inert(ran.cell.source))
        return [text, code_cell(f"# {say['pasted']}", pasted)] if pasted else [text]
    outputs: list[Json] = []
    if ran.output.text:
        outputs.append({"output_type": "stream", "name": "stdout", "text": ran.output.text})
    outputs += [_picture("image/png", image) for image in ran.output.images]
    if failure := ran.failure:
        summary = failure.summary or wording.messages["notebook"]["stopped"].get(failure.cause, "")
        lines = [*failure.traceback.splitlines(), summary]
        if ran.is_keras_2:
            lines.append(say["keras_2"])
        outputs.append({"output_type": "error", "ename": failure.cause, "evalue": summary, "traceback": lines})
    # Jupyter prints the count beside the cell, which lets a student find "cell 12".
    return [code_cell(ran.cell.source, outputs) | {"execution_count": ran.cell.number}]
