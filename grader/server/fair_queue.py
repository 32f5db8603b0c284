"""Shares the cores among students, so that nobody's uploads delay anybody else's."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

Item = TypeVar("Item")

SLOW = 3.0  # seconds after which a task stops holding its place, and another starts beside it
OVERBOOKING = 4  # the most tasks under way, for each place


@dataclass(frozen=True)
class _Task(Generic[Item]):
    owner: str
    item: Item
    is_urgent: bool
    not_before: float

    @property
    def lane(self) -> tuple[str, bool]:
        return self.owner, self.is_urgent


class FairQueue(Generic[Item]):
    """An owner has one urgent task under way at most, and one other. Whoever has had the least time goes next."""

    def __init__(self, work: Callable[[Item], None], places: int) -> None:
        self._work, self._places = work, places
        self._waiting: list[_Task[Item]] = []
        self._started: dict[tuple[str, bool], float] = {}  # by lane, of the tasks under way
        self._used = defaultdict[str, float](float)
        self._changed, self._closed = threading.Condition(), False
        threading.Thread(target=self._dispatch, name="queue", daemon=True).start()

    @property
    def is_idle(self) -> bool:
        return not self._waiting and not self._started

    def add(self, owner: str, item: Item, is_urgent: bool = True, delay: float = 0.0) -> None:
        with self._changed:
            self._waiting.append(_Task(owner, item, is_urgent, time.monotonic() + delay))
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _dispatch(self) -> None:
        with self._changed:
            while not self._closed:
                if task := self._next():
                    self._started[task.lane] = time.monotonic()
                    self._waiting.remove(task)
                    threading.Thread(target=self._run, args=(task,), name="check", daemon=True).start()
                else:
                    self._changed.wait(0.2 if self._waiting else None)

    def _next(self) -> _Task[Item] | None:
        now = time.monotonic()
        taken = sum(now - started < SLOW for started in self._started.values())
        if taken >= self._places or len(self._started) >= OVERBOOKING * self._places:
            return None
        # What is not urgent leaves a place free for what is.
        others = sum(not is_urgent for _, is_urgent in self._started)
        has_room = taken < max(self._places - 1, 1) and others < self._places
        ready = [
            task
            for task in self._waiting
            if task.lane not in self._started and task.not_before <= now and (task.is_urgent or has_room)
        ]
        return min(ready, key=lambda task: (not task.is_urgent, self._used[task.owner]), default=None)

    def _run(self, task: _Task[Item]) -> None:
        try:
            self._work(task.item)
        finally:
            with self._changed:
                self._used[task.owner] += time.monotonic() - self._started.pop(task.lane)
                self._changed.notify()
