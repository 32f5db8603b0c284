"""Puts sheets and solutions together."""

from dataclasses import dataclass, replace
from typing import Any

from grader.config.exam import ExamConfig
from grader.config.roster import Student
from grader.keys.sheet_data import describe, sheet_data
from grader.kinds.sources import Sources
from grader.portable.keys import Key
from grader.portable.records import Data
from grader.records.headings import heading_comment
from grader.records.issue import PREVIEW_MARK, Dataset, Sample, Watermark
from grader.sheets import plots
from grader.sheets.blocks import Block, Document
from grader.sheets.markdown import as_text
from grader.sheets.posed import Posed, PosedPart, Poser
from grader.sheets.prompts import Prompts
from grader.sheets.setup_cell import setup_cell
from grader.sheets.worked import Solutions
from grader.wording import Wording, number

_PREVIEW_ROWS = 5
_END = Block("input", "exam.check()")


@dataclass(frozen=True)
class Issued:
    """All that is one student's own."""

    student: Student
    samples: dict[str, Sample]  # by question on their paper
    keys: dict[str, Key]  # by part
    follows: dict[str, Any]  # by part, what a practice sheet needs for follow-through


class Composer:
    def __init__(
        self, exam: ExamConfig, wording: Wording, sources: Sources, questions: list[Posed], pictures: bool
    ) -> None:
        self.exam, self.wording, self.pictures = exam, wording, pictures
        self.questions = {posed.question.id: posed for posed in questions}
        self.is_practice, self.say = exam.settings.mode == "practice", wording.messages["sheet"]
        self.prompts = Prompts(exam, wording)
        self.poser = Poser(exam, wording, self.prompts)
        self.solutions = Solutions(wording, self.prompts, sources, pictures)
        follows = any(
            part.kind.part.follows and part.kind.part.marking.follow_through and question.question.part
            for question in questions
            for part in question.parts
        )
        self.instructions = {
            shared: wording.render(
                "instructions.md.j2",
                shared=shared,
                practice=self.is_practice,
                limits=exam.settings.limits,
                follows=follows,
            )
            for shared in (False, True)
        }

    def texts(self, id_: str, sample: Sample) -> dict[str, str]:
        return self.poser.word(self.questions[id_], sample).texts

    def pair(self, issued: Issued, watermark: Watermark, points: float | None = None) -> tuple[Document, Document]:
        """A student's sheet and its solution. The header gives `points`, or else the sum of the questions'."""
        student, asked = issued.student, [self.questions[id_] for id_ in issued.samples]
        data = {id_: sample.data for id_, sample in issued.samples.items()}
        setup = self._setup(self._sheet_data(asked, data, issued), watermark)
        points = points or sum(posed.points for posed in asked)
        sheet = [self._header(student, points, watermark), Block("markdown", self.instructions[False]), setup]
        solution = [self._header(student, points, watermark, solution=True), setup]
        solution += self.solutions.solver(asked, issued.keys)
        for posed in asked:
            sample = issued.samples[posed.question.id]
            preview = self._preview(posed.dataset, sample.data)
            sheet += self._question(posed, self.texts(posed.question.id, sample), preview, posed.load)
            solution += self.solved(posed, sample, issued.keys)
        title, owner = self.exam.settings.title, f"{student.name} ({student.id})"
        return Document(title, owner, [*sheet, _END]), Document(title, owner, [*solution, _END])

    def solved(self, posed: Posed, sample: Sample, keys: dict[str, Key]) -> list[Block]:
        """A question with its worked solution."""
        return [block for blocks in self._solved(posed, sample, keys).values() for block in blocks]

    def solution_code(self, posed: Posed, sample: Sample, keys: dict[str, Key]) -> dict[str, str]:
        """The code that earns the points, under the question's name and each part's."""
        sections = self._solved(posed, sample, keys)
        code = {name: [block.text for block in blocks if block.kind == "code"] for name, blocks in sections.items()}
        code[posed.question.id][:0] = [
            block.text for block in self.solutions.solver([posed], keys) if block.in_notebook
        ]
        return {name: "\n".join(texts) for name, texts in code.items()}

    def shared(
        self,
        watermark: Watermark,
        table: dict[str, Any],
        examples: dict[str, Sample],
        personal: set[str],
        points: float,
    ) -> Document:
        """`personal` questions differ from student to student, so `exam.show` displays them after signing in."""
        common = {id_: s.data for id_, s in examples.items() if id_ not in table["recipes"]}
        content = self._sheet_data(list(self.questions.values()), common, None)
        pooled = {id_ for pool in self.exam.settings.pool for id_ in pool.questions}
        blocks = []
        for id_, posed in self.questions.items():
            texts, lead, load = self.texts(id_, examples[id_]), [], posed.load
            if id_ in personal:
                texts = {name: self._heading_only(name, text) for name, text in texts.items()}
                lead.append(Block("input", f'exam.show("{id_}")'))
            if "sampler" in table["recipes"].get(id_, {}) and posed.describes_model and id_ not in pooled:
                lead.append(Block("markdown", self.wording.render("sampler.md.j2", **table["recipes"][id_])))
            if id_ in pooled and load:
                load = f'if "{id_}" in exam.questions:\n    {load}'
            blocks += self._question(posed, texts, lead, load)
        # Only those that sheets show: a solution's pictures may give an answer away.
        shown = " ".join(text for id_, sample in examples.items() for text in self.texts(id_, sample).values())
        pictures = {name: address for name, address in self.prompts.pictures.items() if name in shown}
        setup = self._setup(content | {"shared": table | {"pictures": pictures}}, watermark)
        sign_in = Block("input", f'student_id = ""  # {self.say["type_id"]}\nexam.sign_in(student_id)')
        top = [self._header(None, points, watermark), Block("markdown", self.instructions[True]), setup, sign_in]
        return Document(self.exam.settings.title, "", [*top, *blocks, _END])

    def _question(self, posed: Posed, texts: dict[str, str], lead: list[Block], load: str) -> list[Block]:
        """`lead` goes between the question's text and the cell that loads its data."""
        id_, top = posed.question.id, [*lead, Block("code", load)] if load else lead
        if not posed.question.part:
            return self._section(id_, texts[id_], [*top, *self._inputs(posed, posed.parts[0])], posed.parts[0])
        blocks = self._section(id_, texts[id_], top)
        for part in posed.parts:
            blocks += self._section(part.name, texts[part.name], self._inputs(posed, part), part)
        return blocks

    def _solved(self, posed: Posed, sample: Sample, keys: dict[str, Key]) -> dict[str, list[Block]]:
        question, worded = posed.question, self.poser.word(posed, sample)
        keys = {part.name: keys[part.name] for part in posed.parts}
        code, sections = self.solutions.shared_code(posed, worded, sample, keys), {}
        if question.part:
            own = self.solutions.own_text(posed, question.id, question.solution, sample, None)
            top = [block for block in (Block("markdown", own), Block("code", code)) if block.text]
            sections[question.id], code = self._section(question.id, worded.texts[question.id], top), ""
        for part in posed.parts:
            worked = self.solutions.blocks(posed, part, worded, sample, keys[part.name], code)
            sections[part.name] = self._section(part.name, worded.texts[part.name], [], part) + worked
        return sections

    def _section(self, name: str, text: str, supplied: list[Block], part: PosedPart | None = None) -> list[Block]:
        """A heading, and the cells that the sheet supplies under it."""
        text, cells = self.prompts.with_pictures(text), []
        if part and part.kind.part.ask == "written":
            cells = [text, *(block.source for block in [*supplied, _END] if block.in_notebook)]
        return [Block("markdown", text, heading_comment(name, cells)), *supplied]

    def _heading_only(self, name: str, text: str) -> str:
        first = text.partition("\n")[0]
        return first if first.startswith("#") else f"## {name}"

    def _inputs(self, posed: Posed, part: PosedPart) -> list[Block]:
        if part.in_cells:
            return [Block("prose", self.say["your_answer"])]
        blanks = ", ".join(f"{field.name}=..." for field in part.kind.part.fields)
        answer = Block("code", f'exam.answer("{part.name}", {blanks})')
        if part.kind.part.ask in ("choice", "written") and (posed.question.part or not posed.problem):
            return [answer]
        return [Block("input", f"# {self.say['your_work']}\n"), answer]

    def _sheet_data(self, asked: list[Posed], data: dict[str, Data], issued: Issued | None) -> dict[str, Any]:
        parts, messages = {}, self.wording.messages["notebook"]
        for posed in asked:
            for part in posed.parts:
                spec = parts[part.name] = describe(part.kind.part, posed.dataset) | {"in_cells": part.in_cells}
                if self.is_practice and issued:
                    spec |= {"key": vars(issued.keys[part.name]), "settings": vars(part.settings)}
                    spec["follows"] = issued.follows.get(part.name)
        if not self.is_practice:
            return sheet_data(parts, data, messages)
        return sheet_data(parts, data, messages | {"hints": self.wording.messages["hints"]}) | {"practice": True}

    def _setup(self, content: dict[str, Any], watermark: Watermark) -> Block:
        return Block(
            "setup",
            setup_cell(content | {"limits": self.exam.settings.limits.model_dump()}, watermark, self.say["setup"]),
        )

    def _header(self, student: Student | None, points: float, watermark: Watermark, solution: bool = False) -> Block:
        if student:
            student = replace(student, id=as_text(student.id), name=as_text(student.name), email=as_text(student.email))
        title = as_text(self.exam.settings.title)
        text = self.wording.render("header.md.j2", title=title, student=student, points=points, solution=solution)
        return Block("markdown", text, f"<!-- {watermark} -->")

    def _preview(self, dataset: Dataset, data: Data) -> list[Block]:
        if not data:
            return []
        rows: Data = {}
        for name, column in data.items():
            head = column[:_PREVIEW_ROWS].reshape(min(dataset.n, _PREVIEW_ROWS), -1).T
            rows |= {f"{name}[:, {at}]" if column.ndim > 1 else name: values for at, values in enumerate(head)}
        shown = {name: [number(value, 5) for value in values] for name, values in rows.items()}
        table = Block("markdown", self.wording.render("preview.md.j2", rows=shown, n=dataset.n), PREVIEW_MARK)
        if not self.pictures:
            return [table]
        return [table, Block("svg", plots.data_picture(self.wording, data), self.say["data_picture"])]
