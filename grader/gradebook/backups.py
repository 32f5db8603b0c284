"""Keeps checked copies of the gradebook in private/backups."""

import filecmp
import logging
import os
import re
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from grader.files import replacing
from grader.gradebook.integrity import Tally, check, read_tally
from grader.gradebook.tables import Damaged, connect

log = logging.getLogger(__name__)

KEPT = 3
SMALL = 16 * 2**20  # bytes. Up to this size a copy is quick enough to follow every change
INTERVAL = 600  # seconds between copies of a larger gradebook

_NAME = re.compile(r"gradebook-(?P<number>\d+)-(?P<day>\d{4}-\d\d-\d\d)-\d{4}(?P<upgrade>-version-\d+)?\.sqlite")


class Backups:
    def __init__(self, gradebook: Path) -> None:
        self.gradebook, self.folder = gradebook, gradebook.with_name("backups")

    def newest_good(self) -> Path | None:
        for path in self._newest_first():
            try:
                _check_file(path)
                return path
            except (Damaged, sqlite3.Error, OSError) as error:
                log.info("%s cannot be restored: %s", path, error)
        return None

    def advice(self) -> str:
        """How to get the gradebook back."""
        backup = self.newest_good()
        if not backup:
            return f"{self.folder} has no good backup, so restore {self.gradebook.parent} from a backup of your own."
        return (
            f"The newest good backup is {backup}. Copy it to {self.gradebook} and run the command again. "
            "Marks made after that backup come back from the journal beside it."
        )

    def before_upgrade(self, version: int) -> None:
        """This copy is never deleted: the earlier release can open nothing newer."""
        suffix = f"-version-{version}"
        earlier = self.folder.glob(f"gradebook-*{suffix}.sqlite")
        if not any(filecmp.cmp(path, self.gradebook, shallow=False) for path in earlier):
            self._make(suffix)

    def keep_up(self, tally: Tally) -> None:
        """Make a copy if one is due. The command's own work is saved by now, so a full disk does not fail it."""
        if not tally.samples or not self._is_due(tally):
            return
        try:
            self._make()
            self._thin_out()
        except (OSError, sqlite3.Error) as error:
            log.warning("No backup could be made in %s: %s", self.folder, error)

    def _is_due(self, tally: Tally) -> bool:
        newest = next(iter(self._newest_first()), None)
        if not newest:
            return True
        try:
            with closing(connect(newest, read_only=True)) as database:
                saved = read_tally(database)
        except (Damaged, sqlite3.Error, UnicodeError):
            return True
        if saved == tally:
            return False
        # Newly issued data never wait, since the sheets could not be graded without them.
        if saved.samples != tally.samples or self.gradebook.stat().st_size <= SMALL:
            return True
        return abs(time.time() - newest.stat().st_mtime) >= INTERVAL

    def _make(self, suffix: str = "") -> None:
        number = max((int(name["number"]) for name in self._newest_first().values()), default=0) + 1
        path = self.folder / f"gradebook-{number:04}-{time.strftime('%Y-%m-%d-%H%M')}{suffix}.sqlite"
        for abandoned in self.folder.glob(".*.partial"):
            abandoned.unlink()
        with replacing(path) as partial:
            partial.touch(mode=0o600)
            shutil.copyfile(self.gradebook, partial)
            _check_file(partial)  # so that a damaged copy never displaces a good one
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        log.info("backed up to %s", path)

    def _thin_out(self) -> None:
        """Keep the newest few, and the newest of the rest that is from another day."""
        days = {path: name["day"] for path, name in self._newest_first().items() if not name["upgrade"]}
        paths = list(days)
        older = paths[KEPT:]
        earlier_day = next((path for path in older if days[path] != days[paths[0]]), None)
        for path in older:
            if path != earlier_day:
                path.unlink()

    def _newest_first(self) -> dict[Path, re.Match[str]]:
        names = [name for path in self.folder.glob("*.sqlite") if (name := _NAME.fullmatch(path.name))]
        return {self.folder / name[0]: name for name in sorted(names, key=lambda name: -int(name["number"]))}


def _check_file(path: Path) -> None:
    if not path.stat().st_size:
        raise Damaged("it is empty")
    with closing(connect(path, read_only=True)) as database:
        check(database, path)
