"""One student's feedback, as a page and as a notebook."""

import re
from typing import Any

from grader.portable.shapes import flatten
from grader.records.grades import QuestionGrade
from grader.scoring.graded import GradedWork, RanCell
from grader.sheets import plots
from grader.sheets.ipynb import code_cell, markdown_cell, notebook
from grader.sheets.markdown import as_text, to_html
from grader.wording import Wording

# What would make a notebook viewer fetch, link or render: tags, pictures, links and MathJax's own commands for them.
_ACTIVE = re.compile(r"<(?=\S)|!(?=\[)|\](?=[(:])|\\(?=href|url|require|style|class|cssId|unicode)")


def feedback(wording: Wording, title: str, work: GradedWork, cells: list[RanCell]) -> dict[str, str]:
    """By file suffix."""
    grade, hints = work.grade, wording.messages["hints"]
    questions: list[dict[str, Any]] = [
        {"id": id_, "grade": marked, "hint": marked.cure or hints.get(marked.reason, ""), "rows": _rows(marked)}
        | {
            "pictures": plots.peaks(wording, flatten(marked.reference), work.se[id_], flatten(marked.answer))
            if work.se.get(id_) and marked.reference
            else []
        }
        for id_, marked in grade.questions.items()
    ]
    context: dict[str, Any] = {"title": title, "student": grade, "questions": questions}
    page = wording.render("pages/feedback.html.j2", **context, cells=cells, markdown=to_html)
    top = markdown_cell(wording.render("pages/feedback.md.j2", **context, text=as_text))
    figures = [
        code_cell(
            f"# {question['id']}: {wording.messages['feedback']['picture']}", [_svg(p) for p in question["pictures"]]
        )
        for question in questions
        if question["pictures"]
    ]
    heading = [markdown_cell(f"## {wording.messages['feedback']['as_it_ran']}")] if cells else []
    return {"html": page, "ipynb": notebook([top, *figures, *heading, *(_cell(wording, ran) for ran in cells)])}


def _rows(grade: QuestionGrade) -> list[tuple[str, str, str, str]]:
    """Keyword, answer, reference and tolerance."""

    def shown(value: Any, digits: int = 7) -> str:
        if isinstance(value, list):
            return f"[{', '.join(shown(item, digits) for item in value)}]"
        if value is None or isinstance(value, bool):
            return "–" if value is None else str(value)
        return f"{value:.{digits}g}"

    # Words and functions have no reference.
    names = list(grade.reference)
    return [
        (
            name,
            shown(grade.answer.get(name)),
            shown(grade.reference.get(name)),
            shown(grade.tolerance.get(name) or None, 2),
        )
        for name in names
    ]


def _svg(picture: str) -> dict[str, Any]:
    return {"output_type": "display_data", "metadata": {}, "data": {"image/svg+xml": str(picture)}}


def _cell(wording: Wording, ran: RanCell) -> dict[str, Any]:
    if not ran.cell.is_code:
        return markdown_cell(_ACTIVE.sub(lambda found: found[0] + " ", ran.cell.source))
    outputs: list[dict[str, Any]] = []
    if ran.output.text:
        outputs.append({"output_type": "stream", "name": "stdout", "text": ran.output.text})
    outputs += [
        {"output_type": "display_data", "metadata": {}, "data": {"image/png": png}} for png in ran.output.images
    ]
    if failure := ran.failure:
        summary = failure.summary or wording.messages["notebook"]["stopped"].get(failure.cause, "")
        lines = [*failure.traceback.splitlines(), summary]
        if ran.is_keras_2:
            lines.append(wording.messages["feedback"]["keras_2"])
        outputs.append({"output_type": "error", "ename": failure.cause, "evalue": summary, "traceback": lines})
    return code_cell(ran.cell.source, outputs)
