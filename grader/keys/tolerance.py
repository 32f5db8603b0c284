"""The numbers that judge a part: its tolerances and credits."""

from grader.keys.questions import toleranced
from grader.kinds.base import Kind, round_up
from grader.portable.keys import Settings

DEFAULT_TOLERANCE = 0.1  # standard errors


def settings_for(kind: Kind) -> Settings:
    marking, calibration = kind.part.marking, kind.part.calibration
    atol, rtol = kind.tolerances(
        {name: round_up((marking.se or DEFAULT_TOLERANCE) * se) for name, se in calibration.se.items()}
    )
    if marking.atol or marking.rtol:
        numbers = [name for name in toleranced(kind) if name not in kind.own_tolerance]
        atol, rtol = (
            atol | dict.fromkeys(numbers, marking.atol or 0.0),
            rtol | dict.fromkeys(numbers, marking.rtol or 0.0),
        )
    return Settings(atol, rtol, marking.credit, kind.dataset.domains, kind.rule)
