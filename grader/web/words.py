"""Says who and what, for the log and for the line that tells a TA what has just been done."""

import re
from textwrap import shorten

from grader.records.decisions import TICK, Decision, Mark, Slot, combined
from grader.records.grades import Flag
from grader.records.history import Action
from grader.scoring.graded import GradedWork
from grader.web.view import View, handle

_SHORTEST_HIDDEN = 4  # a shorter id could be a number or a symbol in an answer
_JINJA = re.compile(r"(\{\{.*?\}\})|\{%.*?%\}", re.DOTALL)
_WORD = re.compile(r"\w(?:[\w.@+-]*\w)?")


def number(points: float) -> str:
    return f"{points + 0.0:.10g}"


def count(how_many: int, noun: str) -> str:
    return f"{how_many:,} {noun}" if how_many == 1 else f"{how_many:,} {noun}s"


def for_anyone(template: str) -> str:
    """The instructor's text, with a gap for each number that differs by student."""
    return _JINJA.sub(lambda found: "…" if found[1] else "", template)


def author(name: str) -> str:
    return name or "an unnamed TA"


class Words:
    def __init__(self, view: View, hides_names: bool) -> None:
        self.view, self.hides_names = view, hides_names

    def name(self, student: str) -> str:
        if self.hides_names:
            return f"Student {handle(student)[:4].upper()}"
        work = self.view.graded.works.get(student)
        return f"{work.student.name} ({student})" if work and work.student.name not in ("", student) else student

    def file(self, name: str) -> str:
        return f"file {handle(name)[:4].upper()}" if self.hides_names else name

    def veiled(self, text: str, work: GradedWork) -> str:
        """Text from this student's work or flags, without their name or anyone's id if names are hidden."""
        if not self.hides_names:
            return text
        for attempt in work.claim.attempts:
            text = text.replace(attempt.file, self.file(attempt.file))
        for word in (work.student.email, work.student.name):
            if len(word) > 1:
                text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(word)}(?![A-Za-z0-9])", "…", text, flags=re.IGNORECASE)
        ids = self.view.graded.works
        return _WORD.sub(lambda word: "…" if len(word[0]) >= _SHORTEST_HIDDEN and word[0] in ids else word[0], text)

    def pointed_to(self, flag: Flag, work: GradedWork) -> list[str]:
        """The classmates whose work a flag is about, of those who handed any in."""
        others = [flag.other] if flag.other else []
        if flag.kind in ("wrong_sheet", "copied"):
            others += _WORD.findall(flag.detail)
        works = self.view.graded.works
        return [
            id_
            for id_ in dict.fromkeys(others)
            if id_ != work.student.id and id_ in works and works[id_].claim.attempts
        ]

    def action(self, action: Action) -> str:
        if action.verb != "decide":
            target = self.view.history.actions[action.target]
            whose = "" if target.author == action.author else f" {author(target.author)}'s"
            return f"{'Undid' if action.verb == 'undo' else 'Redid'}{whose}: {self.action(target)}"
        first = action.decisions[0]
        who = self.name(first.subject) if len(action.decisions) == 1 else count(len(action.decisions), "student")
        value, subject = first.value, first.subject
        match first.kind:
            case "mark":
                return f"{who}, {first.topic}: {self._change(action, first)}"
            case "seen":
                return f"{who}: saw the flag {first.topic.partition(':')[0]}"
            case "pick":
                return f"{who}: {self.file(value['file'])} counts"
            case "accept":
                data = "the data of the sheet that they used" if value["digest"] else "their own data"
                return f"{who}: graded on {data}"
            case "assign" if not value:
                return f"{self.file(subject)}: the grader decides whose it is"
            case "assign":
                return f"{self.file(subject)}: " + (
                    f"given to {self.name(value['student'])}" if value["student"] else "ignored"
                )
            case "item":
                what = "removed" if value["removed"] else f"is worth {number(value['points'])}"
                return f"Rubric of {subject}: “{value['text']}” {what}"
            case "take":
                return f"{subject}: {'taken' if value['taken'] else 'given up'} by {first.topic}"

    def report(self, action: Action) -> str:
        """For the TA who has just done it."""
        return f"{self.action(action)}. {self._outcome(action)}".strip()

    def _outcome(self, action: Action) -> str:
        """What stands now. An undo or a redo may have been overtaken by a later decision."""
        history = self.view.history
        decisions = history.decisions_of(action)
        kind, subject, topic = decisions[0].slot
        if kind == "item":
            having = sum(history.standing.has_ticked(id_, subject, topic) for id_ in self.view.graded.works)
            return f"It is ticked for {count(having, 'student')}." if having else ""
        if action.verb == "decide":
            has_ticks = kind == "mark" and any(key.startswith(TICK) for key in decisions[0].value)
            return f"Now {self._points(subject, topic)}." if has_ticks else ""
        if kind == "mark":
            states = list(dict.fromkeys(self.mark(decision.subject, decision.topic) for decision in decisions))
            return f"Now {states[0]}." if len(states) == 1 else "Their marks now differ."
        keys = [key for key, _ in history.by_slot[decisions[0].slot]]
        later = [key for key in keys[keys.index(action.target) + 1 :] if key not in history.undone]
        return f"A later decision stands: {self.action(history.actions[later[-1]])}." if later else ""

    def mark(self, student: str, part: str) -> str:
        """As it stands."""
        work = self.view.graded.works.get(student)
        if not work or part not in work.grade.questions:
            return "not on their sheet"
        grade = work.grade.questions[part]
        said = self._points(student, part)
        if grade.overridden:
            said += f", marked by {self.authors(('mark', student, part))}"
        elif grade.points is not None:
            said += ", from the grader"
        return f"{said}, with the comment “{grade.comment}”" if grade.comment else said

    def authors(self, slot: Slot) -> str:
        return " and ".join(map(author, self.view.history.authors(slot)))

    def _points(self, student: str, part: str) -> str:
        grade = self.view.graded.works[student].grade.questions[part]
        return "no points" if grade.points is None else f"{number(grade.points)} of {number(grade.max)}"

    def _change(self, action: Action, decision: Decision) -> str:
        value, said = decision.value, []
        rubric = self.view.rubric(decision.topic) if decision.topic in self.view.scored.schemes else None
        for key, ticked in value.items():
            if key.startswith(TICK):
                item = rubric.items.get(key.removeprefix(TICK)) if rubric else None
                said.append(f"{'ticked' if ticked else 'unticked'} " + (f"“{item.text}”" if item else "an item"))
        if value.get("points") is not None:
            mark = self._mark_after(action, decision)
            total = rubric.points(mark) if rubric and mark.ticks else None
            out_of = value["max"] if total is None or not rubric else rubric.max
            said.append(f"{number(value['points'] if total is None else total)} of {number(out_of)}")
        elif "points" in value:
            said.append("no points by hand")
        if value.get("comment"):
            said.append(f"comment “{shorten(value['comment'], 200, placeholder='…')}”")
        elif "comment" in value and len(value) == 2:
            said.append("comment removed")
        return ", ".join(said)

    def _mark_after(self, action: Action, decision: Decision) -> Mark:
        history, earlier = self.view.history, []
        for key, made in history.by_slot[decision.slot]:
            if key == action.key:
                break
            if key not in history.undone:
                earlier.append(made)
        return Mark.stored_as(combined([*earlier, decision]))
