"""Reads a question bank and marks answers as Moodle's documented cloze syntax has it. It uses none of our code."""

import base64
import csv
import html
import io
import re
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np

_GAP = re.compile(r"<code>([^<]+)</code> = \{(\d+):([A-Z_]+):(.*?)(?<!\\)\}")
_ALTERNATIVE = re.compile(r"(=|%-?\d+%)?([^#]+)(?:#(.*))?", re.DOTALL)
_NUMBER = r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


@dataclass
class Gap:
    label: str
    weight: int
    type: str
    alternatives: list  # of answer, fraction and feedback

    @property
    def key(self):
        return float(self.alternatives[0][0].partition(":")[0])

    @property
    def tolerance(self):
        return float(self.alternatives[0][0].partition(":")[2])

    def mark(self, given):
        """The fraction and the feedback."""
        if self.type.startswith("MULTIRESPONSE"):
            total = sum(fraction for _, fraction, _ in self.alternatives if fraction > 0)
            ticked = [fraction for answer, fraction, _ in self.alternatives if int(answer) in given]
            return max(0, sum(fraction / total if fraction > 0 else fraction for fraction in ticked)), ""
        for answer, fraction, feedback in self.alternatives:
            value, _, allowed = answer.partition(":")
            if abs(given - float(value)) <= float(allowed) if self.type == "NUMERICAL" else answer == str(given):
                return fraction, feedback
        return 0, ""


@dataclass
class Cloze:
    name: str
    text: str
    solution: str
    data: dict
    gaps: list

    def share(self, answers):
        earned = sum(gap.weight * gap.mark(given)[0] for gap, given in zip(self.gaps, answers, strict=True))
        return earned / sum(gap.weight for gap in self.gaps)


def read_bank(path):
    """The clozes of each category."""
    bank = {}
    for question in ElementTree.parse(path).getroot():
        if question.get("type") == "category":
            clozes = bank[question.findtext("category/text")] = []
        else:
            assert question.get("type") == "cloze"
            clozes.append(_cloze(question))
    return bank


def _cloze(question):
    text, data = question.findtext("questiontext/text"), {}
    for file in question.findall("questiontext/file"):
        assert f"@@PLUGINFILE@@/{file.get('name')}" in text
        titles, *rows = csv.reader(io.StringIO(base64.b64decode(file.text).decode()))
        data = dict(zip(titles, np.array(rows, dtype=float).T, strict=True))
    gaps = [
        Gap(label, int(weight), type_, list(map(_alternative, rest.split("~"))))
        for label, weight, type_, rest in _GAP.findall(text)
    ]
    assert len(gaps) == text.count("{") > 0
    for gap in gaps:
        assert gap.weight > 0 and any(fraction == 1 for _, fraction, _ in gap.alternatives)
        if gap.type == "NUMERICAL":
            assert all(re.fullmatch(f"{_NUMBER}:{_NUMBER}", answer) for answer, *_ in gap.alternatives)
    return Cloze(question.findtext("name/text"), text, question.findtext("generalfeedback/text"), data, gaps)


def _alternative(text):
    credit, answer, feedback = _ALTERNATIVE.fullmatch(text).groups(default="")
    return answer, 1 if credit == "=" else int(credit.strip("%") or 0) / 100, html.unescape(feedback)
