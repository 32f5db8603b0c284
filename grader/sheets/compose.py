"""Puts sheets and solutions together. A question's wording is rendered once for the whole class."""

from dataclasses import dataclass, replace
from typing import Any

from grader.config.exam import ExamConfig
from grader.config.roster import Student
from grader.keys.sheet_data import describe, paper
from grader.model.problem import Problem
from grader.model.source import standalone
from grader.portable import kinds
from grader.portable.keys import Key, Settings, Task
from grader.portable.records import Data
from grader.records.issue import PREVIEW_MARK, Recipe, Watermark
from grader.sheets import plots
from grader.sheets.blocks import Block, Document
from grader.sheets.markdown import as_text
from grader.sheets.setup_cell import setup_cell
from grader.wording import Wording, number

_PREVIEW_ROWS = 5


@dataclass(frozen=True)
class Posed:
    """A question as the class is asked it."""

    task: Task
    problem: Problem | None
    points: float
    method: str
    settings: Settings
    recipe: Recipe | None


@dataclass(frozen=True)
class _Text:
    posed: Posed
    question: str
    derivation: str
    load: str
    answer: str
    solution: str
    context: dict[str, Any]


class Composer:
    def __init__(self, exam: ExamConfig, wording: Wording, questions: list[Posed], pictures: bool) -> None:
        self.exam, self.wording, self.pictures = exam, wording, pictures
        self.is_practice = exam.settings.mode == "practice"
        self.say = wording.messages["sheet"]
        self.texts = {posed.task.id: self._render(posed) for posed in questions}
        self.total = sum(posed.points for posed in questions)
        self.instructions = {
            shared: wording.render(
                "instructions.md.j2", shared=shared, practice=self.is_practice, limits=exam.settings.limits
            )
            for shared in (False, True)
        }

    def pair(
        self, student: Student, watermark: Watermark, data: dict[str, Data], keys: dict[str, Key]
    ) -> tuple[Document, Document]:
        """A student's sheet and its solution."""
        setup = self._setup(self._paper(data, keys), watermark)
        sheet = [self._header(student, watermark), Block("markdown", self.instructions[False]), setup]
        solution = [self._header(student, watermark, solution=True), setup]
        for id_, text in self.texts.items():
            sheet += [Block("markdown", text.question), *self._preview(text.posed.task, data[id_]), *self._inputs(text)]
            solution += [Block("markdown", text.question), *self._worked(text, keys[id_])]
        end, title, owner = Block("input", "exam.check()"), self.exam.settings.title, f"{student.name} ({student.id})"
        return Document(title, owner, [*sheet, end]), Document(title, owner, [*solution, end])

    def shared(self, watermark: Watermark, table: dict[str, Any], fixed: dict[str, Data]) -> Document:
        setup = self._setup(self._paper(fixed, {}) | {"shared": table}, watermark)
        sign_in = Block("input", f'student_id = ""  # {self.say["type_id"]}\nexam.sign_in(student_id)')
        blocks = [self._header(None, watermark), Block("markdown", self.instructions[True]), setup, sign_in]
        for id_, text in self.texts.items():
            blocks.append(Block("markdown", text.question))
            if recipe := table["recipes"].get(id_):
                blocks.append(Block("markdown", self.wording.render("sampler.md.j2", **recipe)))
            blocks += self._inputs(text)
        return Document(self.exam.settings.title, "", [*blocks, Block("input", "exam.check()")])

    def _render(self, posed: Posed) -> _Text:
        task, wording = posed.task, self.wording
        fields = kinds.named(task.ask).fields(task)
        context = vars(task) | task.asked | vars(posed) | {"parameters": list(task.domains), "fields": fields}
        context["coefficients"] = posed.problem.coefficients if posed.problem else []
        statement, derivation = (
            wording.render_parts(f"{task.problem}.md.j2", "derivation", **context) if task.problem else ("", "")
        )
        request = wording.render(f"ask/{task.ask}.md.j2", **context)
        load = f'{", ".join(task.columns)} = exam.data("{task.id}")' if task.columns else ""
        density = standalone(posed.problem.log_density, "log_density") if posed.problem else ""
        return _Text(
            posed,
            wording.render("question.md.j2", **context, statement=statement, request=request),
            derivation if kinds.named(task.ask).USES != "nothing" else "",
            load,
            f'exam.answer("{task.id}", {", ".join(f"{field.name}=..." for field in fields)})',
            wording.render(
                f"code/{task.ask}.py.j2", **context, load=load, density=density, model_answer=self.say["model_answer"]
            ),
            context,
        )

    def _paper(self, data: dict[str, Data], keys: dict[str, Key]) -> dict[str, Any]:
        questions = {id_: describe(text.posed.task) for id_, text in self.texts.items()}
        messages = self.wording.messages["notebook"]
        if not self.is_practice:
            return paper(questions, data, messages)
        for id_, text in self.texts.items():
            questions[id_] |= {
                "ask": text.posed.task.ask,
                "key": vars(keys[id_]),
                "settings": vars(text.posed.settings),
            }
        return paper(questions, data, messages | {"hints": self.wording.messages["hints"]}) | {"practice": True}

    def _setup(self, content: dict[str, Any], watermark: Watermark) -> Block:
        return Block(
            "setup",
            setup_cell(content | {"limits": self.exam.settings.limits.model_dump()}, watermark, self.say["setup"]),
        )

    def _header(self, student: Student | None, watermark: Watermark, solution: bool = False) -> Block:
        if student:
            student = replace(student, id=as_text(student.id), name=as_text(student.name), email=as_text(student.email))
        title = as_text(self.exam.settings.title)
        text = self.wording.render("header.md.j2", title=title, student=student, points=self.total, solution=solution)
        return Block("markdown", text, f"<!-- {watermark} -->")

    def _inputs(self, text: _Text) -> list[Block]:
        work = [Block("code", text.load), Block("input", f"# {self.say['your_work']}\n")] if text.load else []
        return [*work, Block("code", text.answer)]

    def _preview(self, task: Task, data: Data) -> list[Block]:
        if not data:
            return []
        rows: Data = {}
        for name, column in data.items():
            head = column[:_PREVIEW_ROWS].reshape(min(task.n, _PREVIEW_ROWS), -1).T
            rows |= {f"{name}[:, {at}]" if column.ndim > 1 else name: values for at, values in enumerate(head)}
        shown = {name: [number(value, 5) for value in values] for name, values in rows.items()}
        table = Block("markdown", self.wording.render("preview.md.j2", rows=shown, n=task.n), PREVIEW_MARK)
        if not self.pictures:
            return [table]
        return [table, Block("svg", plots.data_picture(self.wording, data), self.say["data_picture"])]

    def _worked(self, text: _Text, key: Key) -> list[Block]:
        numbers = {name: value for name, value in key.expected.items() if not isinstance(value, list)}
        result = self.wording.render("solution.md.j2", derivation=text.derivation, expected=numbers, se=key.se)
        blocks = [Block("markdown", result), Block("code", text.solution)]
        if key.hessian:
            blocks.append(Block("input", self.wording.render("code/plot.py.j2", **text.context, se=key.se)))
        if key.hessian and self.pictures:
            blocks.append(Block("markdown", self.say["peak_picture"]))
            pictures = plots.peaks(self.wording, key.expected, key.se, {})
            blocks += [Block("svg", picture, self.say["peak_picture"]) for picture in pictures]
        return blocks
