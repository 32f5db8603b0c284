"""Keeps a failure of ours on one student's work from stopping the rest of the class."""

import errno
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from grader.errors import GraderError
from grader.records.grades import Flag, QuestionGrade, StudentGrade

log = logging.getLogger(__name__)


@contextmanager
def isolated(grade: StudentGrade, doing: str) -> Iterator[None]:
    """An exception in the block becomes this student's `error`. A full disk or a damaged gradebook is everyone's."""
    try:
        yield
    except (GraderError, sqlite3.Error):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        log.debug("Failed while %s %s", doing, grade.file, exc_info=True)
        grade.status, grade.total, grade.late_penalty = "error", None, 0.0
        grade.cause = f"the grader failed while {doing} it: {type(error).__name__}: {str(error)[:200]}"
        grade.flags = [Flag("error", f"{grade.file}: {grade.cause}.")]
        grade.questions = {
            id_: question if question.overridden else QuestionGrade(None, question.max, "missing")
            for id_, question in grade.questions.items()
        }
