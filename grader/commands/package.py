"""`grader package`: the exam for Gradescope or Moodle."""

from typing import Literal

from grader.errors import GraderError, suggest
from grader.files import AnyPath
from grader.folder import open_folder
from grader.packaging import Packaged
from grader.packaging.gradescope import DEFAULT_MINUTES, MOST_MINUTES, write_gradescope
from grader.packaging.moodle import DEFAULT_VARIANTS, MOST_VARIANTS, write_moodle

_PLATFORMS = ("gradescope", "moodle")


def package(
    directory: AnyPath,
    for_: Literal["gradescope", "moodle"],
    variants: int | None = None,
    minutes: float | None = None,
) -> Packaged:
    """Write private/gradescope.zip or private/moodle.xml. Both hold keys. `minutes` is Gradescope's timeout."""
    if for_ not in _PLATFORMS:
        raise GraderError(f"--for: there is no package for '{for_}'. {suggest(for_, _PLATFORMS)}")
    if for_ == "moodle":
        if minutes is not None:
            raise GraderError("--minutes is Gradescope's timeout. Set a quiz's time limit in Moodle.")
        if variants is not None and not 1 <= variants <= MOST_VARIANTS:
            raise GraderError(f"--variants: give 1 to {MOST_VARIANTS}.")
        with open_folder(directory, first_use=True) as folder:
            return write_moodle(folder, variants or DEFAULT_VARIANTS)
    if variants is not None:
        raise GraderError("--variants is for Moodle. On Gradescope, each student answers their own sheet.")
    if minutes is not None and not 0 < minutes <= MOST_MINUTES:
        raise GraderError(f"--minutes: give the timeout that is set in Gradescope, which is at most {MOST_MINUTES}.")
    with open_folder(directory) as folder:
        return write_gradescope(folder, minutes or DEFAULT_MINUTES)
