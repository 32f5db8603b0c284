"""Writes a Moodle question bank: a category for each question, and a cloze for each of its variants."""

import base64
import csv
import html
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cache
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from markdown_it import MarkdownIt
from markdown_it.token import Token

from grader import kinds
from grader.config.schema import Question
from grader.errors import GraderError
from grader.files import replacing
from grader.folder import ExamFolder
from grader.gradebook.scratch import scratch_book
from grader.issuing.issuer import Issuer
from grader.issuing.posing import pose
from grader.packaging import Packaged
from grader.packaging.gaps import gaps_for, whole_weights
from grader.portable.keys import Key
from grader.portable.records import Data
from grader.records.issue import Part, Sample
from grader.sheets.delimiters import formulas_plugin
from grader.sheets.pictures import pictures_plugin
from grader.sheets.posed import Posed, Poser, Worded
from grader.sheets.prompts import Prompts
from grader.sheets.worked import Solutions

DEFAULT_VARIANTS, MOST_VARIANTS = 20, 1000
_MOST_NUMBERS = 20_000_000  # in all the attachments, which then take about 500 MB
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_moodle(folder: ExamFolder, variants: int) -> Packaged:
    path = folder.path / "private" / "moodle.xml"
    # With no roster and a gradebook that is thrown away, nothing is issued, and exam.toml stays free to change.
    with scratch_book() as book:
        issuer = Issuer(replace(folder, roster=[], book=book))
        issuer.settle(may_issue=True)
        bank = _Bank(folder, issuer, variants)
        with replacing(path) as partial, partial.open("w", encoding="utf-8", errors="replace") as file:
            file.write('<?xml version="1.0" encoding="UTF-8"?>\n<quiz>\n')
            for element in bank.questions():
                file.write(_NOT_XML.sub(" ", tostring(element, encoding="unicode")) + "\n")
            file.write("</quiz>\n")
    return Packaged(path, bank.steps(), bank.unmarked, [*issuer.notes, *dict.fromkeys(bank.notes)])


