"""The `exam` object of a notebook."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from importlib import import_module
from typing import Any

from . import receipts
from .arrays import unpack
from .capture import POSITIONAL, cure, record, vet
from .records import Answer, Data, Field, question_of
from .table import self_check


class Exam:
    """Your data and your answers: `exam.data("q1")`, `exam.answer("q1", ...)` and `exam.check()`."""

    __slots__ = ("_answers", "_cells_run", "_datasets", "_entry", "_listener", "_out_of_order", "_parts", "_sheet")

    def __init__(self, sheet: dict[str, Any], listener: Callable[[str, Answer], None] | None = None) -> None:
        self._sheet = sheet
        self._listener = listener
        self._entry: dict[str, Any] = {}  # on the shared notebook, what belongs to whoever has signed in
        self._parts: dict[str, Any] = {}
        self._datasets: dict[str, Data] = {}
        self._answers: dict[str, Answer] = {}
        self._start_afresh()
        self._cells_run: set[str] = set()
        self._out_of_order = False
        shell = getattr(builtins, "get_ipython", lambda: None)()
        if shell and not listener:
            shell.events.register("pre_run_cell", self._note_cell)

    @property
    def questions(self) -> list[str]:
        """The ids of the questions on your paper."""
        return list(dict.fromkeys(map(question_of, self._parts)))

    def sign_in(self, student_id: object) -> None:
        """On the notebook that the whole class shares, make the data that belong to this id."""
        messages = self._sheet["messages"]
        if "shared" in self._sheet:
            shared, before, answers = import_module(".shared", __package__), self._entry, self._answers
            # If this id is refused, the last one's data must not stay in use.
            self._entry = {}
            self._start_afresh()
            try:
                entry = shared.open_entry(self._sheet, student_id)
                self._datasets |= shared.redraw(self._sheet, entry)
            except ValueError as error:
                raise _plain_error(str(error)) from None
            self._entry, self._parts = entry, shared.own_parts(self._sheet, entry)
            if entry == before:
                self._answers = answers
            if "initial" in entry:
                print(messages["signed_in_as"].format(id=str(student_id).strip(), initial=entry["initial"]))
                print(messages["your_questions"].format(known=", ".join(self.questions)))
        print(messages["signed_in"])

    def show(self, question: str) -> None:
        """On the shared notebook, display a question or a part with your own numbers and options."""
        if "shared" not in self._sheet:
            return
        if not self._entry:
            raise _plain_error(self._sheet["messages"]["sign_in_first"])
        if question_of(question) not in self.questions:
            print(self._unknown(question, "not_on_paper"))
            return
        texts = self._entry["texts"]
        text = "\n\n".join(text for name, text in texts.items() if question in (name, question_of(name)))
        for address, picture in self._sheet["shared"]["pictures"].items():
            text = text.replace(address, picture)
        if display := getattr(builtins, "display", None):
            display({"text/markdown": text, "text/plain": text}, raw=True)
        else:
            print(text)

    def data(self, question: str) -> Any:
        """Fresh float64 arrays: one, or a tuple in the order that the question gives."""
        question = question_of(str(question))
        columns = next((spec["columns"] for name, spec in self._parts.items() if question_of(name) == question), None)
        if not columns:
            raise ValueError(self._unknown(question, "no_data"))
        if question not in self._datasets:
            raise _plain_error(self._sheet["messages"]["sign_in_first"])
        arrays = tuple(self._datasets[question][column].copy() for column in columns)
        return arrays if len(arrays) > 1 else arrays[0]

    def answer(self, question: str = "", /, *unnamed: Any, **given: Any) -> None:
        """Record an answer as it is now, and print a receipt. The last value of each keyword counts."""
        questions, messages = self._parts, self._sheet["messages"]
        question = str(question or given.pop("question", ""))
        if question not in questions:
            print(self._unknown(question, "no_question"))
            return
        fields = [Field(**field) for field in questions[question]["fields"]]
        answer = self._answers.get(question, Answer())
        record(answer, fields, given | ({POSITIONAL: unnamed[0]} if unnamed else {}))
        if not (answer.values or answer.faults):
            print(f"[{question}] {messages['states']['missing']}")
            return
        order = list(questions)
        self._out_of_order |= any(order.index(done) > order.index(question) for done in self._answers)
        self._answers[question] = answer
        if self._listener:
            self._listener(question, answer)
        vetted = vet(answer, fields)
        if vetted.values:
            print(receipts.write(question, messages["recorded"], vetted.values))
            # In the grader they would be our versions, shown to the student as if they were theirs.
            if not self._listener:
                print(receipts.write_versions())
        for name, fault in vetted.faults.items():
            print(f"[{question}] {messages['states']['invalid']}! {cure(name, fault, fields, messages['cure'])}")

    def check(self) -> None:
        """Print the state of every question."""
        messages = self._sheet["messages"]
        print(self_check(self._sheet | {"questions": self._parts}, self._answers)[1])
        # Nobody hands in a practice sheet, and running a corrected cell again is what it is for.
        if self._sheet["practice"]:
            return
        if self._out_of_order:
            print(messages["out_of_order"])
        print(messages["restart"])

    def _unknown(self, question: str, message: str) -> str:
        return self._sheet["messages"][message].format(question=question, known=", ".join(self._parts))

    def _start_afresh(self) -> None:
        self._parts = self._sheet["questions"]
        self._datasets = {question: unpack(data) for question, data in self._sheet["data"].items()}
        self._answers = {}

    def _note_cell(self, cell: Any) -> None:
        """A kernel cannot see the page, but a cell that runs twice shows that this is no single pass."""
        # Where the front end sends no ids, only an answer's source is sure to stand in one cell.
        identity = getattr(cell, "cell_id", None) or ("exam.answer" in cell.raw_cell and cell.raw_cell)
        if identity and cell.raw_cell.strip() not in ("", "exam.check()"):
            self._out_of_order |= identity in self._cells_run
            self._cells_run.add(identity)


def _plain_error(message: str) -> ValueError:
    """It stops "run all" like any error, but Jupyter and Colab show only its message."""
    error = ValueError(message)
    error._render_traceback_ = lambda: [message]  # type: ignore[attr-defined]
    return error
