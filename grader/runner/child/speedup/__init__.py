"""Makes students' training loops faster without changing a bit of their results. The runner works without it.

`regions` finds runs of statements that look like a gradient step. Once one has run a few times, its `site` has the
`tracer` turn it into a TensorFlow graph, using only what the `allowlist` shows to be pure, and checks the graph against
eager steps. From then on the graph runs in the statements' place for as long as nothing that they read has changed.
Loops, printing and history stay in Python. `epochs` does the like for Keras `fit`.
"""

import ast
import builtins
import sys
from collections.abc import Callable
from typing import Any


class Speedup:
    def __init__(self, sources: Callable[[], list[str]], on_use: Callable[[], None]) -> None:
        """`sources` gives the notebook's cells as Python. `on_use` is called once in each top-level statement in which
        compiled code runs.
        """
        self._on_use, self._reported = on_use, False
        self._sites: list[Any] = []
        self._rewriter = None
        if "tensorflow" in sys.modules:
            from grader.runner.child.speedup import epochs, regions, site

            def add_site(region: regions.Region) -> int:
                self._sites.append(site.Site(region, self._report_use))
                return len(self._sites) - 1

            vars(builtins)[regions.SITES] = self._sites
            self._rewriter = regions.Rewriter(sources, add_site)
            epochs.install(self._report_use)

    def rewrite(self, statement: ast.stmt) -> ast.stmt:
        """Call before each top-level statement."""
        self._reported = False
        # One eager step per statement also lets the method checks see that a gradient was taken in it.
        for site in self._sites:
            site.check_again()
        return self._rewriter.rewrite(statement) if self._rewriter else statement

    def _report_use(self) -> None:
        if not self._reported:
            self._reported = True
            self._on_use()


def preload() -> None:
    if "tensorflow" in sys.modules:
        from grader.runner.child.speedup import epochs, site  # noqa: F401