class _Bank:
    def __init__(self, folder: ExamFolder, issuer: Issuer, variants: int) -> None:
        self.folder, self.issuer, self.variants = folder, issuer, variants
        self.say, self.prompts = folder.wording.messages["moodle"], Prompts(folder.exam, folder.wording)
        self.poser = Poser(folder.exam, folder.wording, self.prompts)
        self.solutions = Solutions(folder.wording, self.prompts, issuer.sources, False)
        self.unmarked: dict[str, str] = {}
        self.notes: list[str] = []
        self.posed = [posed for posed in map(self._pose, folder.exam.questions) if posed.parts]
        if not self.posed:
            raise GraderError(f"{folder.path / 'exam.toml'}: Moodle can mark none of its parts.")
        numbers = sum(posed.dataset.n * len(posed.dataset.columns) * self._count(posed) for posed in self.posed)
        if numbers > _MOST_NUMBERS:
            raise GraderError(f"--variants: the data would be {numbers:,} numbers. Ask for fewer variants, or lower n.")

    def questions(self) -> Iterator[Element]:
        for posed in self.posed:
            id_ = posed.question.id
            category = Element("question", type="category")
            # A doubled slash is a slash in a name.
            name = " ".join(self.folder.exam.settings.title.split()).strip("/").replace("/", "//")[:200] or "Exam"
            _text(category, "category", f"$course$/{html.escape(name, quote=False)}/{self._category(id_)}")
            yield category
            numbers = [f"{number:03}" for number in range(1, self._count(posed) + 1)]
            seeds = {number: self.folder.secret.derive("variant for Moodle", number) for number in numbers}
            with self.issuer.blaming(id_):
                for number, sample, keys in self.issuer.drawing(id_).draw_fair(seeds, 0):
                    yield self._cloze(f"{id_} variant {number}", posed, sample, keys)

    def steps(self) -> list[str]:
        marks = [f"{self._category(posed.question.id)} for {posed.points:g}" for posed in self.posed]
        steps = [
            "Import it into the course's question bank, as Moodle XML.",
            f"Give the quiz a random question from each category, and set its mark: {', '.join(marks)}.",
        ]
        for pool in self.folder.exam.settings.pool:
            worth = {posed.question.id: posed.points for posed in self.posed}
            if pool.pick > 1 or len({worth.get(id_, 0) for id_ in pool.questions}) > 1:
                why = "a student could get one of them twice" if pool.pick > 1 else "they now differ in points"
                steps.append(f"Choose among {', '.join(pool.questions)} yourself: {why}.")
            else:
                steps.append(f"For the pool, take one from '{' or '.join(pool.questions)}' with its subcategories.")
        return steps

    def _category(self, id_: str) -> str:
        pools = [pool for pool in self.folder.exam.settings.pool if id_ in pool.questions]
        return f"{' or '.join(pools[0].questions)[:200]}/{id_}" if pools else id_

    def _count(self, posed: Posed) -> int:
        """One will do where every variant would be the same."""
        varies = posed.dataset.varies or any(part.kind.variant(np.random.RandomState(0)) for part in posed.parts)
        return self.variants if varies else 1

    def _pose(self, question: Question) -> Posed:
        """Without recipes, and without the parts that Moodle cannot mark."""
        posed, kept = pose(self.issuer, question, {}), []
        for posed_part in posed.parts:
            part = posed_part.kind.part
            if why := _why_unmarked(part):
                self.unmarked[part.name] = why
            elif part.marking.worth:
                self._note_differences(part, self.issuer.current[question.id].asked)
                any_method = replace(part, marking=replace(part.marking, method="any"))
                kept.append(replace(posed_part, kind=kinds.of(any_method, posed.dataset)))
        return replace(posed, parts=kept)

    def _note_differences(self, part: Part, parts: list[Part]) -> None:
        if part.ask in ("test", "select"):
            self.notes.append(f"{part.name}: only its numbers are asked, since a decision alone could be guessed.")
        if part.marking.method != "any":
            self.notes.append(f"{part.name}: Moodle sees no code, so `method` is not required.")
        if part.follows and part.marking.follow_through and part.estimate_among(parts):
            self.notes.append("Moodle has no follow-through: a wrong estimate also costs the parts that rest on it.")

    def _cloze(self, name: str, posed: Posed, sample: Sample, keys: dict[str, Key]) -> Element:
        worded, file_name = self.poser.word(posed, sample), f"{posed.question.id}.csv"
        cloze = Element("question", type="cloze")
        _text(cloze, "name", name)
        text = _text(cloze, "questiontext", self._asking(posed, worded, sample, keys, file_name), format="html")
        if sample.data:
            file = SubElement(text, "file", name=file_name, path="/", encoding="base64")
            file.text = base64.b64encode(_csv(sample.data).encode()).decode()
        _text(cloze, "generalfeedback", self._solution(posed, worded, sample, keys), format="html")
        return cloze

    def _asking(self, posed: Posed, worded: Worded, sample: Sample, keys: dict[str, Key], file_name: str) -> str:
        hints, gaps = self.folder.wording.messages["hints"], {}
        for part in posed.parts:
            key = keys[part.name]
            gaps[part.name] = gaps_for(part.kind.part.fields, key, part.settings, hints)
            if key.alternatives and len(gaps[part.name]) > 1:
                self.notes.append(f"{part.name}: it has several right answers, and Moodle also accepts a mix of them.")
        points = {part.name: Fraction(str(part.kind.part.marking.worth)) for part in posed.parts}
        weights = iter(whole_weights([points[name] / len(own) for name, own in gaps.items() for _ in own]))
        pieces = [self._html(worded.texts[posed.question.id])]
        if sample.data:
            titles = ", ".join(f"<code>{html.escape(title)}</code>" for title in _columns(sample.data))
            link = f'<a href="@@PLUGINFILE@@/{quote(file_name)}?forcedownload=1">{file_name}</a>'
            pieces.append(f"<p>{html.escape(self.say['data']).format(file=link, columns=titles)}</p>")
        for part in posed.parts:
            if posed.question.part:
                pieces.append(self._html(worded.texts[part.name]))
            if part.kind.part.ask in ("test", "select"):
                pieces.append(self._html(self.say[part.kind.part.ask]))
            for gap in gaps[part.name]:
                pieces.append(f"<p><code>{html.escape(gap.label)}</code> = {gap.code(next(weights))}</p>")
        return "\n".join(pieces)

    def _solution(self, posed: Posed, worded: Worded, sample: Sample, keys: dict[str, Key]) -> str:
        """Its words and numbers. Its code would need a sheet to run in."""
        question, texts = posed.question, []
        if question.part:
            texts.append(self.solutions.own_text(posed, question.id, question.solution, sample, None))
        for part in posed.parts:
            blocks = self.solutions.blocks(posed, part, worded, sample, keys[part.name], "")
            texts += [f"## {part.name}", *(block.text for block in blocks if block.kind == "markdown")]
        return self._html("\n\n".join(texts))

    def _html(self, markdown: str) -> str:
        """With no brace left as it is, Moodle cannot take any of it for a gap."""
        return _parser().render(self.prompts.with_pictures(markdown)).replace("{", "&#123;")


def _why_unmarked(part: Part) -> str | None:
    types = {field.type for field in part.fields} if part.marking.worth else set()
    if "function" in types:
        return "its answer is code, which Moodle cannot run"
    return "its answer is written: add an essay question for it" if "text" in types else None


def _text(parent: Element, tag: str, text: str, **attributes: str) -> Element:
    element = SubElement(parent, tag, attributes)
    SubElement(element, "text").text = text
    return element


def _columns(data: Data) -> Data:
    """A matrix `X` gives `X1`, `X2` and so on."""
    columns: Data = {}
    for name, values in data.items():
        if values.ndim == 1:
            columns[name] = values
        else:
            columns |= {f"{name}{at}": column for at, column in enumerate(values.reshape(len(values), -1).T, 1)}
    return columns


def _csv(data: Data) -> str:
    """With every digit, so that the keys are exactly those of the file."""
    columns, text = _columns(data), io.StringIO()
    cells = [[repr(value).removesuffix(".0") for value in own.astype(float).tolist()] for own in columns.values()]
    csv.writer(text, lineterminator="\n").writerows([list(columns), *zip(*cells, strict=True)])
    return text.getvalue()


@cache
def _parser() -> MarkdownIt:
    """Leaves formulas to Moodle's own MathJax."""

    def formula(_renderer: object, tokens: list[Token], index: int, *_: object) -> str:
        latex = html.escape(tokens[index].content.strip(), quote=False)
        return rf"\({latex}\)" if tokens[index].type == "math_inline" else rf"\[{latex}\]"

    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.use(formulas_plugin).use(pictures_plugin, svg=True)
    for kind in ("math_inline", "math_inline_double", "math_block"):
        parser.add_render_rule(kind, formula)
    parser.add_render_rule("table_open", lambda *_: '<table class="table table-sm w-auto">\n')
    return parser
