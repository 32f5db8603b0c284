"""Brings a gradebook of any earlier version up to date.

To change what is stored, add migration_N.py with an `apply(database, folder)`, and list it here. A migration works on
SQL and plain JSON, never on the classes in memory, which will have changed by the time that some gradebook needs it.
It must not commit. A new table needs a column `checksum INTEGER`, which is filled in afterwards.
"""

import logging
import sqlite3
from pathlib import Path

from grader.gradebook import migration_1, migration_2, migration_3, migration_4
from grader.gradebook.backups import Backups
from grader.gradebook.integrity import seal, version_of
from grader.gradebook.unchecked import check_version_1

log = logging.getLogger(__name__)

MIGRATIONS = [migration_1.apply, migration_2.apply, migration_3.apply, migration_4.apply]  # the Nth leads to version N


def migrate(database: sqlite3.Connection, path: Path) -> None:
    """All steps are one transaction, so an interruption leaves the gradebook as it was."""
    version, folder = version_of(database), path.parent.parent
    if version == 0:
        database.execute("PRAGMA page_size = 16384")
    else:
        if version == 1:
            check_version_1(database, folder)
        # A first `generate` that failed leaves nothing to keep, and a backup would pass for a sign of issue.
        if database.execute("SELECT 1 FROM editions").fetchone():
            Backups(path).before_upgrade(version)
        log.info("upgrading %s from version %d to %d", path, version, len(MIGRATIONS))
    with database:
        database.execute("BEGIN")
        for apply in MIGRATIONS[version:]:
            apply(database, folder)
        seal(database)
        database.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
