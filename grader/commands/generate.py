"""`grader generate`: sheets and solutions for the roster."""

from collections.abc import Collection, Sequence

from grader.errors import GraderError, suggest
from grader.files import AnyPath
from grader.folder import open_folder
from grader.issuing.issuer import Issuer
from grader.issuing.sheet_writer import Generated, SheetWriter
from grader.sheets.formats import FORMATS


def generate(
    directory: AnyPath,
    format: str | Sequence[str] = "ipynb",
    shared: bool = False,
    reissue: Collection[str] = (),
    progress: bool = False,
) -> Generated:
    """Prove the exam, then write sheets/ and solutions/.

    `reissue` names the questions whose data may be drawn anew.
    """
    formats = list(
        dict.fromkeys(name.strip().lower() for name in (format.split(",") if isinstance(format, str) else format))
    )
    for name in set(formats) - set(FORMATS):
        raise GraderError(f"--format: there is no format '{name}'. {suggest(name, FORMATS)}")
    with open_folder(directory, first_use=True) as folder:
        # A shared notebook that is already there is kept current, like every other sheet.
        with_shared = shared or (folder.path / "sheets" / "exam.ipynb").exists()
        if with_shared and folder.exam.settings.mode == "practice":
            cure = "Drop --shared." if shared else "Remove sheets/exam.ipynb."
            raise folder.exam.error(("mode",), f"A practice sheet holds its own key, so it cannot be shared. {cure}")
        issuer = Issuer(folder)
        issuer.settle(may_issue=True, reissue=[reissue] if isinstance(reissue, str) else reissue)
        # Sheets that are already there in another format must not keep an outdated wording.
        formats += [
            name for name in FORMATS if name not in formats and any(folder.path.glob(f"solutions/SOLUTION-*.{name}"))
        ]
        return SheetWriter(folder, issuer, formats).run(shared, with_shared, progress)
