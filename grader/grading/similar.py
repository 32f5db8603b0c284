"""Flags notebooks that share unusual code. Each is read once, and the class is compared only when one changes."""

import hashlib
import json

from grader.folder import ExamFolder
from grader.gradebook.cache import source_digest
from grader.grading.scan import is_solution
from grader.records.grades import Flag, StudentGrade
from grader.records.submission import Attempt, Claim
from grader.scoring.similar_code import Pair, similar_pairs
from grader.scoring.similar_pieces import Pieces, pieces_of

_SOURCE = ("scoring/similar_*.py", "intake/notebook.py")


def flag_similar_code(folder: ExamFolder, students: list[StudentGrade], claims: dict[str, Claim]) -> None:
    """Both students of a pair are flagged, since the code does not show who copied."""
    compared = [
        (student, attempt)
        for student in students
        if student.status == "graded"
        and (attempt := claims[student.id].chosen)
        and (attempt.upload or not is_solution(attempt.file))
    ]
    for pair in _pairs(folder, [attempt for _, attempt in compared]):
        first, second = (compared[place][0] for place in pair)
        for student, other in ((first, second), (second, first)):
            # No figure is given: it would change with the class, and a flag that the TA has seen would come back.
            detail = f"Shares unusual code or comments with {other.id}'s notebook."
            student.flags.append(Flag("similar_code", detail, other=other.id))


def _pairs(folder: ExamFolder, attempts: list[Attempt]) -> list[Pair]:
    cache, supplied = folder.book.returned.cache, "\n".join(folder.wording.messages["sheet"].values())
    made_by = _digest(source_digest(*_SOURCE), supplied)
    whole_class = _digest(made_by, *(attempt.digest for attempt in attempts))
    if stored := cache.get("similar pairs", "class", whole_class):
        return json.loads(stored)

    def pieces(digest: str) -> Pieces:
        if stored := cache.get("pieces", digest, made_by):
            return Pieces.from_bytes(bytes.fromhex(stored.decode()))
        found = pieces_of(folder.book.returned.cells(digest), supplied)
        cache.put("pieces", digest, bytes(found).hex(), made_by)
        return found

    pairs = similar_pairs([pieces(attempt.digest) for attempt in attempts])
    cache.put("similar pairs", "class", json.dumps(pairs), whole_class)
    return pairs


def _digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:16]
