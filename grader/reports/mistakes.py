"""Counts a class's mistakes, and sorts them into topics to teach again."""

from collections import Counter
from dataclasses import dataclass, field
from typing import get_args

from grader.records.grades import QuestionGrade, StudentGrade
from grader.records.repair import RepairReason
from grader.reports.advice import in_words, lost_points, named_mistake
from grader.wording import Wording

# By topic, its named mistakes and its kinds of edit. Any other belongs to the topic of the part that it was made in.
_TOPICS = {
    "Running an optimiser until it converges": "stopped_early not_settled start_values not_finite direction stopping",
    "Writing the likelihood of a model": (
        "wrong_loss wrong_link x_on_y no_intercept ignored_censoring dropped_censored sign_flipped wrong_scale"
    ),
    "The MLE against other estimators": "least_squares method_of_moments n_minus_1 true_values",
    "Parameters and their scales": (
        "variance_for_sd scale_for_rate dispersion_for_size complement unconstrained transform positive unit"
    ),
    "Sums and means of log-likelihoods": "mean_for_sum sum_for_mean sum_or_mean mean_information",
    "Python, NumPy and TensorFlow": (
        "in_place indent accumulate left_out name index shape spelling import syntax dtype variable persistent called"
    ),
    "Giving an answer as it is asked for": (
        "rounded rounding swapped incomplete data keyword uncalled not_number unknown_name positional array_shape"
    ),
}
_TOPIC_OF = {name: topic for topic, names in _TOPICS.items() for name in names.split()}
_TOPIC_OF_ASK = {
    "estimate": "Finding the MLE",
    "likelihood": "Writing the likelihood of a model",
    "loss": "Writing the likelihood of a model",
    "steps": "The steps of an optimiser",
    "inference": "Standard errors and intervals",
    "test": "Hypothesis tests",
    "select": "Choosing a model",
    "function": "Turning a formula into a function",
    "choice": "Concepts",
    "written": "Written answers",
}


@dataclass
class Mistake:
    words: str
    example: QuestionGrade
    example_part: str
    students: set[str] = field(default_factory=set)
    parts: Counter[str] = field(default_factory=Counter)  # students, by part
    points_lost: float = 0.0


@dataclass(frozen=True)
class Topic:
    name: str
    mistakes: list[Mistake]  # the commonest first

    @property
    def students(self) -> int:
        return len(set().union(*(mistake.students for mistake in self.mistakes)))

    @property
    def points_lost(self) -> float:
        return sum(mistake.points_lost for mistake in self.mistakes)


def topics(wording: Wording, students: list[StudentGrade], asks: dict[str, str]) -> list[Topic]:
    """The costliest first. `asks` gives each part's kind."""
    found: dict[str, dict[str, Mistake]] = {}
    for student in students:
        for part, grade in student.questions.items():
            if not (grade.reason or lost_points(grade)) or not (cause := _cause(wording, grade, asks[part], part)):
                continue
            topic, words = cause
            mistake = found.setdefault(topic, {}).setdefault(words, Mistake(words, grade, part))
            mistake.students.add(student.id)
            mistake.parts[part] += 1
            mistake.points_lost += grade.max - (grade.points or 0.0)
            if grade.repair and not mistake.example.repair:
                mistake.example, mistake.example_part = grade, part
    listed = [Topic(name, sorted(own.values(), key=lambda m: -len(m.students))) for name, own in found.items()]
    return sorted(listed, key=lambda topic: (-topic.points_lost, -topic.students))


def topic_of_ask(ask: str) -> str:
    return _TOPIC_OF_ASK.get(ask, "Working from a fitted model")


def _cause(wording: Wording, grade: QuestionGrade, ask: str, part: str) -> tuple[str, str] | None:
    """The topic, and the mistake in words."""
    reason, repair = named_mistake(grade), grade.repair if lost_points(grade) else None
    if repair and (not reason or reason in get_args(RepairReason)):
        topic = _TOPIC_OF.get(repair.reason or "") or _TOPIC_OF.get(repair.edit)
        return topic or topic_of_ask(ask), repair.why
    if ask == "choice" and grade.answer and lost_points(grade) and not grade.cure:
        return topic_of_ask(ask), f"The wrong options were picked in {part}."
    if reason:
        words = grade.cure or in_words(wording, reason)
        return _TOPIC_OF.get(reason) or topic_of_ask(ask), words
    if ask != "written" and grade.answer and lost_points(grade):
        return topic_of_ask(ask), "Wrong, and no cause was found."
    return None
