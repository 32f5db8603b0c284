"""One student's feedback, as a page and as a notebook."""

from dataclasses import replace
from functools import partial

from grader.reports.edits import marked_lines
from grader.reports.feedback_notebook import feedback_notebook
from grader.reports.parts import QuestionFeedback, by_question
from grader.scoring.graded import GradedWork, RanCell
from grader.sheets import plots
from grader.sheets.markdown import to_html
from grader.wording import Wording


def feedback(wording: Wording, title: str, work: GradedWork, cells: list[RanCell]) -> dict[str, str]:
    """By file suffix."""
    questions = by_question(wording, work, cells)
    # Pasted pictures are large, and are shown with the written answer that they belong to.
    cells = [replace(ran, cell=replace(ran.cell, pictures=[])) if ran.cell.pictures else ran for ran in cells]
    page = wording.render(
        "pages/feedback.html.j2",
        title=title,
        student=work.grade,
        questions=questions,
        asked=_question_texts(questions, cells),
        cells=[_only_title(ran) if ran.heading else ran for ran in cells],
        markdown=to_html,
        marked_lines=marked_lines,
        svg=partial(plots.svg, wording),
    )
    return {"html": page, "ipynb": feedback_notebook(wording, title, work.grade, questions, cells)}


def _question_texts(questions: list[QuestionFeedback], cells: list[RanCell]) -> dict[str, str]:
    """By part, where the student will want to read it again. The rest would only cost time and a maths font."""
    wanted = {
        part.name for question in questions for part in question.parts if part.lost or part.options or part.written
    }
    return {ran.heading: ran.cell.source.partition("\n")[2].strip() for ran in cells if ran.heading in wanted}


def _only_title(ran: RanCell) -> RanCell:
    return replace(ran, cell=replace(ran.cell, source=ran.cell.source.partition("\n")[0]))
