"""Pools: which questions each student gets, and what a whole paper is worth."""

import hashlib

from grader.config.exam import ExamConfig
from grader.config.schema import Question
from grader.errors import suggest


def check_pools(exam: ExamConfig) -> None:
    questions, pooled = {question.id: question for question in exam.questions}, set()
    for index, pool in enumerate(exam.settings.pool):
        where = ("pool", index, "questions")
        for id_ in pool.questions:
            if id_ not in questions:
                raise exam.error(where, f"The exam has no question '{id_}'. {suggest(id_, questions)}")
            if id_ in pooled:
                raise exam.error(where, f"'{id_}' is pooled twice. List each question in one pool, once.")
            pooled.add(id_)
        if pool.pick > len(pool.questions):
            raise exam.error(("pool", index, "pick"), f"The pool has only {len(pool.questions)} questions. Pick fewer.")
        points = {id_: round(_points(questions[id_], with_void=True), 6) for id_ in pool.questions}
        if len(set(points.values())) > 1:
            listed = ", ".join(f"{id_} {worth:g}" for id_, worth in points.items())
            raise exam.error(where, f"Pooled questions must be worth the same, but these are not ({listed}).")


def questions_for(exam: ExamConfig, seed: str) -> list[str]:
    """In the order of exam.toml. A student ranks each question on its own, so a new one moves few students."""
    left_out = set()
    for pool in exam.settings.pool:
        ranked = sorted(pool.questions, key=lambda id_: hashlib.sha256(f"{seed}\npool\n{id_}".encode()).digest())
        left_out.update(ranked[pool.pick :])
    return [question.id for question in exam.questions if question.id not in left_out]


def common_maximum(exam: ExamConfig) -> float:
    """What the best paper is worth. A paper that is worth anything else is scaled to it."""
    worth = {question.id: _points(question, with_void=False) for question in exam.questions}
    of_pools = [
        sorted((worth.pop(id_) for id_ in pool.questions), reverse=True)[: pool.pick] for pool in exam.settings.pool
    ]
    return round(sum(worth.values()) + sum(map(sum, of_pools)), 6)


def _points(question: Question, with_void: bool) -> float:
    parts = question.named_parts().values()
    return sum(part.points or 0.0 for part in parts if with_void or not (question.void or part.void))
