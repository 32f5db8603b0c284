"""Makes students' training loops faster without changing a bit of their results. The runner works without it.

`regions` finds runs of statements that look like a gradient step. Once one has run a few times, its `site` makes a
`plan`: the `tracer` turns the statements into a TensorFlow graph, using only what is on the `allowlist`. The graph is
compared with a few eager steps, and then runs in the statements' place for as long as their `inputs` are unchanged.
`results` turns its outputs back into the student's objects. Loops, printing and history stay in Python.
`epochs` speeds up Keras `fit` by reusing its batches.
"""

import ast
import builtins
import logging
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

log = logging.getLogger(__name__)


class Speedup:
    def __init__(self, sources: Callable[[], list[str]], on_use: Callable[[], None]) -> None:
        """`sources` gives the notebook's cells as Python. `on_use` is called once in each top-level statement in which
        compiled code runs.
        """
        self._on_use, self._reported = on_use, False
        self._sites: list[Any] = []
        self._rewriter: Any = None
        if "tensorflow" in sys.modules:
            try:
                self._install(sources)
            except Exception as error:
                log.debug("Loops run as written, because the compiler does not fit these libraries: %r", error)

    def rewrite(self, statement: ast.stmt) -> ast.stmt:
        """Call before each top-level statement."""
        self._reported = False
        # One eager step per statement also lets the method checks see that a gradient was taken in it.
        for site in self._sites:
            site.check_again()
        return self._rewriter.rewrite(statement) if self._rewriter else statement

    def _install(self, sources: Callable[[], list[str]]) -> None:
        # These read private names of TensorFlow and Keras, so only a job that compiles imports them.
        from grader.runner.child.speedup import epochs, regions, site

        def add_site(region: regions.Region) -> int:
            self._sites.append(site.Site(region, self._report_use))
            return len(self._sites) - 1

        vars(builtins)[regions.SITES] = self._sites
        self._rewriter = regions.Rewriter(sources, add_site)
        epochs.install(self._report_use)

    def _report_use(self) -> None:
        if not self._reported:
            self._reported = True
            self._on_use()


def preload() -> None:
    """Imports Keras once, before the fork. The compiler itself waits for a job that asks for it."""
    if "tensorflow" in sys.modules:
        try:
            import_module("keras")
        except Exception as error:
            log.debug("Keras cannot be imported: %r", error)
