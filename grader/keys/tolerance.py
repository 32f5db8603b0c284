"""The numbers that grade a question: its tolerances and credits."""

from decimal import ROUND_CEILING, Decimal

from grader.config.exam import ExamConfig
from grader.config.schema import Question
from grader.portable import kinds
from grader.portable.keys import Settings, Task
from grader.records.issue import Calibration

DEFAULT_TOLERANCE = 0.1  # standard errors


def settings_for(exam: ExamConfig, question: Question, task: Task, calibration: Calibration) -> Settings:
    kind, tolerance = kinds.named(task.ask), question.tolerance
    of_estimates = {name: round_up((tolerance.se or DEFAULT_TOLERANCE) * se) for name, se in calibration.se.items()}
    atol, rtol = kind.tolerances(task, of_estimates)
    if tolerance.atol or tolerance.rtol:
        numbers = [field.name for field in kind.fields(task) if field.type == "number"]
        atol, rtol = dict.fromkeys(numbers, tolerance.atol or 0.0), dict.fromkeys(numbers, tolerance.rtol or 0.0)
    return Settings(atol, rtol, exam.settings.credit | question.credit, task.domains, calibration.reach)


def round_up(value: float) -> float:
    """To one significant digit."""
    exact = Decimal(f"{value:.9g}")
    return float(exact.quantize(Decimal(1).scaleb(exact.adjusted()), ROUND_CEILING))
